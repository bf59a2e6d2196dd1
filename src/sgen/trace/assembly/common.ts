// Bitmaps, the gray stack, and the place at which a loop stopped.

import * as A from "../../../../assemblyscript/runtime/abi";
import { nurseryStart } from "./env";

/**
 * The specialised loops make no call, so that the engine keeps their state in registers. Each visits the slots that
 * are the set `bits` from `base`, and then those of up to `budget` gray objects. It leaves the same three here, as far
 * as it got. If any bits are left, the lowest is a slot that it could not deal with. The loops for a heap with encoded
 * values also take, and leave, the bits of the slots that are `encoded`.
 */
export class Progress {
  static base: u32 = 0;
  static bits: u32 = 0;
  static encoded: u32 = 0;
  static budget: i32 = 0;
}

export function stopAt(base: u32, bits: u32, budget: i32): void {
  Progress.base = base;
  Progress.bits = bits;
  Progress.budget = budget;
}

/** The offset in a bitmap of the word that has an object's bit. */
export function wordOf(ref: u32): u32 {
  return (ref >> A.CARD_SHIFT) << 2;
}

export function bitOf(ref: u32): u32 {
  return (<u32>1) << (ref >> A.GRANULE_SHIFT);
}

export function hasBit(bitmap: u32, ref: u32): bool {
  return (load<u32>(bitmap + wordOf(ref)) & bitOf(ref)) != 0;
}

export function typeWordOf(ref: u32): u32 {
  return load<u32>(ref - A.HEADER_SIZE);
}

export function lowestSlot(base: u32, bits: u32): u32 {
  return base + (ctz(bits) << 2);
}

/** For each of four values, all ones if it is at most `span` above the nursery's start. */
export function within(values: v128, span: v128): v128 {
  return i32x4.le_u(i32x4.sub(values, i32x4.splat(nurseryStart)), span);
}

/** As bits, those of the 16 slots from `slots` whose values are at most `span` above the nursery's start. */
export function sift(slots: u32, span: u32): u32 {
  const spans = i32x4.splat(span);
  const low = i16x8.narrow_i32x4_s(within(v128.load(slots), spans), within(v128.load(slots, 16), spans));
  const high = i16x8.narrow_i32x4_s(within(v128.load(slots, 32), spans), within(v128.load(slots, 48), spans));
  return i8x16.bitmask(i8x16.narrow_i16x8_s(low, high));
}
