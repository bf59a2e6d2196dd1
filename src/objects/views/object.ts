// The view of a plain object.
//
// A scope keeps all its views, and the engine's collector copies each of them twice, which is the largest cost of
// reading a document. So a view starts with no cell, and gets one only when it is used for more than reading.

import { CELL, expired, KeyedCell } from "../cell.js";
import { badArgument } from "../errors.js";
import { ABSENT } from "../heap/words.js";
import type { Host } from "../host.js";
import { commonTraps, dataProperty, makePrintable, MISSING } from "./proxies.js";

/** The view answers this key with its target. */
const TARGET: unique symbol = Symbol("target");

type View = { readonly [TARGET]?: ObjectTarget };

function checkKey(key: unknown): string {
  if (typeof key === "string" || typeof key === "number") return String(key);
  throw badArgument("a string as the key of a shared object", key);
}

class ObjectTarget {
  readonly #host: Host;
  /** Its cell, or until it has one its index in the view table. */
  #state: ObjectCell | number;

  constructor(host: Host, state: ObjectCell | number) {
    this.#host = host;
    this.#state = state;
  }

  get [CELL](): ObjectCell {
    const index = this.#state;
    if (typeof index !== "number") return index;
    const { views } = this.#host;
    const view = views.entries[index] as View | undefined;
    const cell = new ObjectCell(this.#host, index, Object.prototype);
    if (view?.[TARGET] === this) views.attach(cell, view);
    this.#state = cell;
    return cell;
  }

  static get(target: ObjectTarget, key: string | symbol, receiver: unknown): unknown {
    const host = target.#host;
    const index = target.#state;
    if (typeof key === "string" && typeof index === "number" && host.views.entries[index] === receiver) {
      const value = host.views.reads.property(index, key, MISSING);
      return value === MISSING ? Reflect.get(Object.prototype, key, receiver) : value;
    }
    if (key === TARGET) return target;
    const cell = target[CELL];
    if (key === CELL) return cell;
    const value = cell.own(key);
    if (value !== MISSING) return value;
    return cell.prototype ? Reflect.get(cell.prototype, key, receiver) : undefined;
  }
}

makePrintable(ObjectTarget);

/** A view with no cell yet, for an object that has the usual prototype. */
export function createObjectView(host: Host, index: number): object {
  return new Proxy(new ObjectTarget(host, index), traps);
}

export class ObjectCell extends KeyedCell {
  constructor(
    host: Host,
    index: number,
    readonly prototype: object | null,
  ) {
    super(host, index);
  }

  createView(): object {
    return new Proxy(new ObjectTarget(this.host, this), traps);
  }

  /** The value of an own property, or MISSING. */
  own(key: string | symbol): unknown {
    if (this.isExpired) expired();
    return typeof key === "string" ? this.host.views.reads.property(this.index, key, MISSING) : MISSING;
  }

  has(key: string | symbol): boolean {
    return this.access((ref) => typeof key === "string" && this.host.model.records.get(ref, key) !== ABSENT);
  }

  load(key: unknown): unknown {
    const value = this.own(checkKey(key));
    return value === MISSING ? undefined : value;
  }

  compareAndSet(key: unknown, expected: unknown, value: unknown): boolean {
    const { records, guard } = this.host.model;
    const name = checkKey(key);
    return this.change(() => {
      const word = this.host.encode(value, name);
      return guard.write(this, () => {
        if (!this.accepts(records.get(this.ref, name), expected)) return false;
        records.set(this, name, word);
        return true;
      });
    });
  }

  /** Changes the order of keys in one step, so that no other thread misses one, or loses a write to it. */
  moveToEnd(keys: readonly unknown[]): void {
    const { records, guard } = this.host.model;
    this.change(() => guard.write(this, () => records.moveToEnd(this, keys.map(checkKey))));
  }
}

const traps: ProxyHandler<ObjectTarget> = {
  get: ObjectTarget.get,
  ...commonTraps,
  has: ({ [CELL]: cell }, key) => cell.has(key) || (cell.prototype !== null && key in cell.prototype),
  deleteProperty({ [CELL]: cell }, key) {
    const { records, guard } = cell.host.model;
    cell.change(() => typeof key === "string" && guard.write(cell, () => records.delete(cell, key)));
    return true;
  },
  ownKeys: ({ [CELL]: cell }) => cell.access(() => cell.host.model.records.keys(cell)),
  getOwnPropertyDescriptor({ [CELL]: cell }, key) {
    const value = cell.own(key);
    return value === MISSING ? undefined : dataProperty(value);
  },
  getPrototypeOf: ({ [CELL]: cell }) => cell.prototype,
};
