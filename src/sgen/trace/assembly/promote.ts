// The loop in which minors spend their time. It is `copyTarget` specialised by hand for plain copies.

import * as A from "../../../../assemblyscript/runtime/abi";
import { Progress, hasBit, lowestSlot, stopAt, typeWordOf, within } from "./common";
import { copyBytes, findCell, forward, runFor, sizeOf, takeCell } from "./copy";
import * as env from "./env";
import { decode, isLowestEncoded } from "./values";

/** Tells the concurrent marker of a white old target. Returns false if the slot needs more than that. */
function noteOldTarget(mode: u32, slot: u32, ref: u32): bool {
  if (!(mode & A.MODE_SEE_OLD)) return true;
  if (mode & A.MODE_MOVING && load<u8>(env.blockMoves + (ref >> A.BLOCK_SHIFT))) return false;
  if (!inline.always(hasBit(env.whiteBits, ref))) return true;
  if (!(mode & A.MODE_FEED_MARKER)) return false;
  store<u8>(env.modUnionCards + (slot >> A.CARD_SHIFT), 1);
  store<u8>(env.modUnionCardsSummary + (slot >> A.SUMMARY_SHIFT), 1);
  return true;
}

/** A chunk of the nursery with a second survivor probably has more. Reading it all now overlaps the cache misses. */
function fetchChunk(ctx: u32, address: u32): void {
  const counter = env.chunkVisits + (address >> A.CHUNK_SHIFT);
  let visits: u32 = load<u8>(counter);
  if (visits >= A.VISITS_TO_FETCH) return;
  store<u8>(counter, <u8>++visits);
  if (visits < A.VISITS_TO_FETCH) return;
  let line = address & -A.CHUNK_SIZE;
  do {
    visits |= load<u32>(line) | load<u32>(line, 64) | load<u32>(line, 128) | load<u32>(line, 192);
    line += 256;
  } while (line & (A.CHUNK_SIZE - 1));
  store<u32>(ctx, visits, A.TRACER_FETCHED);
}

/** The first four words of the payload, with no read beyond the object, which could miss the cache. */
function headOf(ref: u32, size: u32): v128 {
  return size > 16 ? v128.load(ref) : v128.load64_splat(ref);
}

/** Both loops are made from this one, with `decodes` a constant. See `Progress` for their contract. They mark nothing. */
function promoteLoop(ctx: u32, base: u32, bits: u32, encoded: u32, budget: i32, decodes: bool): void {
  const mode = load<u32>(ctx, A.TRACER_MODE);
  const spanSeen = v128.load32_splat(ctx, A.TRACER_SPAN_SEEN);
  let top = load<u32>(ctx, A.TRACER_GRAY_TOP);
  // These describe the last fixed-size types scanned and copied. A branch that predicts a repeat beats a chain of loads.
  let scannedType = u32.MAX_VALUE;
  let scannedSlots: u32 = 0;
  let scannedValues: u32 = 0;
  let copiedType = u32.MAX_VALUE;
  let size: u32 = 0;
  let headSlots: u32 = 0;
  let copiedValues: u32 = 0;
  let run: u32 = 0;
  // The promoted bytes and the cell bytes as one number, and what each copy adds to it.
  let totals: u64 = 0;
  let share: u64 = 0;

  while (true) {
    if (!bits) {
      if (budget <= 0 || top == load<u32>(ctx, A.TRACER_GRAY_BASE)) break;
      base = load<u32>(top - 4);
      if (base & A.GRAY_SLICE) break;
      if (typeWordOf(base) != scannedType) {
        scannedType = typeWordOf(base);
        scannedSlots = load<u32>(scannedType & A.VTABLE_MASK, A.VTABLE_EXACT_SLOTS);
        if (!scannedSlots) break;
        if (decodes) scannedValues = load<u32>(scannedType & A.VTABLE_MASK, A.VTABLE_VALUE_BITMAP);
      }
      top -= 4;
      budget--;
      bits = scannedSlots;
      encoded = scannedValues;
    }

    const slot = lowestSlot(base, bits);
    const isEncoded = decodes && inline.always(isLowestEncoded(bits, encoded));
    const ref = isEncoded ? inline.always(decode(slot)) : load<u32>(slot);
    const tag = isEncoded ? load<u32>(slot) & A.IMMEDIATE_BITS : 0;
    if (ref < env.nurseryStart || ref & A.IMMEDIATE_BITS) {
      bits &= bits - 1;
      continue;
    }
    if (ref >= env.nurseryEnd) {
      if (!inline.always(noteOldTarget(mode, slot, ref))) break;
      bits &= bits - 1;
      continue;
    }

    inline.always(fetchChunk(ctx, ref - A.HEADER_SIZE));
    const typeWord = typeWordOf(ref);
    if (typeWord != copiedType) {
      if (!(mode & A.MODE_PLAIN_COPY)) break;
      if (typeWord & A.FORWARDED) {
        store<u32>(slot, (typeWord - A.FORWARDED) | tag);
        bits &= bits - 1;
        continue;
      }
      const vtable = typeWord & A.VTABLE_MASK;
      if (typeWord & A.RETAINED || load<u32>(vtable, A.VTABLE_FLAGS) & A.SLOW_COPY) break;
      copiedType = load<u32>(vtable, A.VTABLE_ELEMENT_SIZE) ? u32.MAX_VALUE : typeWord;
      headSlots = load<u32>(vtable, A.VTABLE_HEAD_SLOTS);
      if (decodes) copiedValues = load<u32>(vtable, A.VTABLE_VALUE_BITMAP);
      size = inline.always(sizeOf(ref, vtable));
      run = inline.always(runFor(ctx, vtable, size));
      share = (<u64>size) | ((<u64>load<u32>(run, A.RUN_CELL_SIZE)) << 32);
    }
    if (top == load<u32>(ctx, A.TRACER_GRAY_LIMIT)) break;

    const copy = inline.always(findCell(run));
    if (!copy) break;
    const head = inline.always(headOf(ref, size));
    inline.always(copyBytes(copy, ref, size));
    if (!inline.always(forward(mode, ref, typeWord, copy))) break;
    inline.always(takeCell(mode, run, copy));
    store<u32>(slot, copy | tag);
    totals += share;
    bits &= bits - 1;

    // A small copy need not be gray if none of its slots holds anything that this collection looks at.
    const worthSeeing = headSlots & (A.BEYOND_HEAD | i32x4.bitmask(inline.always(within(head, spanSeen))));
    if (!worthSeeing) continue;
    if (bits || worthSeeing & A.BEYOND_HEAD || budget <= 0) {
      store<u32>(top, copy);
      top += 4;
    } else {
      // It would be the next off the stack.
      budget--;
      base = copy;
      bits = worthSeeing;
      encoded = copiedValues;
    }
  }

  store<u32>(ctx, top, A.TRACER_GRAY_TOP);
  store<u64>(ctx, load<u64>(ctx, A.TRACER_PROMOTED_BYTES) + totals, A.TRACER_PROMOTED_BYTES);
  stopAt(base, bits, budget);
  if (decodes) Progress.encoded = encoded;
}

export function promote(ctx: u32, base: u32, bits: u32, budget: i32): void {
  inline.always(promoteLoop(ctx, base, bits, 0, budget, false));
}

export function promoteValues(ctx: u32, base: u32, bits: u32, encoded: u32, budget: i32): void {
  inline.always(promoteLoop(ctx, base, bits, encoded, budget, true));
}
