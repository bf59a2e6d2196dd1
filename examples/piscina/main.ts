// npm run build:programs && node build/examples/piscina/main.js
//
// A piscina pool whose workers share one cache: what one of them computes, all of them find. Some tasks are aborted,
// which terminates their workers in the middle of whatever they are writing.

import { setTimeout as sleep } from "node:timers/promises";
import { Piscina } from "piscina";
import { createHeap } from "sgen-gc";
import { LruCache, openStore } from "sgen-gc/objects";
import type { Answer, Schema } from "./worker.js";

const THREADS = 3;
const LIMITS = [100_000, 200_000, 300_000, 400_000, 500_000];
const REQUESTS = 60;
const ABORTS = 4;

const heap = createHeap();
const store = openStore<Schema>(heap);
store.set("cache", new LruCache({ maxEntries: 20, maxBytes: 16_000_000 }));

const pool = new Piscina<number, Answer>({
  filename: new URL("worker.js", import.meta.url).href,
  minThreads: THREADS,
  maxThreads: THREADS,
  workerData: heap.share(),
});

/** Starts a task that never ends, and aborts it once it is at work. */
async function abortOne(): Promise<void> {
  const evictions = (): number => store.use("cache", (cache) => cache.evictions);
  const controller = new AbortController();
  const task = pool.run(0, { name: "precompute", signal: controller.signal });
  for (const before = evictions(); evictions() < before + 100;) await sleep(5);
  controller.abort();
  await task.catch((error: Error) => {
    if (error.name !== "AbortError") throw error;
  });
}

for (let i = 0; i < ABORTS; i++) await abortOne();
const answers = await Promise.all(
  Array.from({ length: REQUESTS }, (_, i) => pool.run(LIMITS[i % LIMITS.length])),
);
await pool.destroy();

for (const limit of LIMITS)
  console.log(`${store.read("cache", limit, "primes", "length")} primes below ${limit}`);
const hits = answers.filter(({ hit }) => hit);
const borrowed = hits.filter(({ thread, computedBy }) => thread !== computedBy);
console.log(
  `${REQUESTS} requests after ${ABORTS} aborts: ${hits.length} found in the cache, ` +
    `${borrowed.length} of them put there by another worker`,
);
heap.close();
