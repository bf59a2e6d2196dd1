import { Signals } from "../abi/heap-records.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { sleepAsync } from "../platform/threads.js";
import { Registry } from "./registry.js";

/** A newcomer rings the doorbell, but its Web Lock may be granted only after that. */
const RETRY_MS = 50;
/** A newcomer may also die before it rings. */
const IDLE_MS = 1000;

/**
 * The life of a watcher. A browser tells of a worker's death only through an event loop, and every thread of the heap
 * may be blocked, waiting for that very worker. So one more worker does nothing but pass the news on. It has no slot.
 */
export async function watchForDeaths(memory: LinearMemory): Promise<never> {
  const registry = new Registry(memory, undefined);
  const signals = memory.ints("signals");
  for (;;) {
    const seen = Atomics.load(signals, Signals.doorbell);
    const isWatchingAll = await registry.watchOthers();
    await sleepAsync(signals, Signals.doorbell, seen, isWatchingAll ? IDLE_MS : RETRY_MS);
  }
}
