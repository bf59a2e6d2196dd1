import { workerData } from "piscina";
import { attachHeap } from "sgen-gc";
import { openStore, type LruCache } from "sgen-gc/objects";

export interface Schema {
  cache: LruCache<number, { primes: Uint32Array; computedBy: number }>;
}

export interface Answer {
  readonly largestPrime: number | undefined;
  readonly hit: boolean;
  readonly thread: number;
  readonly computedBy: number;
}

const heap = attachHeap(workerData);
const store = openStore<Schema>(heap);

function primesBelow(limit: number): Uint32Array {
  const composite = new Uint8Array(limit);
  const primes: number[] = [];
  for (let n = 2; n < limit; n++) {
    if (composite[n]) continue;
    primes.push(n);
    for (let multiple = n * n; multiple < limit; multiple += n) composite[multiple] = 1;
  }
  return Uint32Array.from(primes);
}

export default function largestPrimeBelow(limit: number): Answer {
  const thread = heap.threadId;
  return store.use("cache", (cache) => {
    let hit = true;
    // Slow work in a scope delays no other thread.
    const { primes, computedBy } = cache.getOrCreate(limit, () => {
      hit = false;
      return { primes: primesBelow(limit), computedBy: thread };
    });
    return { largestPrime: primes.at(-1), hit, thread, computedBy };
  });
}

/** Writes to the cache until it is aborted, for which piscina terminates the worker. */
export function precompute(): never {
  for (let limit = 2; ; limit = (limit % 100) + 2) largestPrimeBelow(limit);
}
