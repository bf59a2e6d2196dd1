// Lets the sgen-gc command attach to a running process.
//
// A process that nobody attaches to makes no file, socket or thread. Each of its threads only looks now and then for
// sessions in a folder that the command makes: from a timer while the thread is idle, and from the allocator while it
// is busy. Everything here is synchronous, because a busy thread never returns to its event loop.

import { nodeProcess } from "../platform/node.js";
import type { Heap } from "../sgen/api/heap.js";
import { Offer } from "./offer.js";
import { listSessions, type Session } from "./rendezvous.js";

const IDLE_INTERVAL_MS = 250;
const ATTACHED_INTERVAL_MS = 50;
/** A tool's next session usually follows its last at once, so the looks stay frequent for this many turns. */
const LINGERING_TURNS = 20;
/** A WeakRef keeps its target until the event loop turns, so this bounds what a loop that drops heaps can retain. */
const MAX_WATCHED = 64;

/** Node's own, taken at load, because test frameworks replace the global with fake timers or with a DOM's. */
const startTimer = nodeProcess?.getBuiltinModule("node:timers").setTimeout;
const watched = new Set<WeakRef<Offer>>();
let isTimerSet = false;
let fastTurns = 0;

/** The caller must keep the result for as long as the heap, which is otherwise held only weakly. */
export function offerHeap(heap: Heap): { poll(): void; close(): void } {
  if (!nodeProcess) return { poll() {}, close() {} };
  const offer = new Offer(heap);
  const reference = new WeakRef(offer);
  const watch = (): void => {
    if (watched.size < MAX_WATCHED) watched.add(reference);
    setTimer();
  };
  let lookedAt = -Infinity;
  watch();
  return {
    poll() {
      // A look takes a few hundred microseconds with cold caches, so the allocator takes no more of them than the timer.
      if (fastTurns === 0 && performance.now() - lookedAt < IDLE_INTERVAL_MS) return;
      lookedAt = performance.now();
      watch();
      offer.serve(look());
    },
    close() {
      watched.delete(reference);
      offer.close();
    },
  };
}

function setTimer(): void {
  if (isTimerSet || watched.size === 0) return;
  startTimer?.(serveAll, fastTurns > 0 ? ATTACHED_INTERVAL_MS : IDLE_INTERVAL_MS).unref();
  isTimerSet = true;
}

function look(): Session[] {
  const sessions = listSessions();
  fastTurns = sessions.length > 0 ? LINGERING_TURNS : Math.max(fastTurns - 1, 0);
  return sessions;
}

function serveAll(): void {
  const sessions = look();
  for (const reference of watched) {
    const offer = reference.deref();
    if (offer) offer.serve(sessions);
    else watched.delete(reference);
  }
  isTimerSet = false;
  setTimer();
}
