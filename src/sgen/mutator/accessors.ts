import { HEADER_SIZE, IMMEDIATE_BITS, LENGTH_WORD, TYPE_WORD, VTABLE_SHIFT } from "../../abi/object.js";
import type { HeapType, Ref } from "../../client/types.js";
import type { ValueFormat } from "../../client/value-format.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError, show } from "../../platform/errors.js";
import type { Accessors } from "../api/mutator.js";
import type { ObjectModel } from "../types/object-model.js";
import type { TypeTable } from "../types/type-table.js";
import type { Inline } from "./inline.js";

/** The mutator's `is` and `cast`. */
export function typeTests(
  types: TypeTable,
  objects: ObjectModel,
  typeOf: Accessors["typeOf"],
): { is(value: Ref, type: HeapType): boolean; cast(value: Ref, type: HeapType): Ref } {
  const is = (value: Ref, type: HeapType): boolean => objects.isRef(value) && typeOf(value) === type;
  return {
    is,
    cast: (value, type) => {
      if (value === 0 || is(value, type)) return value;
      const actual = objects.isRef(value) ? `a ${objects.typeOf(value).label}` : show(value);
      throw new SgenError("BAD_REF", `Expected a ${types.own(type).label} or null, not ${actual}`);
    },
  };
}

/** The plain accessors, which trust their arguments. */
export function plainAccessors(
  memory: LinearMemory,
  table: TypeTable,
  objects: ObjectModel,
  cards: CardTable,
  { getRef, setRef, barrier }: Inline,
): Accessors {
  const { types, firstVTable } = table;
  const { buffer, u8, u16, i32, u32, f64 } = memory;
  const { valueSize } = objects.format;
  const i8 = new Int8Array(buffer);
  const i16 = new Int16Array(buffer);
  const f32 = new Float32Array(buffer);
  const i64 = new BigInt64Array(buffer);
  const u64 = new BigUint64Array(buffer);

  const exchangeRef = (ref: Ref, offset: number, value: Ref): Ref => {
    barrier(ref, offset, value);
    return Atomics.exchange(u32, (ref + offset) >>> 2, value) as Ref;
  };

  // prettier-ignore
  return {
    getRef,
    setRef,
    // A tag makes no difference to the card, and a needless card does no harm.
    writeBarrier: (ref, offset) => barrier(ref, offset, (valueSize ? (getRef(ref, offset) & ~IMMEDIATE_BITS) >>> 0 : getRef(ref, offset)) as Ref),
    ...valueAccessors(memory, objects.format, barrier),
    getI8: (ref, offset) => i8[ref + offset],
    setI8: (ref, offset, value) => { i8[ref + offset] = value | 0; },
    getU8: (ref, offset) => u8[ref + offset],
    setU8: (ref, offset, value) => { u8[ref + offset] = value | 0; },
    getI16: (ref, offset) => i16[(ref + offset) >>> 1],
    setI16: (ref, offset, value) => { i16[(ref + offset) >>> 1] = value | 0; },
    getU16: (ref, offset) => u16[(ref + offset) >>> 1],
    setU16: (ref, offset, value) => { u16[(ref + offset) >>> 1] = value | 0; },
    getI32: (ref, offset) => i32[(ref + offset) >>> 2],
    setI32: (ref, offset, value) => { i32[(ref + offset) >>> 2] = value | 0; },
    getU32: (ref, offset) => u32[(ref + offset) >>> 2],
    setU32: (ref, offset, value) => { u32[(ref + offset) >>> 2] = value | 0; },
    getF32: (ref, offset) => f32[(ref + offset) >>> 2],
    setF32: (ref, offset, value) => { f32[(ref + offset) >>> 2] = value; },
    getF64: (ref, offset) => f64[(ref + offset) >>> 3],
    setF64: (ref, offset, value) => { f64[(ref + offset) >>> 3] = value; },
    getI64: (ref, offset) => i64[(ref + offset) >>> 3],
    setI64: (ref, offset, value) => { i64[(ref + offset) >>> 3] = value; },
    getU64: (ref, offset) => u64[(ref + offset) >>> 3],
    setU64: (ref, offset, value) => { u64[(ref + offset) >>> 3] = value; },

    loadRef: (ref, offset) => Atomics.load(u32, (ref + offset) >>> 2) as Ref,
    storeRef: (ref, offset, value) => { exchangeRef(ref, offset, value); },
    exchangeRef,
    compareExchangeRef: (ref, offset, expected, value) => {
      barrier(ref, offset, value);
      const previous = Atomics.compareExchange(u32, (ref + offset) >>> 2, expected, value);
      return (previous === expected >>> 0 ? expected : previous) as Ref;
    },
    loadI32: (ref, offset) => Atomics.load(i32, (ref + offset) >>> 2),
    storeI32: (ref, offset, value) => { Atomics.store(i32, (ref + offset) >>> 2, value); },
    exchangeI32: (ref, offset, value) => Atomics.exchange(i32, (ref + offset) >>> 2, value),
    compareExchangeI32: (ref, offset, expected, value) => Atomics.compareExchange(i32, (ref + offset) >>> 2, expected, value),
    addI32: (ref, offset, value) => Atomics.add(i32, (ref + offset) >>> 2, value),
    loadI64: (ref, offset) => Atomics.load(i64, (ref + offset) >>> 3),
    storeI64: (ref, offset, value) => { Atomics.store(i64, (ref + offset) >>> 3, value); },
    exchangeI64: (ref, offset, value) => Atomics.exchange(i64, (ref + offset) >>> 3, value),
    compareExchangeI64: (ref, offset, expected, value) => Atomics.compareExchange(i64, (ref + offset) >>> 3, expected, value),
    addI64: (ref, offset, value) => Atomics.add(i64, (ref + offset) >>> 3, value),

    rememberObject: (ref) => {
      if (!objects.isYoung(ref)) cards.dirtyRange(ref - HEADER_SIZE, ref - HEADER_SIZE + objects.sizeOf(ref));
    },
    length: (ref) => u32[(ref >>> 2) + LENGTH_WORD],
    // A forwarding address lies beyond every vtable, so it finds no type here.
    typeOf: (ref) => types[(u32[(ref >>> 2) + TYPE_WORD] >>> VTABLE_SHIFT) - firstVTable] ?? objects.typeOf(ref),
    same: (a, b) => a === b,
  };
}

/** These decode as `decodeValue` does, specialised by hand for each encoding. */
function valueAccessors(
  { buffer, i32 }: LinearMemory,
  { valueSize, boxMask, boxTag, pointerTags }: ValueFormat,
  barrier: Inline["barrier"],
): Pick<Accessors, "getValueRef" | "setValue"> {
  if (valueSize !== 8) {
    const decode = (word: number): Ref =>
      ((pointerTags >>> (word & IMMEDIATE_BITS)) & 1 && word !== -1
        ? (word & ~IMMEDIATE_BITS) >>> 0
        : 0) as Ref;
    return {
      getValueRef: (ref, offset) => decode(i32[(ref + offset) >>> 2]),
      setValue: (ref, offset, word) => {
        barrier(ref, offset, decode(word | 0));
        i32[(ref + offset) >>> 2] = word | 0;
      },
    };
  }
  // A value goes to and from the heap in one piece, so that no thread sees a number's low word under a pointer's tag.
  // It goes as an integer, because an engine may change the bits of a NaN.
  const i64 = new BigInt64Array(buffer);
  const whole = new BigInt64Array(1);
  const halves = new Int32Array(whole.buffer);
  const tag = boxTag | 0;
  return {
    getValueRef: (ref, offset) => {
      whole[0] = i64[(ref + offset) >>> 3];
      return (
        (halves[1] & boxMask) === tag && (halves[0] & IMMEDIATE_BITS) === 0 ? halves[0] >>> 0 : 0
      ) as Ref;
    },
    setValue: (ref, offset, low, high = 0) => {
      if ((high & boxMask) === tag) barrier(ref, offset, (low >>> 0) as Ref);
      halves[0] = low;
      halves[1] = high;
      i64[(ref + offset) >>> 3] = whole[0];
    },
  };
}
