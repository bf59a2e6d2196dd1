import { CELL } from "../cell.js";
import type { Host } from "../cell.js";
import { badArgument } from "../errors.js";
import type { Shape } from "../heap/shapes.js";
import { ABSENT } from "../heap/words.js";
import type { Word } from "../heap/words.js";
import { commonTraps, dataProperty, TargetCell } from "./proxies.js";
import type { Target } from "./proxies.js";

function checkKey(key: unknown): string {
  if (typeof key === "string" || typeof key === "number") return String(key);
  throw badArgument("a string as the key of a shared object", key);
}

export class ObjectCell extends TargetCell {
  /** The shape that it had when the view was made. It never has another. */
  private readonly shape: Shape | undefined;

  constructor(host: Host, index: number) {
    super(host, index);
    this.shape = host.model.records.shapeOf(this.ref);
  }

  createView(): object {
    return new Proxy(this, traps);
  }

  own(key: string | symbol): Word {
    const ref = this.poll();
    if (typeof key !== "string") return ABSENT;
    const { records } = this.host.model;
    const index = this.shape?.indexes.get(key);
    return index === undefined ? records.get(ref, key) : records.getInline(ref, index, key);
  }

  load(key: unknown): unknown {
    return this.host.decode(this.own(checkKey(key)));
  }

  compareAndSet(key: unknown, expected: unknown, value: unknown): boolean {
    const { model } = this.host;
    const name = checkKey(key);
    return this.change(() => {
      const word = this.host.encode(value, name);
      return model.locked(this, () => {
        if (!this.accepts(model.records.get(this.ref, name), expected)) return false;
        model.records.set(this, name, word);
        return true;
      });
    });
  }
}

const traps: ProxyHandler<Target<ObjectCell>> = {
  ...commonTraps,
  get({ cell }, key, receiver) {
    if (key === CELL) return cell;
    const word = cell.own(key);
    return word === ABSENT ? Reflect.get(Object.prototype, key, receiver) : cell.host.decode(word);
  },
  has: ({ cell }, key) => cell.own(key) !== ABSENT || key in Object.prototype,
  deleteProperty({ cell }, key) {
    const { model } = cell.host;
    cell.change(() => typeof key === "string" && model.locked(cell, () => model.records.delete(cell, key)));
    return true;
  },
  ownKeys({ cell }) {
    cell.poll();
    return cell.host.model.records.keys(cell);
  },
  getOwnPropertyDescriptor({ cell }, key) {
    const word = cell.own(key);
    return word === ABSENT ? undefined : dataProperty(cell.host.decode(word));
  },
  getPrototypeOf: () => Object.prototype,
};
