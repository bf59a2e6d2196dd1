// The paths that V8 inlines into the program. They are closures over fixed-length views, each as short as it can be,
// because the inliner's budget counts bytecode. They check nothing that the session's limits do not check for them.
// A stored value has `| 0` on it, without which V8 converts it by way of a float, and a slow path's result has
// `>>> 0`, without which V8 boxes the fast path's too.

import type { HeapType, Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import { ALIGNMENT, HEADER_SIZE, IMMEDIATE_BITS, MAX_SMALL_SIZE } from "../../client/layout.js";
import { CARD_SHIFT, SUMMARY_SHIFT } from "../../memory/geometry.js";
import { STOPPER } from "../../threads/watchdog.js";
import type { Mutator, RootSlot } from "../api/mutator.js";
import type { Core } from "../core.js";
import { Flag } from "../counters.js";
import { ROOT_TOP, TLAB_TOP, type ThreadState } from "../roots/thread-state.js";
import { ALLOC_LIMIT, ROOT_CEILING, ROOT_FLOOR, type Session } from "./session.js";

type InlineCall =
  "alloc" | "allocArray" | "getRef" | "setRef" | "push" | "pop" | "getRoot" | "setRoot" | "safepoint";

export interface Inline extends Pick<Mutator, InlineCall> {
  /** The write barrier for a store of `value`. */
  barrier(ref: Ref, offset: number, value: Ref): void;
}

export interface SlowPaths {
  alloc(type: HeapType): Ref;
  allocArray(type: HeapType, length: number): Ref;
  /** These two throw. */
  pushFailed(): never;
  popFailed(): never;
}

export function inlinePaths(core: Core, session: Session, thread: ThreadState, slow: SlowPaths): Inline {
  /* eslint-disable no-var -- each use of a const in a closure costs bytecode, to check that it is initialised */
  var { WATCH_OLD_STORES } = Flag;
  var { flags } = core;
  var { i32, u32 } = core.memory;
  var { cards, summary } = core.cards;
  var { nurseryStart, nurseryEnd } = core.map;
  var { owner } = core.types;
  var { limits } = session;
  var { alloc: allocSlowly, allocArray: allocArraySlowly, pushFailed, popFailed } = slow;
  // Word indices fit 31 bits, and a signed load needs no check that they do.
  var rootLimits = new Int32Array(limits.buffer);
  var control = core.watchdog.words;
  var bufferTop = thread.record + TLAB_TOP;
  var rootTop = thread.record + ROOT_TOP;

  /**
   * For a slot of an old object. Cards are taken only in pauses, so it can come before the store, where neither a
   * stack overflow nor the thread's death can leave a store without it.
   */
  var remember = (slot: number, value: number): void => {
    if (value >= nurseryEnd ? flags[WATCH_OLD_STORES] === 0 : value < nurseryStart) return;
    if ((value & IMMEDIATE_BITS) !== 0) return;
    cards[slot >>> CARD_SHIFT] = 1;
    summary[slot >>> SUMMARY_SHIFT] = 1;
  };

  return {
    alloc: (type) => {
      if ((type as VTable)?.owner === owner) {
        const start = u32[bufferTop];
        const end = start + (type as VTable).inlineSize;
        if (end <= limits[ALLOC_LIMIT]) {
          u32[bufferTop] = end;
          u32[start >>> 2] = (type as VTable).address;
          return (start + HEADER_SIZE) as Ref;
        }
      }
      return (allocSlowly(type) >>> 0) as Ref;
    },

    allocArray: (type, length) => {
      if ((type as VTable)?.owner === owner && typeof length === "number" && length >>> 0 === length) {
        const size = (type as VTable).inlineArraySize + length * type.elementSize;
        const start = u32[bufferTop];
        const end = start + ((size + ALIGNMENT - 1) & -ALIGNMENT);
        if (size <= MAX_SMALL_SIZE && end <= limits[ALLOC_LIMIT]) {
          u32[bufferTop] = end;
          u32[start >>> 2] = (type as VTable).address;
          u32[(start >>> 2) + 1] = length | 0;
          return (start + HEADER_SIZE) as Ref;
        }
      }
      return (allocArraySlowly(type, length) >>> 0) as Ref;
    },

    getRef: (ref, offset) => u32[(ref + offset) >>> 2] as Ref,

    setRef: (ref, offset, value) => {
      if (ref >= nurseryEnd) remember(ref + offset, value);
      u32[(ref + offset) >>> 2] = value | 0;
    },

    barrier: (ref, offset, value) => {
      if (ref >= nurseryEnd) remember(ref + offset, value);
    },

    push: (ref) => {
      const slot = i32[rootTop];
      if (slot >= rootLimits[ROOT_CEILING]) pushFailed();
      u32[slot] = ref | 0;
      i32[rootTop] = slot + 1;
      return slot as RootSlot;
    },

    pop: () => {
      const slot = i32[rootTop] - 1;
      if (slot < rootLimits[ROOT_FLOOR]) popFailed();
      i32[rootTop] = slot;
      return u32[slot] as Ref;
    },

    getRoot: (slot) => u32[slot] as Ref,

    setRoot: (slot, ref) => {
      u32[slot] = ref | 0;
    },

    // A plain load is enough: the thread that is stopping the world waits until this sees it.
    safepoint: () => {
      if (control[STOPPER] !== 0) session.poll();
    },
  };
}
