// The one way in which a pause moves an object. A copy is complete, and has its allocated bit, before any call or
// loop at which its thread could be stopped leaves a forwarding word to it.

import * as A from "../../../../assemblyscript/runtime/abi";
import { bitOf, hasBit, typeWordOf, wordOf } from "./common";
import * as env from "./env";
import { redirect } from "./values";

export function sizeOf(ref: u32, vtable: u32): u32 {
  const elements = load<u32>(vtable, A.VTABLE_ELEMENT_SIZE) * load<u32>(ref - 4);
  return (load<u32>(vtable, A.VTABLE_BASE_SIZE) + elements + 7) & ~7;
}

/** The run of this tracer's allocator that serves objects of this type and size. */
export function runFor(ctx: u32, vtable: u32, size: u32): u32 {
  const leaf: u32 = load<u32>(vtable, A.VTABLE_HEAD_SLOTS) ? 0 : A.LEAF_KIND;
  return load<u32>(ctx, A.TRACER_ALLOCATOR) + (load<u8>(env.sizeClasses + (size >> 3)) + leaf) * A.RUN_BYTES;
}

/** The Ref of the run's next free cell, or 0. */
export function findCell(run: u32): u32 {
  let cell = load<u32>(run, A.RUN_CURSOR);
  for (; cell < load<u32>(run, A.RUN_LIMIT); cell += load<u32>(run, A.RUN_CELL_SIZE)) {
    if (!inline.always(hasBit(env.allocatedBits, cell))) return cell;
  }
  return 0;
}

/** Copies 16 bytes at a time: the first, and then the rest from the end. The last step may overlap the first. */
export function copyBytes(to: u32, from: u32, size: u32): void {
  v128.store(to - A.HEADER_SIZE, v128.load(from - A.HEADER_SIZE));
  for (; size > 16; size -= 16) v128.store(to + size - 24, v128.load(from + size - 24));
}

/** Returns false if another tracer changed the type word first. */
export function forward(mode: u32, ref: u32, typeWord: u32, copy: u32): bool {
  const header = ref - A.HEADER_SIZE;
  if (mode & A.MODE_ATOMIC) return atomic.cmpxchg<u32>(header, typeWord, copy | A.FORWARDED) == typeWord;
  store<u32>(header, copy | A.FORWARDED);
  return true;
}

export function takeCell(mode: u32, run: u32, cell: u32): void {
  const word = wordOf(cell);
  const bit = bitOf(cell);
  store<u32>(run, cell + load<u32>(run, A.RUN_CELL_SIZE), A.RUN_CURSOR);
  store<u32>(env.allocatedBits + word, load<u32>(env.allocatedBits + word) | bit);
  if (mode & A.MODE_COPY_WHITE) store<u32>(env.whiteBits + word, load<u32>(env.whiteBits + word) | bit);
}

export function record(ctx: u32, first: u32, second: u32): void {
  const count = load<u32>(ctx, A.TRACER_RECORDED);
  store<u32>(ctx + (count << 3), first, A.TRACER_RECORDS);
  store<u32>(ctx + (count << 3), second, A.TRACER_RECORDS + 4);
  store<u32>(ctx, count + 1, A.TRACER_RECORDED);
  if (count + 1 == A.MAX_MOVE_RECORDS) env.flushRecords();
}

/** The collections that a young object of a split nursery has survived. */
function ageOf(ref: u32): u32 {
  const isNew =
    ref >= load<u32>(env.nurseryState, A.NURSERY_STATE_WINDOW) &&
    ref < load<u32>(env.nurseryState, A.NURSERY_STATE_ALLOCATION_END);
  return isNew ? 0 : load<u8>(env.ages + (ref >> A.GRANULE_SHIFT));
}

/** The fragment in which a split nursery keeps this object, or 0 if it is to be promoted. */
function survivorFragmentFor(ref: u32, size: u32): u32 {
  const state = env.nurseryState;
  let fragment = load<u32>(state, A.NURSERY_STATE_SURVIVOR_FRAGMENT);
  if (!fragment || ref >= env.nurseryEnd) return 0;
  if (ageOf(ref) >= load<u32>(state, A.NURSERY_STATE_PROMOTION_AGE)) return 0;
  // The list ends with a fragment whose end is 0.
  for (; load<u32>(fragment, A.FRAGMENT_END); fragment += A.FRAGMENT_BYTES) {
    const room = load<u32>(fragment, A.FRAGMENT_END) - load<u32>(fragment, A.FRAGMENT_NEXT);
    if (room >= size) return fragment;
    if (room < 2 * A.MIN_FRAGMENT_SIZE && fragment == load<u32>(state, A.NURSERY_STATE_SURVIVOR_FRAGMENT)) {
      store<u32>(state, fragment + A.FRAGMENT_BYTES, A.NURSERY_STATE_SURVIVOR_FRAGMENT);
    }
  }
  return 0;
}

/** A survivor is gray by being on the nursery's list of retained objects. */
function retainSurvivor(fragment: u32, copy: u32, size: u32, age: u32): void {
  const index = load<u32>(env.nurseryState, A.NURSERY_STATE_RETAINED);
  store<u32>(fragment, copy - A.HEADER_SIZE + size, A.FRAGMENT_NEXT);
  store<u8>(env.ages + (copy >> A.GRANULE_SHIFT), <u8>age);
  store<u32>(env.retainedObjects + (index << 2), copy);
  store<u32>(env.nurseryState, index + 1, A.NURSERY_STATE_RETAINED);
  store<u32>(copy - A.HEADER_SIZE, typeWordOf(copy) | A.RETAINED | A.SURVIVOR);
}

/**
 * Moves any small object, whose type word was `typeWord`. Returns the copy, which the caller makes gray if it is old.
 * Returns 0 if the object's run has no free cell, or if another tracer changed the type word first.
 */
export function relocate(ctx: u32, ref: u32, typeWord: u32, size: u32): u32 {
  const mode = load<u32>(ctx, A.TRACER_MODE);
  const vtable = typeWord & A.VTABLE_MASK;
  const run = runFor(ctx, vtable, size);
  const fragment = survivorFragmentFor(ref, size);
  const copy = fragment ? load<u32>(fragment, A.FRAGMENT_NEXT) + A.HEADER_SIZE : findCell(run);
  if (!copy) return 0;

  copyBytes(copy, ref, size);
  if (load<u32>(vtable, A.VTABLE_FLAGS) & A.SLOW_COPY) env.mend(copy, ref);
  if (fragment) {
    // No other tracer runs beside one that has a survivor area.
    retainSurvivor(fragment, copy, size, ageOf(ref) + 1);
    forward(mode, ref, typeWord, copy);
  } else {
    if (!inline.always(forward(mode, ref, typeWord, copy))) return 0;
    inline.always(takeCell(mode, run, copy));
    const promoted = ref < env.nurseryEnd ? size : 0;
    store<u32>(ctx, load<u32>(ctx, A.TRACER_PROMOTED_BYTES) + promoted, A.TRACER_PROMOTED_BYTES);
    store<u32>(
      ctx,
      load<u32>(ctx, A.TRACER_CELL_BYTES) + load<u32>(run, A.RUN_CELL_SIZE),
      A.TRACER_CELL_BYTES,
    );
  }
  if (mode & A.MODE_RECORD) record(ctx, ref, copy);
  return copy;
}

/** Copies the young target of a plain or encoded slot, under any mode. Returns false if the slot needs more than that. */
export function copyTarget(ctx: u32, slot: u32): bool {
  const mode = load<u32>(ctx, A.TRACER_MODE);
  const ref = load<u32>(slot) & ~A.IMMEDIATE_BITS;
  if (ref >= env.nurseryEnd || mode & A.MODE_RESTARTED) return false;
  const typeWord = typeWordOf(ref);
  let target = ref;
  if (typeWord & A.FORWARDED) {
    target = typeWord - A.FORWARDED;
  } else if (!(typeWord & A.RETAINED)) {
    const vtable = typeWord & A.VTABLE_MASK;
    const flags = load<u32>(vtable, A.VTABLE_FLAGS);
    const top = load<u32>(ctx, A.TRACER_GRAY_TOP);
    if (flags & A.SLOW_COPY || top == load<u32>(ctx, A.TRACER_GRAY_LIMIT)) return false;
    target = relocate(ctx, ref, typeWord, sizeOf(ref, vtable));
    if (!target) return false;
    if (target >= env.nurseryEnd && flags & A.HAS_REFS) {
      store<u32>(top, target);
      store<u32>(ctx, top + 4, A.TRACER_GRAY_TOP);
    }
  }
  if (target != ref) {
    inline.always(redirect(slot, target));
    if (mode & A.MODE_RECORD) record(ctx, slot + 1, target);
  }
  // An old slot that still points into the nursery has to be remembered.
  return target >= env.nurseryEnd || slot < env.nurseryEnd;
}
