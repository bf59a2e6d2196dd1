// The loops in which majors spend their time. See `Progress` for their contract. They copy nothing.

import * as A from "../../../../assemblyscript/runtime/abi";
import { Progress, bitOf, lowestSlot, stopAt, typeWordOf, wordOf } from "./common";
import * as env from "./env";
import { decode, isLowestEncoded } from "./values";

/** The Ref of the cell that `address` lies in, in a block of this kind. */
function cellAt(address: u32, kind: u32): u32 {
  const sizeClass = (kind & (A.LEAF_KIND - 1)) << 2;
  const offset = address & (A.BLOCK_SIZE - 1);
  const index = <u32>((<u64>offset * <u64>load<u32>(env.cellReciprocals + sizeClass)) >> 32);
  return address - offset + index * load<u32>(env.cellSizes + sizeClass) + A.HEADER_SIZE;
}

/** A card with one survivor probably has more, in any order. Reading it all at the first overlaps the cache misses. */
function fetchCard(ctx: u32, ref: u32): void {
  const card = ref & -A.CARD_SIZE;
  const low = load<u32>(card) | load<u32>(card, 64) | load<u32>(card, 128) | load<u32>(card, 192);
  const high = load<u32>(card, 256) | load<u32>(card, 320) | load<u32>(card, 384) | load<u32>(card, 448);
  store<u32>(ctx, low | high, A.TRACER_FETCHED);
}

/** All three loops are made from this one, with `conservative` and `decodes` constants. */
function markLoop(
  ctx: u32,
  base: u32,
  bits: u32,
  encoded: u32,
  budget: i32,
  conservative: bool,
  decodes: bool,
): void {
  const mode = load<u32>(ctx, A.TRACER_MODE);
  const firstAddress = i32x4.splat(env.nurseryStart);
  let top = load<u32>(ctx, A.TRACER_GRAY_TOP);
  let scannedType = u32.MAX_VALUE;
  let scannedSlots: u32 = 0;

  while (true) {
    if (!bits) {
      if (budget <= 0 || top == load<u32>(ctx, A.TRACER_GRAY_BASE)) break;
      base = load<u32>(top - 4);
      if (base & A.GRAY_SLICE) break;
      if (typeWordOf(base) != scannedType) {
        scannedType = typeWordOf(base);
        const field = conservative ? A.VTABLE_CONSERVATIVE_SLOTS : A.VTABLE_EXACT_SLOTS;
        scannedSlots = load<u32>((scannedType & A.VTABLE_MASK) + field);
        if (!scannedSlots) break;
        if (decodes) encoded = load<u32>(scannedType & A.VTABLE_MASK, A.VTABLE_VALUE_BITMAP);
      }
      top -= 4;
      budget--;
      // Nulls among the first four slots are sifted out at once.
      bits = scannedSlots & (-16 | i32x4.bitmask(i32x4.ge_u(v128.load(base), firstAddress)));
      if (!bits) continue;
    }

    const slot = lowestSlot(base, bits);
    let ref =
      decodes && inline.always(isLowestEncoded(bits, encoded))
        ? inline.always(decode(slot))
        : load<u32>(slot);
    if (conservative) {
      // A pointer just past an object lies in the next header, so the lookup starts that much lower.
      const address = ref - A.HEADER_SIZE;
      if (address - env.nurseryEnd >= env.heapEnd - env.nurseryEnd) {
        bits &= bits - 1;
        continue;
      }
      const kind: u32 = load<u8>(env.blockKinds + (address >> A.BLOCK_SHIFT));
      if (!kind || kind & A.MIXED_KIND) break;
      ref = inline.always(cellAt(address, kind));
    } else {
      if (ref & A.IMMEDIATE_BITS || ref < env.nurseryStart) {
        bits &= bits - 1;
        continue;
      }
      if (ref < env.nurseryEnd) break;
      if (mode & A.MODE_MOVING && load<u8>(env.blockMoves + (ref >> A.BLOCK_SHIFT))) break;
    }

    const word = env.whiteBits + wordOf(ref);
    const bit = bitOf(ref);
    const whites = load<u32>(word);
    if (whites & bit) {
      if (top == load<u32>(ctx, A.TRACER_GRAY_LIMIT)) break;
      let isFirst = true;
      if (mode & A.MODE_ATOMIC) isFirst = (atomic.and<u32>(word, ~bit) & bit) != 0;
      else store<u32>(word, whites ^ bit);
      if (isFirst && !(load<u8>(env.blockKinds + (ref >> A.BLOCK_SHIFT)) & A.LEAF_KIND)) {
        store<u32>(top, ref);
        top += 4;
        if (conservative && whites == load<u32>(env.allocatedBits + wordOf(ref)))
          inline.always(fetchCard(ctx, ref));
      }
    }
    bits &= bits - 1;
  }

  store<u32>(ctx, top, A.TRACER_GRAY_TOP);
  stopAt(base, bits, budget);
  if (decodes) Progress.encoded = encoded;
}

export function mark(ctx: u32, base: u32, bits: u32, budget: i32): void {
  inline.always(markLoop(ctx, base, bits, 0, budget, false, false));
}

export function markValues(ctx: u32, base: u32, bits: u32, encoded: u32, budget: i32): void {
  inline.always(markLoop(ctx, base, bits, encoded, budget, false, true));
}

export function markConservatively(ctx: u32, base: u32, bits: u32, budget: i32): void {
  inline.always(markLoop(ctx, base, bits, 0, budget, true, false));
}
