import { alignUp } from "../memory/geometry.js";
import type { TypeLayout } from "./definition.js";
import {
  ALIGNMENT,
  BEYOND_HEAD,
  HAS_REFS,
  MAX_SMALL_SIZE,
  MIN_OBJECT_SIZE,
  SLOT_SIZE,
  SLOW_COPY,
  SLOW_SCAN,
} from "./layout.js";
import type { DescriptorKind } from "./types.js";

/** The values of a vtable's fields: see `layout.ts`. */
export interface Descriptor {
  readonly kind: DescriptorKind;
  readonly flags: number;
  readonly baseSize: number;
  readonly bitmap: number;
  readonly pattern: number;
  readonly runStart: number;
  readonly runSize: number;
  readonly headSlots: number;
  readonly plainSlots: number;
}

const BITMAP_BYTES = 32 * SLOT_SIZE;
const MAX_RUN_SLOTS = 255;
const MAX_VECTOR_ELEMENT = 1023;
const EVERY_SLOT = -1;

type Slots = Pick<Descriptor, "kind"> & Partial<Descriptor>;

/** Chooses the cheapest descriptor that fits a layout. */
export function describe(layout: TypeLayout): Descriptor {
  const isArray = layout.elementSize > 0;
  const bytes = layout.overhead + layout.size;
  const baseSize = isArray ? bytes : Math.max(MIN_OBJECT_SIZE, alignUp(bytes, ALIGNMENT));
  const exact = isArray ? arraySlots(layout) : fixedSlots(layout, baseSize <= MAX_SMALL_SIZE);
  const slots: Slots = layout.conservative ? { kind: exact.kind, flags: SLOW_SCAN } : exact;
  const hasRefs = layout.refs.length + layout.elementRefs.length > 0 || layout.ephemerons || layout.trace;
  const flags =
    (slots.flags ?? 0) | (hasRefs ? HAS_REFS : 0) | (layout.sizeOf || layout.afterCopy ? SLOW_COPY : 0);
  const { bitmap = 0, pattern = 0 } = slots;
  const isPlain = !(flags & SLOW_SCAN) && pattern === 0;
  const headSlots = isPlain && bitmap >>> 0 < BEYOND_HEAD ? bitmap : BEYOND_HEAD;
  const plainSlots = isPlain ? bitmap : 0;
  return { runStart: 0, runSize: 0, ...slots, bitmap, pattern, flags, baseSize, headSlots, plainSlots };
}

function fixedSlots({ refs, trace }: TypeLayout, small: boolean): Slots {
  if (!trace && refs.length === 0) return { kind: small ? "small-pointer-free" : "complex-pointer-free" };
  if (!trace && small) {
    if (fitsBitmap(refs)) return { kind: "bitmap", bitmap: bitmapOf(refs) };
    const runSize = refs.length * SLOT_SIZE;
    const isRun = refs[refs.length - 1] + SLOT_SIZE - refs[0] === runSize;
    if (isRun && refs[0] / SLOT_SIZE <= MAX_RUN_SLOTS && refs.length <= MAX_RUN_SLOTS) {
      return { kind: "run-length", pattern: EVERY_SLOT, runStart: refs[0], runSize };
    }
  }
  return { kind: "complex", flags: SLOW_SCAN };
}

function arraySlots(layout: TypeLayout): Slots {
  const { refs, elementRefs, elementSize } = layout;
  if (layout.trace || layout.ephemerons) return { kind: "complex-array", flags: SLOW_SCAN };
  if (refs.length + elementRefs.length === 0) {
    const plain = !layout.string && !layout.sizeOf && elementSize <= MAX_VECTOR_ELEMENT;
    return { kind: plain ? "vector" : "complex-pointer-free" };
  }
  const pattern = patternOf(elementRefs, elementSize);
  const inline = pattern !== undefined && fitsBitmap(refs);
  const kind =
    refs.length === 0 && elementSize <= MAX_VECTOR_ELEMENT && (inline || fitsBitmap(elementRefs))
      ? "vector"
      : "complex-array";
  return inline
    ? { kind, bitmap: bitmapOf(refs), pattern, runStart: layout.size }
    : { kind, flags: SLOW_SCAN, pattern: pattern ?? 0 };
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
