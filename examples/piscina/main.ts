// npm run build:programs && node build/examples/piscina/main.js
//
// A piscina pool whose workers share one cache: what one of them computes, all of them find.

import { Piscina } from "piscina";
import { createHeap } from "sgen-gc";
import { ConcurrentMap, openStore } from "sgen-gc/objects";
import type { Answer, Cache } from "./worker.js";

const THREADS = 3;
const LIMITS = [100_000, 200_000, 300_000, 400_000, 500_000];
const REQUESTS = 60;

const heap = createHeap();
const store = openStore(heap);
store.set("cache", new ConcurrentMap());

const pool = new Piscina<number, Answer>({
  filename: new URL("worker.js", import.meta.url).href,
  minThreads: THREADS,
  maxThreads: THREADS,
  workerData: heap.share(),
});
const answers = await Promise.all(
  Array.from({ length: REQUESTS }, (_, i) => pool.run(LIMITS[i % LIMITS.length])),
);
await pool.close();

store.use("cache", (cache: Cache) => {
  for (const limit of LIMITS) console.log(`${cache.get(limit)?.primes.length} primes below ${limit}`);
});
const hits = answers.filter(({ hit }) => hit);
const borrowed = hits.filter(({ thread, computedBy }) => thread !== computedBy);
console.log(
  `${REQUESTS} requests: ${hits.length} found in the cache, ${borrowed.length} of them put there by another worker`,
);
heap.close();
