import { alignUp } from "../abi/geometry.js";
import {
  ALIGNMENT,
  BEYOND_HEAD,
  CONSERVATIVE,
  HAS_REFS,
  MAX_SMALL_SIZE,
  MIN_OBJECT_SIZE,
  SLOT_SIZE,
  SLOW_COPY,
  SLOW_SCAN,
  type Vtable,
} from "../abi/object.js";
import type { RecordLayout } from "../abi/record.js";
import type { TypeLayout } from "./definition.js";
import type { DescriptorKind } from "./types.js";

/** A type's kind of descriptor, and the values of its vtable's fields. */
export type Descriptor = { readonly kind: DescriptorKind } & Readonly<Record<VtableField, number>>;
export type VtableField = Exclude<keyof typeof Vtable, keyof RecordLayout>;

const BITMAP_BYTES = 32 * SLOT_SIZE;
const MAX_RUN_SLOTS = 255;
const MAX_VECTOR_ELEMENT = 1023;
const EVERY_SLOT = -1;

type Choice = Pick<Descriptor, "kind"> & Partial<Descriptor>;

/** Chooses the cheapest descriptor that fits a layout. */
export function describe(layout: TypeLayout): Descriptor {
  const isArray = layout.elementSize > 0;
  const bytes = layout.overhead + layout.size;
  const baseSize = isArray ? bytes : Math.max(MIN_OBJECT_SIZE, alignUp(bytes, ALIGNMENT));
  const hasWeak = layout.weak ?? layout.elementWeak;
  const values = layout.values ?? layout.elementValues;
  const choice = isArray ? describeArray(layout) : describeFixed(layout, baseSize <= MAX_SMALL_SIZE);
  const hasRefs =
    layout.refs.length + layout.elementRefs.length > 0 ||
    values ||
    hasWeak ||
    layout.ephemerons ||
    layout.trace;
  const flags =
    (choice.flags ?? 0) |
    (hasWeak ? SLOW_SCAN : 0) |
    (hasRefs ? HAS_REFS : 0) |
    (layout.sizeOf || layout.afterCopy ? SLOW_COPY : 0) |
    (layout.conservative ? CONSERVATIVE : 0);
  const {
    kind,
    bitmap = 0,
    pattern = 0,
    valueBitmap = 0,
    valuePattern = 0,
    runStart = 0,
    runSize = 0,
  } = choice;
  const bitmapSuffices = !(flags & SLOW_SCAN) && pattern === 0;
  const exactSlots = bitmapSuffices && !layout.conservative ? bitmap : 0;
  return {
    ...{ kind, flags, baseSize, bitmap, pattern, valueBitmap, valuePattern, runStart, runSize, exactSlots },
    elementSize: layout.elementSize,
    headSlots: !hasRefs || (exactSlots > 0 && exactSlots < BEYOND_HEAD) ? exactSlots : BEYOND_HEAD,
    conservativeSlots: bitmapSuffices && layout.conservative ? bitmap : 0,
  };
}

function describeFixed({ refs, values = [], weak, trace }: TypeLayout, small: boolean): Choice {
  if (trace || weak) return { kind: "complex", flags: SLOW_SCAN };
  if (refs.length + values.length === 0)
    return { kind: small ? "small-pointer-free" : "complex-pointer-free" };
  if (small && fitsBitmap([...refs, ...values]))
    return { kind: "bitmap", bitmap: bitmapOf([...refs, ...values]), valueBitmap: bitmapOf(values) };
  const runSize = refs.length * SLOT_SIZE;
  const isRun = values.length === 0 && refs[refs.length - 1] + SLOT_SIZE - refs[0] === runSize;
  if (small && isRun && refs[0] / SLOT_SIZE <= MAX_RUN_SLOTS && refs.length <= MAX_RUN_SLOTS) {
    return { kind: "run-length", pattern: EVERY_SLOT, runStart: refs[0], runSize };
  }
  return { kind: "complex", flags: SLOW_SCAN };
}

function describeArray(layout: TypeLayout): Choice {
  const { refs, values = [], elementRefs, elementValues = [], elementSize } = layout;
  if (layout.trace || layout.ephemerons || layout.weak || layout.elementWeak)
    return { kind: "complex-array", flags: SLOW_SCAN };
  const [prefixSlots, elementSlots] = [
    [...refs, ...values],
    [...elementRefs, ...elementValues],
  ];
  if (prefixSlots.length + elementSlots.length === 0) {
    const plain = !layout.string && !layout.sizeOf && elementSize <= MAX_VECTOR_ELEMENT;
    return { kind: plain ? "vector" : "complex-pointer-free" };
  }
  const [pattern, valuePattern] = [
    patternOf(elementSlots, elementSize),
    patternOf(elementValues, elementSize),
  ];
  const repeats = pattern !== undefined && valuePattern !== undefined;
  const isVector =
    prefixSlots.length === 0 && elementSize <= MAX_VECTOR_ELEMENT && (repeats || fitsBitmap(elementSlots));
  const kind = isVector ? "vector" : "complex-array";
  if (!repeats) return { kind, flags: SLOW_SCAN };
  if (!fitsBitmap(prefixSlots)) return { kind, flags: SLOW_SCAN, pattern, valuePattern };
  return {
    kind,
    bitmap: bitmapOf(prefixSlots),
    valueBitmap: bitmapOf(values),
    pattern,
    valuePattern,
    runStart: layout.size,
  };
}

/** The element's bitmap repeated over 32 slots, if it repeats evenly. */
function patternOf(refs: readonly number[], elementSize: number): number | undefined {
  if (refs.length === 0) return 0;
  if (refs.length * SLOT_SIZE === elementSize) return EVERY_SLOT;
  if (BITMAP_BYTES % elementSize !== 0) return undefined;
  let pattern = 0;
  for (let start = 0; start < BITMAP_BYTES; start += elementSize)
    pattern |= bitmapOf(refs) << (start / SLOT_SIZE);
  return pattern;
}

function fitsBitmap(refs: readonly number[]): boolean {
  return refs.every((offset) => offset < BITMAP_BYTES);
}

function bitmapOf(refs: readonly number[]): number {
  return refs.reduce((bits, offset) => bits | (1 << (offset / SLOT_SIZE)), 0);
}
