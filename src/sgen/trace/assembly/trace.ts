// The tracing kernel. It finds the slots of objects that have inline descriptors, and copies or marks their targets.
// Whatever is unusual goes to the tracer in TypeScript, one slot or object at a time. The kernel is in Wasm because a
// JS loop that is deoptimised in the middle of a pause runs many times slower for the rest of it.

import * as A from "../../../../assemblyscript/runtime/abi";
import { Progress, bitOf, hasBit, lowestSlot, sift, stopAt, typeWordOf, wordOf } from "./common";
import { copyTarget } from "./copy";
import * as env from "./env";
import { mark, markConservatively, markValues } from "./mark";
import { promote, promoteValues } from "./promote";
import { decode, isLowestEncoded } from "./values";

export { relocate } from "./copy";
// An exported function is not inlined into its caller, where its loop would lose its registers.
export { mark, markConservatively, markValues } from "./mark";
export { promote, promoteValues } from "./promote";

/** What a call out of the kernel counts as, in gray objects. */
const CALL_COST = 8;

/**
 * Reads the header of each young object that a word in [slots, end) may point at, and up to 60 bytes past the end.
 * Wasm has no prefetch, but in so short a loop the cache misses overlap.
 */
export function prefetch(slots: u32, end: u32): u32 {
  let any: u32 = 0;
  for (; slots < end; slots += 64) {
    for (let bits = inline.always(sift(slots, env.nurseryEnd - env.nurseryStart)); bits; bits &= bits - 1) {
      any |= load<u8>(load<u32>(lowestSlot(slots, bits)) - A.HEADER_SIZE);
    }
  }
  return any;
}

/** Deals with a slot at which a specialised loop stopped. */
function visitUnusual(ctx: u32, mode: u32, slot: u32, isEncoded: bool): void {
  // The concurrent marker copies nothing, because what it read as young may be anything by now.
  if (mode & A.MODE_COPY && copyTarget(ctx, slot)) return;
  if (isEncoded) env.visitDecoded(decode(slot), slot);
  else env.visit(slot);
}

/** Visits the slots that are the set `bits` from `base`, and perhaps gray objects too. Returns the budget left. */
function visitSlots(ctx: u32, base: u32, bits: u32, encoded: u32, conservative: bool, budget: i32): i32 {
  const mode = load<u32>(ctx, A.TRACER_MODE);
  while (bits) {
    if (conservative) {
      if (mode & A.MODE_MARK) markConservatively(ctx, base, bits, budget);
      else stopAt(base, bits, budget);
    } else if (env.valueSize) {
      if (mode & A.MODE_MARK) markValues(ctx, base, bits, encoded, budget);
      else promoteValues(ctx, base, bits, encoded, budget);
      encoded = Progress.encoded;
    } else if (mode & A.MODE_MARK) mark(ctx, base, bits, budget);
    else promote(ctx, base, bits, budget);
    base = Progress.base;
    bits = Progress.bits;
    budget = Progress.budget;
    if (!bits) break;
    if (conservative) env.visitWord(load<u32>(lowestSlot(base, bits)));
    else visitUnusual(ctx, mode, lowestSlot(base, bits), isLowestEncoded(bits, encoded));
    bits &= bits - 1;
  }
  return budget;
}

/** As bits, those of the 32 slots from `slots` that are worth a look. */
function siftRun(ctx: u32, slots: u32): u32 {
  let span = load<u32>(ctx, A.TRACER_SPAN_SEEN);
  // Old targets do not matter to the marker on a card that it will look at anyway.
  if (
    load<u32>(ctx, A.TRACER_MODE) & A.MODE_FEED_MARKER &&
    load<u8>(env.modUnionCards + (slots >> A.CARD_SHIFT)) &
      load<u8>(env.modUnionCards + ((slots + 124) >> A.CARD_SHIFT))
  ) {
    span = env.nurseryEnd - env.nurseryStart;
  }
  return inline.always(sift(slots, span)) | (inline.always(sift(slots + 64, span)) << 16);
}

/** Visits the slots in [start, end) that `pattern` picks from each 32, of which `encoded` picks the values. Returns the budget left. */
export function scanRun(
  ctx: u32,
  start: u32,
  end: u32,
  pattern: u32,
  encoded: u32,
  conservative: bool,
  budget: i32,
): i32 {
  for (; start < end; start += 128) {
    const present =
      end - start < 128 ? ((<u32>1) << ((end - start) >> 2)) - 1 : inline.always(siftRun(ctx, start));
    budget--;
    if (pattern & present) budget = visitSlots(ctx, start, pattern & present, encoded, conservative, budget);
  }
  return budget;
}

/** Scans an object or a slice, but of its first 32 slots only those in `filter`. Returns the budget left. */
export function scanEntry(ctx: u32, entry: u32, filter: u32, budget: i32): i32 {
  if (!(entry & A.GRAY_SLICE)) {
    const vtable = typeWordOf(entry) & A.VTABLE_MASK;
    const flags = load<u32>(vtable, A.VTABLE_FLAGS);
    const pattern = load<u32>(vtable, A.VTABLE_PATTERN);
    const elements = load<u32>(vtable, A.VTABLE_ELEMENT_SIZE) * load<u32>(entry - 4);
    const runSize = pattern ? load<u32>(vtable, A.VTABLE_RUN_SIZE) + elements : 0;
    if (!(flags & A.SLOW_SCAN) && runSize <= A.SLICE_SIZE) {
      const conservative = (flags & A.CONSERVATIVE) != 0;
      const bits = filter & load<u32>(vtable, A.VTABLE_BITMAP);
      const run = entry + load<u32>(vtable, A.VTABLE_RUN_START);
      budget--;

      if (bits)
        budget = visitSlots(ctx, entry, bits, load<u32>(vtable, A.VTABLE_VALUE_BITMAP), conservative, budget);
      if (!pattern) return budget;
      return scanRun(
        ctx,
        run,
        run + runSize,
        pattern,
        load<u32>(vtable, A.VTABLE_VALUE_PATTERN),
        conservative,
        budget,
      );
    }
  }
  env.scan(entry);
  return budget - CALL_COST;
}

/** Scans the objects in the cells from `cell` up to `last`, which the context describes. */
export function scanCells(ctx: u32, cell: u32, last: u32): void {
  for (; cell <= last; cell += load<u32>(ctx, A.TRACER_CELL_STRIDE)) {
    // The load is atomic, so that an object that a mutator has just made is seen whole or not at all.
    if (!(atomic.load<u32>(env.allocatedBits + wordOf(cell)) & bitOf(cell))) continue;
    if (load<u32>(ctx, A.TRACER_MARKED_ONLY) && hasBit(env.whiteBits, cell)) continue;
    if (typeWordOf(cell) & A.FORWARDED) continue;
    // Few slots on a dirty card are what dirtied it, so the first 16 are sifted at once.
    const filter = 0xffff0000 | inline.always(sift(cell, load<u32>(ctx, A.TRACER_SPAN_SEEN)));
    inline.always(scanEntry(ctx, cell, filter, 0));
  }
}

/** Scans about `budget` gray objects. */
export function drain(ctx: u32, budget: i32): void {
  let left = budget;
  while (left > 0 && load<u32>(ctx, A.TRACER_GRAY_TOP) != load<u32>(ctx, A.TRACER_GRAY_BASE)) {
    const top = load<u32>(ctx, A.TRACER_GRAY_TOP) - 4;
    store<u32>(ctx, top, A.TRACER_GRAY_TOP);
    left = inline.always(scanEntry(ctx, load<u32>(top), u32.MAX_VALUE, left));
  }
  store<u32>(ctx, load<u32>(ctx, A.TRACER_SCANNED) + budget - left, A.TRACER_SCANNED);
}
