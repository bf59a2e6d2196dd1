import { CELL, INSPECT } from "../cell.js";
import type { Cell } from "../cell.js";
import { describe, unsupported } from "../errors.js";

/** The base of the views that are instances of a class, and need no traps. */
export class ClassView<C extends Cell> {
  readonly #cell: C;

  constructor(cell: C) {
    this.#cell = cell;
  }

  get [CELL](): C {
    return this.#cell;
  }

  [INSPECT](depth: number | null): unknown {
    return this.#cell.inspect(depth);
  }
}

/** Only a property that the view lacks gets this far. It would otherwise take a value that no other thread sees. */
const refuseNewProperties: ProxyHandler<object> = {
  set: (model, key) =>
    unsupported(`A shared ${model.constructor.name} has no writable property ${describe(key)}`),
};

/** Makes the instances of `View` pass for those of `Model`, to `instanceof` and to code that inspects values. */
export function imitate(View: { prototype: object }, Model: { prototype: object }): void {
  for (let from = View.prototype; from !== Object.prototype; from = Object.getPrototypeOf(from)) {
    for (const key of Reflect.ownKeys(from)) {
      const descriptor = Object.getOwnPropertyDescriptor(from, key) as PropertyDescriptor;
      if (!Object.hasOwn(View.prototype, key)) Object.defineProperty(View.prototype, key, descriptor);
    }
  }
  Reflect.deleteProperty(View.prototype, "constructor");
  Object.setPrototypeOf(View.prototype, new Proxy(Object.create(Model.prototype), refuseNewProperties));
}
