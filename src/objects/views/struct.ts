// The view of a struct. It is a proxy, so that its fields are own properties to spread, clones and comparisons.

import { CELL, expired, KeyedCell } from "../cell.js";
import { describe, unsupported } from "../errors.js";
import type { Scalar } from "../heap/numeric.js";
import { ANYTHING } from "../heap/words.js";
import type { Host } from "../host.js";
import type { Field, Schema } from "../schema.js";
import { commonTraps, dataProperty, definedValue, Target } from "./proxies.js";

export class StructCell extends KeyedCell {
  constructor(
    host: Host,
    index: number,
    readonly schema: Schema,
  ) {
    super(host, index);
  }

  createView(): object {
    return new Proxy(new Target(this), traps);
  }

  find(key: string | symbol): Field | undefined {
    return this.isExpired ? expired() : this.schema.find(key);
  }

  read({ numeric, offset }: Field): unknown {
    const { host } = this;
    const { m } = host;
    return this.access((ref) =>
      numeric ? numeric.reader(m)(ref, offset) : host.decode(m.getRef(ref, offset)),
    );
  }

  write(key: string | symbol, value: unknown): boolean {
    const { schema, host } = this;
    const field =
      this.find(key) ?? unsupported(`A shared ${schema.name} has no writable property ${describe(key)}`);
    const { numeric, offset } = field;
    if (!numeric) return this.compareAndSet(key, ANYTHING, value);
    schema.check(field, value);
    this.access((ref) => numeric.writer(host.m)(host.model.writable(ref), offset, value as Scalar));
    return true;
  }

  override convert(key: unknown, value: unknown): unknown {
    const field = this.schema.field(key);
    this.schema.check(field, value);
    return field.numeric ? field.numeric.convert(value) : value;
  }

  load(key: unknown): unknown {
    const field = this.schema.field(key);
    const { numeric, offset } = field;
    return numeric ? this.access((ref) => numeric.load(this.host.m, ref, offset)) : this.read(field);
  }

  compareAndSet(key: unknown, expected: unknown, value: unknown): boolean {
    const { schema, host } = this;
    const { m } = host;
    const field = schema.field(key);
    const { numeric, offset } = field;
    schema.check(field, value);
    return this.change(() => {
      if (numeric) return numeric.compareAndSet(m, this.ref, offset, expected, value as Scalar);
      const word = host.encode(value, key);
      if (expected === ANYTHING) {
        m.storeRef(this.ref, offset, word.ref);
        return true;
      }
      const before = m.loadRef(this.ref, offset);
      return (
        this.accepts(before, expected) && m.compareExchangeRef(this.ref, offset, before, word.ref) === before
      );
    });
  }
}

const traps: ProxyHandler<Target<StructCell>> = {
  ...commonTraps,
  get({ [CELL]: cell }, key, receiver) {
    if (key === CELL) return cell;
    const field = cell.find(key);
    return field ? cell.read(field) : Reflect.get(cell.schema.Class.prototype, key, receiver);
  },
  set: ({ [CELL]: cell }, key, value, receiver) =>
    receiver === cell.view ? cell.write(key, value) : Reflect.set({}, key, value, receiver),
  defineProperty: ({ [CELL]: cell }, key, descriptor) => cell.write(key, definedValue(cell, key, descriptor)),
  has: ({ [CELL]: cell }, key) => cell.find(key) !== undefined || key in cell.schema.Class.prototype,
  deleteProperty: ({ [CELL]: cell }, key) => cell.find(key) === undefined,
  ownKeys: ({ [CELL]: cell }) => (cell.isExpired ? expired() : cell.schema.fields.map(({ name }) => name)),
  getOwnPropertyDescriptor({ [CELL]: cell }, key) {
    const field = cell.find(key);
    return field && dataProperty(cell.read(field));
  },
  getPrototypeOf: ({ [CELL]: cell }) => cell.schema.Class.prototype,
};
