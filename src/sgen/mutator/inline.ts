// The paths that V8 inlines into the program. They are closures over fixed-length views, each as short as it can be,
// because the inliner's budget counts bytecode. They check nothing that the thread's limits do not check for them.
// A stored value has `| 0` on it, without which V8 converts it by way of a float, and a slow path's result has
// `>>> 0`, without which V8 boxes the fast path's too.

import { BLOCK_SHIFT, CARD_SHIFT, GRANULE_SHIFT, SUMMARY_SHIFT } from "../../abi/geometry.js";
import { Header, Thread } from "../../abi/heap-records.js";
import { ALIGNMENT, HEADER_SIZE, IMMEDIATE_BITS, MAX_SMALL_SIZE } from "../../abi/object.js";
import type { HeapType, Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { MutatorCalls, RootSlot } from "../api/mutator.js";
import type { ThreadState } from "../roots/thread-state.js";

/** Enough for V8 to begin keeping feedback. */
const WARM_UP_CALLS = 40;

type InlineCall =
  "alloc" | "allocArray" | "getRef" | "setRef" | "push" | "pop" | "getRoot" | "setRoot" | "safepoint";

export interface Inline extends Pick<MutatorCalls, InlineCall> {
  /** The write barrier for a store of `value`. */
  barrier(ref: Ref, offset: number, value: Ref): void;
}

export interface SlowPaths {
  alloc(type: HeapType): Ref;
  allocArray(type: HeapType, length: number): Ref;
  poll(): void;
  /** These two throw. */
  pushFailed(): never;
  popFailed(): never;
}

export function inlinePaths(
  memory: LinearMemory,
  dirty: CardTable,
  owner: symbol,
  thread: ThreadState,
  slow: SlowPaths,
): Inline {
  /* eslint-disable no-var -- each use of a const in a closure costs bytecode, to check that it is initialised */
  var { i32, u32 } = memory;
  var { atomicLoad } = memory.kernels;
  var white = memory.ints("whiteBits");
  var blockMoves = memory.bytes("blockMoves");
  var { cards, summary } = dirty;
  var { nurseryStart, nurseryEnd } = memory.map;
  // Where nothing moves, a slot may be conservative, and so hold any address inside its target.
  var isExact = nurseryEnd > nurseryStart;
  var { alloc: allocSlowly, allocArray: allocArraySlowly, poll, pushFailed, popFailed } = slow;
  var stopAddress = memory.map.header.start + 4 * Header.stop;
  var watchOldStores = memory.map.header.start / 4 + Header.watchOldStores;
  // Word indices fit 31 bits, and a signed load needs no check that they do.
  var allocTop = thread.record + Thread.allocTop;
  var allocLimit = thread.record + Thread.allocLimit;
  var rootTop = thread.record + Thread.rootTop;
  var rootFloor = thread.record + Thread.rootFloor;
  var rootCeiling = thread.record + Thread.rootCeiling;

  /** A marked object stays marked until the next pause that whitens, so no collection needs to hear of a store of it. */
  var isSettled = (ref: number): boolean =>
    ((white[ref >>> CARD_SHIFT] & (1 << (ref >>> GRANULE_SHIFT))) | blockMoves[ref >>> BLOCK_SHIFT]) === 0;

  /**
   * For a slot of an old object. Cards are taken only in pauses, so it can come before the store, where neither a
   * stack overflow nor the thread's death can leave a store without it.
   */
  var remember = (slot: number, value: number): void => {
    if (value < nurseryStart) return;
    if (isExact && ((value & IMMEDIATE_BITS) !== 0 || (value >= nurseryEnd && isSettled(value)))) return;
    cards[slot >>> CARD_SHIFT] = 1;
    summary[slot >>> SUMMARY_SHIFT] = 1;
  };

  const paths: Inline = {
    alloc: (type) => {
      if ((type as VTable)?.owner === owner) {
        const start = u32[allocTop];
        const end = start + type.inlineSize;
        if (end <= u32[allocLimit]) {
          u32[allocTop] = end;
          u32[start >>> 2] = type.address;
          return (start + HEADER_SIZE) as Ref;
        }
      }
      return (allocSlowly(type) >>> 0) as Ref;
    },
    allocArray: (type, length) => {
      if ((type as VTable)?.owner === owner && typeof length === "number" && length >>> 0 === length) {
        const size = (type as VTable).inlineArraySize + length * type.elementSize;
        const start = u32[allocTop];
        const end = start + ((size + ALIGNMENT - 1) & -ALIGNMENT);
        if (size <= MAX_SMALL_SIZE && end <= u32[allocLimit]) {
          u32[allocTop] = end;
          u32[start >>> 2] = type.address;
          u32[(start >>> 2) + 1] = length | 0;
          return (start + HEADER_SIZE) as Ref;
        }
      }
      return (allocArraySlowly(type, length) >>> 0) as Ref;
    },
    getRef: (ref, offset) => u32[(ref + offset) >>> 2] as Ref,
    setRef: (ref, offset, value) => {
      if (ref >= nurseryEnd && (value < nurseryEnd || i32[watchOldStores] !== 0))
        remember(ref + offset, value);
      u32[(ref + offset) >>> 2] = value | 0;
    },
    barrier: (ref, offset, value) => {
      if (ref >= nurseryEnd && (value < nurseryEnd || i32[watchOldStores] !== 0))
        remember(ref + offset, value);
    },
    push: (ref) => {
      const slot = i32[rootTop];
      if (slot >= i32[rootCeiling]) pushFailed();
      u32[slot] = ref | 0;
      i32[rootTop] = slot + 1;
      return slot as RootSlot;
    },
    pop: () => {
      const slot = i32[rootTop] - 1;
      if (slot < i32[rootFloor]) popFailed();
      i32[rootTop] = slot;
      return u32[slot] as Ref;
    },
    getRoot: (slot) => u32[slot] as Ref,
    setRoot: (slot, ref) => {
      u32[slot] = ref | 0;
    },
    // An engine may hoist a plain load out of a loop. Wasm's atomic load is as cheap, and several times cheaper than JS's.
    safepoint: () => {
      if (atomicLoad(stopAddress) !== 0) poll();
    },
  };

  // V8 deoptimises a function when a branch that it inlined first runs, and the barrier's would do so just after the
  // program had been compiled. So it is run here, on a word of this thread's root stack, which is still empty.
  const [old, scratch] = [nurseryEnd as Ref, 4 * thread.rootBase];
  for (let i = 0; i < WARM_UP_CALLS; i++)
    paths.setRef(old, scratch - old, (i & 1 ? nurseryStart : old) as Ref);
  cards[scratch >>> CARD_SHIFT] = 0;
  return paths;
}
