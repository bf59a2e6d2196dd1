import type { Ref } from "../../index.js";
import { CELL, expired, EXPIRED, KeyedCell } from "../cell.js";
import { badArgument } from "../errors.js";
import { ABSENT } from "../heap/words.js";
import type { Host } from "../host.js";
import { commonTraps, dataProperty, MISSING, Target } from "./proxies.js";

function checkKey(key: unknown): string {
  if (typeof key === "string" || typeof key === "number") return String(key);
  throw badArgument("a string as the key of a shared object", key);
}

export class ObjectCell extends KeyedCell {
  readonly prototype: object | null;

  constructor(host: Host, index: number, ref: Ref) {
    super(host, index);
    this.prototype = host.m.typeOf(ref) === host.model.types.object ? Object.prototype : null;
  }

  createView(): object {
    return new Proxy(new Target(this), traps);
  }

  /** The value of an own property, or MISSING. This is `access` written out, for speed. */
  own(key: string | symbol): unknown {
    const { host } = this;
    const { m } = host;
    if (this.index === EXPIRED) expired();
    if (typeof key !== "string") return MISSING;
    m.enter();
    try {
      const word = host.model.records.get(this.ref, key);
      return word === ABSENT ? MISSING : host.decode(word);
    } finally {
      m.leave();
    }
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
}

const traps: ProxyHandler<Target<ObjectCell>> = {
  ...commonTraps,
  get({ [CELL]: cell }, key, receiver) {
    if (key === CELL) return cell;
    const value = cell.own(key);
    if (value !== MISSING) return value;
    return cell.prototype ? Reflect.get(cell.prototype, key, receiver) : undefined;
  },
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
