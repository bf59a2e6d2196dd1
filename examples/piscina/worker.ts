import { workerData } from "piscina";
import { attachHeap } from "sgen-gc";
import { openStore, type ConcurrentMap } from "sgen-gc/objects";

export type Cache = ConcurrentMap<number, { primes: Uint32Array; computedBy: number }>;

export interface Answer {
  readonly largestPrime: number | undefined;
  readonly hit: boolean;
  readonly thread: number;
  readonly computedBy: number;
}

// Between tasks the worker is outside the heap, so an idle pool never delays a collection.
const heap = attachHeap(workerData);
const store = openStore(heap);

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
  const hit = store.use("cache", (cache: Cache) => cache.has(limit));
  // Slow work is done outside a scope, where it holds up no collection.
  const computed = hit ? undefined : primesBelow(limit);
  return store.use("cache", (cache: Cache) => {
    const { primes, computedBy } = cache.getOrCreate(limit, () => ({
      primes: computed ?? primesBelow(limit),
      computedBy: thread,
    }));
    return { largestPrime: primes.at(-1), hit, thread, computedBy };
  });
}
