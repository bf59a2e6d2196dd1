// What a full log adds to a thread's accessors. They are chosen when it attaches, so other heaps pay nothing.

import { HEADER_SIZE, SLOT_SIZE } from "../../client/layout.js";
import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import { requireHeadroom, Room } from "../../platform/headroom.js";
import { Ev } from "../../protocol/events.js";
import type { LogWriter } from "../../protocol/log-writer.js";
import type { Accessors } from "../api/mutator.js";
import type { Core } from "../core.js";
import { Flag } from "../counters.js";
import { ROOT_TOP, TLAB_TOP, type ThreadState } from "../roots/thread-state.js";
import type { Inline, SlowPaths } from "./inline.js";
import { ALLOC_LIMIT, type Session } from "./session.js";

// Logging goes deeper into the JS stack than the change that it records. If it overflows, the change is undone
// without another call, so that the heap and its log agree.

/** Allocation and the root stack. */
export function loggedPaths(
  inner: Inline,
  core: Core,
  log: LogWriter,
  session: Session,
  thread: ThreadState,
  slow: SlowPaths,
): Inline {
  const { u32 } = core.memory;
  const { owner } = core.types;
  const { limits } = session;
  const { push, pop, setRoot } = inner;
  const bufferTop = thread.record + TLAB_TOP;
  const rootTop = thread.record + ROOT_TOP;
  return {
    ...inner,
    alloc: (given) => {
      const type = given as VTable;
      // The slow path logs for itself, so the inline one is used only where it is sure to serve.
      if (type?.owner !== owner || u32[bufferTop] + type.inlineSize > limits[ALLOC_LIMIT])
        return slow.alloc(type);
      const ref = inner.alloc(type);
      log.allocNursery(ref, type.inlineSize, type.id);
      return ref;
    },
    allocArray: slow.allocArray,
    push: (ref) => {
      const slot = push(ref);
      try {
        log.rootPush(ref >>> 0);
      } catch (overflow) {
        u32[rootTop]--;
        throw overflow;
      }
      return slot;
    },
    pop: () => {
      const ref = pop();
      try {
        log.rootPop(1);
      } catch (overflow) {
        u32[rootTop]++;
        throw overflow;
      }
      return ref;
    },
    setRoot: (slot, ref) => {
      const previous = u32[slot];
      setRoot(slot, ref);
      try {
        core.events.emit(Ev.rootSet, slot - thread.rootBase, ref >>> 0);
      } catch (overflow) {
        u32[slot] = previous;
        throw overflow;
      }
    },
  };
}

/** Stores of references. In a shared heap each is an exchange, so that replay can apply racing ones in any order. */
export function loggedAccessors(
  inner: Accessors,
  core: Core,
  log: LogWriter,
  thread: ThreadState,
): Accessors {
  const { events, cards, flags, objects } = core;
  const { nurseryEnd } = core.map;
  const { u32 } = core.memory;
  const { setRef } = inner;

  const logBarrier = (ref: Ref, offset: number): void => {
    if (ref >= nurseryEnd && cards.isDirty(ref + offset)) events.emit(Ev.barrier, ref + offset, SLOT_SIZE);
  };
  const logExchange = (ref: Ref, offset: number, value: Ref, previous: Ref): void => {
    if (flags[Flag.SHARED] === 0) log.store(ref, offset, value >>> 0);
    else events.emit(Ev.exchange, ref, offset, value >>> 0, previous >>> 0);
    logBarrier(ref, offset);
  };
  /** Another thread may see an atomic store, so it cannot be undone. */
  const beginStore = (ref: Ref, offset: number): void => {
    requireHeadroom(Room.CALL);
    thread.noteUnloggedStore(ref, offset);
  };
  const exchangeRef: Accessors["exchangeRef"] = (ref, offset, value) => {
    beginStore(ref, offset);
    const previous = inner.exchangeRef(ref, offset, value);
    logExchange(ref, offset, value, previous);
    thread.noteUnloggedStore(0, 0);
    return previous;
  };

  return {
    ...inner,
    setRef: (ref, offset, value) => {
      if (flags[Flag.SHARED] !== 0) return void exchangeRef(ref, offset, value);
      const previous = u32[(ref + offset) >>> 2];
      try {
        setRef(ref, offset, value);
        if (ref >= nurseryEnd) logBarrier(ref, offset);
        log.store(ref, offset, value >>> 0);
      } catch (overflow) {
        u32[(ref + offset) >>> 2] = previous;
        throw overflow;
      }
    },
    storeRef: (ref, offset, value) => void exchangeRef(ref, offset, value),
    exchangeRef,
    compareExchangeRef: (ref, offset, expected, value) => {
      beginStore(ref, offset);
      const previous = inner.compareExchangeRef(ref, offset, expected, value);
      if (previous === expected) logExchange(ref, offset, value, previous);
      thread.noteUnloggedStore(0, 0);
      return previous;
    },
    writeBarrier: (ref, offset) => {
      inner.writeBarrier(ref, offset);
      log.store(ref, offset, inner.getRef(ref, offset));
      logBarrier(ref, offset);
    },
    rememberObject: (ref) => {
      inner.rememberObject(ref);
      if (ref >= nurseryEnd) events.emit(Ev.barrier, ref - HEADER_SIZE, objects.sizeOf(ref));
    },
  };
}
