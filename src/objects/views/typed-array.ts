// The view of a typed array. It is a proxy: a real typed array over the heap could not follow a move, or be revoked.

import { SgenError } from "../../index.js";
import type { Ref } from "../../index.js";
import { CELL, cellOf } from "../cell.js";
import { describe, unsupported } from "../errors.js";
import type { Numeric, Scalar, Scalars } from "../heap/numeric.js";
import { numericOf, readScalars, writeScalars } from "../heap/typed-arrays.js";
import {
  checkIndex,
  clampIndex,
  commonTraps,
  dataProperty,
  definedValue,
  TargetCell,
  toIndex,
} from "./proxies.js";
import type { Target } from "./proxies.js";

export class TypedArrayCell extends TargetCell {
  readonly numeric: Numeric = numericOf(this.host.model.m, this.ref);
  /** It never changes, so it bounds every access. */
  readonly length: number = this.host.model.m.length(this.ref);
  private readonly read = this.numeric.reader(this.host.model.m);
  private readonly write = this.numeric.writer(this.host.model.m);

  createView(): object {
    return new Proxy(this, traps);
  }

  at(index: number): Scalar | undefined {
    const ref = this.poll();
    return index >= 0 && index < this.length ? this.read(ref, index * this.numeric.size) : undefined;
  }

  /** As with any typed array, a write past the end does nothing. */
  setAt(index: number, value: unknown): boolean {
    const scalar = this.numeric.convert(value);
    const ref = this.writableRef();
    if (index < this.length) this.write(ref, index * this.numeric.size, scalar);
    return true;
  }

  slice(start = 0, end = this.length): Scalars {
    const from = clampIndex(Number(start), this.length);
    const count = Math.max(0, clampIndex(Number(end), this.length) - from);
    return readScalars(this.host.model.m, this.poll(), from, count);
  }

  setAll(source: ArrayLike<unknown>, offset = 0): void {
    const values = ArrayBuffer.isView(source) ? source : Array.prototype.slice.call(source);
    const scalars: Scalars = Reflect.construct(this.numeric.array, [values]);
    const start = Math.trunc(Number(offset)) || 0;
    if (start < 0 || start + scalars.length > this.length) throw new RangeError("offset is out of bounds");
    writeScalars(this.host.model.m, this.writableRef(), start, scalars);
  }

  override prepare(_: unknown, value: unknown): unknown {
    return this.numeric.convert(value);
  }

  load(key: unknown): unknown {
    return this.numeric.load(this.host.model.m, this.poll(), this.offsetOf(key));
  }

  compareAndSet(key: unknown, expected: unknown, value: unknown): boolean {
    const scalar = this.numeric.convert(value);
    return this.numeric.compareAndSet(
      this.host.model.m,
      this.writableRef(),
      this.offsetOf(key),
      expected,
      scalar,
    );
  }

  private writableRef(): Ref {
    return this.host.model.writable(this.poll());
  }

  private offsetOf(key: unknown): number {
    const index = checkIndex(key);
    if (index < this.length) return index * this.numeric.size;
    throw new SgenError(
      "BAD_ARGUMENT",
      `The index ${index} is outside a typed array of length ${this.length}`,
    );
  }
}

type Method = (cell: TypedArrayCell, args: never[]) => unknown;

function callOnCopy(cell: TypedArrayCell, name: string, args: unknown[]): Scalars {
  const copy = cell.slice();
  return Reflect.apply(Reflect.get(copy, name), copy, args);
}

type Visit = (value: unknown, index: number, view: unknown) => unknown;

/** `map` or `filter`. The callback gets the view, and sees the writes that it makes to it. */
function collect(cell: TypedArrayCell, name: "map" | "filter", visit: Visit, thisArg: unknown): Scalars {
  if (typeof visit !== "function") throw new TypeError(`${describe(visit)} is not a function`);
  const results = new cell.numeric.array(cell.length);
  let count = 0;
  for (let index = 0; index < cell.length; index++) {
    const value = cell.at(index) as Scalar;
    const result = visit.call(thisArg, value, index, cell.view);
    if (name === "map") results[count++] = result as Scalar;
    else if (result) results[count++] = value;
  }
  return count === cell.length ? results : results.slice(0, count);
}

/** Every other method is Array.prototype's, which reads and writes through the traps. */
const replacements: Record<string, Method> = {
  set: (cell, [source, offset]) => cell.setAll(source, offset),
  slice: (cell, [start, end]) => cell.slice(start, end),
  map: (cell, [visit, thisArg]) => collect(cell, "map", visit, thisArg),
  filter: (cell, [visit, thisArg]) => collect(cell, "filter", visit, thisArg),
  sort(cell, args) {
    cell.setAll(callOnCopy(cell, "sort", args));
    return cell.view;
  },
  subarray: () =>
    unsupported("A shared typed array has no subarray; use slice to read a range, and set to write one"),
};
for (const name of ["toSorted", "toReversed", "with"]) {
  replacements[name] = (cell, args) => callOnCopy(cell, name, args);
}

const methods = new Map<string | symbol, unknown>();
for (const [name, replacement] of Object.entries(replacements)) {
  methods.set(name, function (this: unknown, ...args: never[]): unknown {
    const cell = cellOf(this);
    if (cell instanceof TypedArrayCell) return replacement(cell, args);
    throw new TypeError(`${name} was called on something that is not a shared typed array`);
  });
}

function inherited({ numeric, length }: TypedArrayCell, key: string | symbol): unknown {
  const { array, size } = numeric;
  if (key === "length") return length;
  if (key === "byteLength") return length * size;
  if (key === "byteOffset") return 0;
  if (key === "buffer")
    unsupported("A shared typed array has no buffer of its own; slice() gives a copy that has");
  if (key === Symbol.toStringTag) return array.name;
  if (key === "constructor") return array;
  const value: unknown = methods.get(key) ?? Reflect.get(array.prototype, key);
  return methods.has(key) || typeof value !== "function" ? value : Reflect.get(Array.prototype, key);
}

const traps: ProxyHandler<Target<TypedArrayCell>> = {
  ...commonTraps,
  get({ cell }, key) {
    if (key === CELL) return cell;
    const index = toIndex(key);
    const value = cell.at(index);
    return index < 0 ? inherited(cell, key) : value;
  },
  set: ({ cell }, key, value, receiver) =>
    receiver === cell.view ? cell.setAt(checkIndex(key), value) : Reflect.set({}, key, value, receiver),
  defineProperty: ({ cell }, key, descriptor) =>
    cell.setAt(checkIndex(key), definedValue(cell, key, descriptor)),
  has: ({ cell }, key) => cell.at(toIndex(key)) !== undefined || key in cell.numeric.array.prototype,
  deleteProperty: ({ cell }, key) => cell.at(toIndex(key)) === undefined,
  ownKeys: ({ cell }) => Object.keys(cell.slice()),
  getOwnPropertyDescriptor({ cell }, key) {
    const value = cell.at(toIndex(key));
    return value === undefined ? undefined : dataProperty(value);
  },
  getPrototypeOf: ({ cell }) => cell.numeric.array.prototype,
};
