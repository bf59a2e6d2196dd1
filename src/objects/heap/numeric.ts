// The kinds of number that struct fields and typed arrays hold.

import type { Mutator, Ref } from "../../index.js";
import { unsupported } from "../errors.js";
import { sameValueZero } from "./words.js";

export type Scalar = number | bigint;

/** What all typed arrays have in common. */
export interface Scalars extends ArrayBufferView {
  readonly length: number;
  [index: number]: Scalar;
  slice(start: number, end: number): Scalars;
  set(source: ArrayLike<never>, offset: number): void;
}

interface ScalarsConstructor {
  readonly name: string;
  readonly prototype: object;
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): Scalars;
}

type Width = "I8" | "U8" | "I16" | "U16" | "I32" | "U32" | "F32" | "F64" | "I64" | "U64";

export class Numeric {
  readonly size: number;
  readonly typeName: "number" | "bigint";
  /** One element, and the same bytes as the integer that atomics work on. */
  private readonly element: Scalars;
  private readonly bits: Scalars;
  /** The names of the mutator's accessors. A name that is joined at each access has to be hashed at each, too. */
  private readonly getter: `get${Width}`;
  private readonly setter: `set${Width}`;

  constructor(
    readonly array: ScalarsConstructor,
    width: Width,
  ) {
    this.getter = `get${width}`;
    this.setter = `set${width}`;
    this.size = array.BYTES_PER_ELEMENT;
    this.element = new array(8);
    this.bits = new (this.size === 8 ? BigInt64Array : Int32Array)(this.element.buffer as ArrayBuffer);
    this.typeName = typeof this.element[0] === "bigint" ? "bigint" : "number";
  }

  /** What a typed array would make of `value`. It may call the user's `valueOf`. */
  convert(value: unknown): Scalar {
    this.element[0] = value as Scalar;
    return this.element[0];
  }

  // Only atomics promise that a 64-bit integer is accessed in one piece.
  reader(m: Mutator): (ref: Ref, offset: number) => Scalar {
    return this.typeName === "bigint" ? (ref, offset) => this.load(m, ref, offset) : m[this.getter];
  }

  writer(m: Mutator): (ref: Ref, offset: number, value: Scalar) => void {
    if (this.typeName === "bigint")
      return (ref, offset, value) => m.storeI64(ref, offset, this.toBits(value) as bigint);
    return m[this.setter] as (ref: Ref, offset: number, value: Scalar) => void;
  }

  load(m: Mutator, ref: Ref, offset: number): Scalar {
    if (this.size < 4)
      unsupported(`Atomic operations need a number of 32 or 64 bits, not of ${this.size * 8}`);
    this.bits[0] = this.size === 8 ? m.loadI64(ref, offset) : m.loadI32(ref, offset);
    return this.element[0];
  }

  compareAndSet(m: Mutator, ref: Ref, offset: number, expected: unknown, value: Scalar): boolean {
    if (!sameValueZero(this.load(m, ref, offset), expected)) return false;
    const before = this.bits[0];
    const after = this.toBits(value);
    return typeof before === "bigint"
      ? m.compareExchangeI64(ref, offset, before, after as bigint) === before
      : m.compareExchangeI32(ref, offset, before, after as number) === before;
  }

  private toBits(value: Scalar): Scalar {
    this.element[0] = value;
    return this.bits[0];
  }
}

export const NUMERICS = {
  i8: new Numeric(Int8Array, "I8"),
  u8: new Numeric(Uint8Array, "U8"),
  i16: new Numeric(Int16Array, "I16"),
  u16: new Numeric(Uint16Array, "U16"),
  i32: new Numeric(Int32Array, "I32"),
  u32: new Numeric(Uint32Array, "U32"),
  f32: new Numeric(Float32Array, "F32"),
  f64: new Numeric(Float64Array, "F64"),
  i64: new Numeric(BigInt64Array, "I64"),
  u64: new Numeric(BigUint64Array, "U64"),
};

/** Finds a kind of number by the name of its typed array's class. */
export const TYPED_ARRAYS: ReadonlyMap<string, Numeric> = new Map(
  [...Object.values(NUMERICS), new Numeric(Uint8ClampedArray, "U8")].map((each) => [each.array.name, each]),
);
