// The view of a typed array. It is a proxy: a real typed array over the heap could not follow a move, or be revoked.

import { SgenError } from "../../index.js";
import type { Ref } from "../../index.js";
import { CELL, cellOf, KeyedCell } from "../cell.js";
import { describe, unsupported } from "../errors.js";
import type { Numeric, Scalar, Scalars } from "../heap/numeric.js";
import { readScalars, writeScalars } from "../heap/typed-arrays.js";
import type { Host } from "../host.js";
import {
  checkIndex,
  clampIndex,
  commonTraps,
  dataProperty,
  definedValue,
  Target,
  toIndex,
} from "./proxies.js";

export class TypedArrayCell extends KeyedCell {
  private readonly read = this.numeric.reader(this.host.m);
  private readonly write = this.numeric.writer(this.host.m);

  constructor(
    host: Host,
    index: number,
    readonly numeric: Numeric,
    /** It never changes, so it bounds every access. */
    readonly length: number,
  ) {
    super(host, index);
  }

  createView(): object {
    return new Proxy(new Target(this), traps);
  }

  at(index: number): Scalar | undefined {
    const isElement = index >= 0 && index < this.length;
    return this.access((ref) => (isElement ? this.read(ref, index * this.numeric.size) : undefined));
  }

  /** As with any typed array, a write past the end does nothing. */
  setAt(index: number, value: unknown): boolean {
    const scalar = this.numeric.convert(value);
    this.overwrite((ref) => index < this.length && this.write(ref, index * this.numeric.size, scalar));
    return true;
  }

  slice(start = 0, end = this.length): Scalars {
    const from = clampIndex(Number(start), this.length);
    const count = Math.max(0, clampIndex(Number(end), this.length) - from);
    return this.access((ref) => readScalars(this.host.m, ref, from, count));
  }

  setAll(source: ArrayLike<unknown>, offset = 0): void {
    const values = ArrayBuffer.isView(source) ? source : Array.prototype.slice.call(source);
    const scalars: Scalars = Reflect.construct(this.numeric.array, [values]);
    const start = Math.trunc(Number(offset)) || 0;
    if (start < 0 || start + scalars.length > this.length) throw new RangeError("offset is out of bounds");
    this.overwrite((ref) => writeScalars(this.host.m, ref, start, scalars));
  }

  override convert(_: unknown, value: unknown): unknown {
    return this.numeric.convert(value);
  }

  load(key: unknown): unknown {
    return this.access((ref) => this.numeric.load(this.host.m, ref, this.offsetOf(key)));
  }

  compareAndSet(key: unknown, expected: unknown, value: unknown): boolean {
    const scalar = this.numeric.convert(value);
    const offset = this.offsetOf(key);
    return this.overwrite((ref) => this.numeric.compareAndSet(this.host.m, ref, offset, expected, scalar));
  }

  private overwrite<T>(write: (ref: Ref) => T): T {
    return this.access((ref) => write(this.host.model.writable(ref)));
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

/** `Response`, `Blob` and the like take a proxy for no typed array, and would send its text in place of its bytes. */
function refuseConversion(): never {
  unsupported(
    "Native code cannot read the view of a typed array; pass view.slice(), or view.join() for text",
  );
}

function inherited({ numeric, length }: TypedArrayCell, key: string | symbol): unknown {
  const { array, size } = numeric;
  if (key === "length") return length;
  if (key === "byteLength") return length * size;
  if (key === "byteOffset") return 0;
  if (key === "buffer")
    unsupported("A shared typed array has no buffer of its own; slice() gives a copy that has");
  if (key === Symbol.toStringTag) return array.name;
  if (key === Symbol.toPrimitive) return refuseConversion;
  if (key === "constructor") return array;
  const value: unknown = methods.get(key) ?? Reflect.get(array.prototype, key);
  return methods.has(key) || typeof value !== "function" ? value : Reflect.get(Array.prototype, key);
}

const traps: ProxyHandler<Target<TypedArrayCell>> = {
  ...commonTraps,
  get({ [CELL]: cell }, key) {
    if (key === CELL) return cell;
    const index = toIndex(key);
    const value = cell.at(index);
    return index < 0 ? inherited(cell, key) : value;
  },
  set: ({ [CELL]: cell }, key, value, receiver) =>
    receiver === cell.view ? cell.setAt(checkIndex(key), value) : Reflect.set({}, key, value, receiver),
  defineProperty: ({ [CELL]: cell }, key, descriptor) =>
    cell.setAt(checkIndex(key), definedValue(cell, key, descriptor)),
  has: ({ [CELL]: cell }, key) => cell.at(toIndex(key)) !== undefined || key in cell.numeric.array.prototype,
  deleteProperty: ({ [CELL]: cell }, key) => cell.at(toIndex(key)) === undefined,
  ownKeys: ({ [CELL]: cell }) => Object.keys(cell.slice()),
  getOwnPropertyDescriptor({ [CELL]: cell }, key) {
    const value = cell.at(toIndex(key));
    return value === undefined ? undefined : dataProperty(value);
  },
  getPrototypeOf: ({ [CELL]: cell }) => cell.numeric.array.prototype,
};
