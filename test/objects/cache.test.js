import { inspect } from "node:util";
import fc from "fast-check";
import { LruCache } from "sgen-gc/objects";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { check, expectError, liveBytes, MODES, open, workerPool } from "./support.js";

const inPool = workerPool();

function shared(options, heapOptions = MODES.checked) {
  const { heap, store } = open(heapOptions);
  store.set("cache", new LruCache(options));
  return { heap, store, use: (fn) => store.use("cache", fn) };
}

function local(options) {
  const cache = new LruCache(options);
  return { use: (fn) => fn(cache) };
}

const keysOf = (cache) => [...cache].map(([key]) => key).sort();

describe.each([
  ["in a store", shared],
  ["on its own", local],
])("a cache %s", (_, make) => {
  test("evicts what has not been used, and counts", () => {
    make({ maxEntries: 3 }).use((cache) => {
      cache.set("a", 1).set("b", 2).set("c", 3);
      expect([cache.get("a"), cache.get("z"), cache.get({}), cache.has("b")]).toEqual([
        1,
        undefined,
        undefined,
        true,
      ]);
      expect(keysOf(cache.set("d", 4))).toEqual(["a", "c", "d"]);
      expect(keysOf(cache.set("c", 5).set("e", 6).set("f", 7))).toEqual(["c", "e", "f"]);
      expect([cache.update("c", (n) => n + 1), cache.getOrCreate("c", () => 0)]).toEqual([6, 6]);
      expect([cache.delete("e"), cache.delete("e"), cache.getOrCreate("g", (key) => key)]).toEqual([
        true,
        false,
        "g",
      ]);
      const { size, hits, misses, evictions } = cache;
      expect({ size, hits, misses, evictions }).toEqual({ size: 3, hits: 2, misses: 3, evictions: 3 });
      cache.clear();
      expect([cache.size, cache.hits, inspect(cache.set(1, [2]))]).toEqual([
        0,
        2,
        "LruCache(1) { 1 => [ 2 ] }",
      ]);
    });
  });

  test("evicts in the order of insertion while nothing is read", () => {
    make({ maxEntries: 5, ttlMs: 1e9 }).use((cache) => {
      for (let i = 10; i < 60; i++) {
        cache.set(i, i);
        if (i >= 14) expect(keysOf(cache)).toEqual([i - 4, i - 3, i - 2, i - 1, i]);
      }
    });
  });

  test("forgets an entry when its time is up", () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    make({ maxEntries: 5, ttlMs: 100 }).use((cache) => {
      cache.set("renewed", 1).set("old", 2);
      vi.advanceTimersByTime(60);
      expect(cache.set("renewed", 3).get("old")).toBe(2);
      vi.advanceTimersByTime(60);
      expect([cache.get("old"), cache.has("old"), [...cache], cache.size]).toEqual([
        undefined,
        false,
        [["renewed", 3]],
        1,
      ]);
      vi.advanceTimersByTime(60);
      expect([cache.update("renewed", (n = 0) => n + 1), cache.evictions]).toEqual([1, 0]);
    });
  });
});

test.each(Object.entries(MODES))(
  "a cache gives the latest value or none, within its bounds (%s)",
  (_, options) => {
    const { use } = shared({ maxEntries: 40, maxBytes: 8000, ttlMs: 1e9 }, options);
    const step = fc.tuple(fc.constantFrom("set", "set", "get", "delete"), fc.nat(70), fc.nat(400));
    const property = fc.property(fc.array(fc.noBias(step), { maxLength: 300, size: "max" }), (steps) =>
      use((cache) => {
        const latest = new Map();
        cache.clear();
        for (const [method, key, length] of steps) {
          const result = cache[method](key, "x".repeat(length));
          if (method === "get") expect([undefined, latest.get(key)]).toContain(result);
          else latest[method](key, "x".repeat(length));
          if (method !== "get") expect(cache.has(key)).toBe(method === "set");
        }
        const entries = [...cache];
        expect(entries).toEqual(entries.map(([key]) => [key, latest.get(key)]));
        expect(entries.length).toBe(cache.size);
        expect(entries.length).toBeLessThanOrEqual(40);
        expect(entries.reduce((sum, [, text]) => sum + text.length, 0)).toBeLessThanOrEqual(8000);
      }),
    );
    check(property, 5);
  },
);

test("maxBytes bounds the memory that values take, and a value that is too large replaces nothing but its own key", () => {
  const { heap, use } = shared({ maxEntries: 1000, maxBytes: 500_000 }, {});
  const before = liveBytes(heap);
  for (let i = 0; i < 600; i++) use((cache) => cache.set(i, { parts: [new Uint8Array(1900)] }));
  expect(liveBytes(heap) - before).toBeGreaterThan(400_000);
  // The heap rounds each object up to a size class.
  expect(liveBytes(heap) - before).toBeLessThan(750_000);
  use((cache) => {
    const { size } = cache;
    cache.set(599, new Uint8Array(600_000));
    expect([cache.has(599), cache.size]).toEqual([false, size - 1]);
  });
});

test("a cache is stored and copied with its entries, limits and counts, and store.read counts as a use", () => {
  const { store } = open(MODES["collecting at every allocation"]);
  const cache = new LruCache({ maxEntries: 2 }).set("a", { n: 1 }).set("b", { n: 2 });
  cache.get("none");
  store.set("cache", cache);
  expect([store.read("cache", "a", "n"), store.read("cache", "none")]).toEqual([1, undefined]);
  store.use("cache", (view) => view.set("c", 3));
  const copy = store.get("cache");
  expect([keysOf(copy), copy.hits, copy.misses, copy.set("d", 4).size]).toEqual([["a", "c"], 1, 2, 2]);
  expectError(
    () => store.freeze("frozen", { cache }),
    "BAD_VALUE",
    "LruCache in frozen data, at frozen.cache",
  );
});

test("workers that share a cache lose no update and no count", async () => {
  const { heap, store } = open({ nurserySize: "256k", debug: { poison: true } });
  const rounds = 1500;
  store.set("shared", {
    waitingFor: 2,
    small: new LruCache({ maxEntries: 20 }),
    large: new LruCache({ maxEntries: 100 }),
  });
  expect(await Promise.all([0, 1].map(() => inPool(heap, "useCaches", rounds)))).toEqual([0, 0]);
  const { small, large } = store.get("shared");
  expect([small.size, small.hits + small.misses, large.get("count")]).toEqual([20, 2 * rounds, 2 * rounds]);
});

test("limits that make no sense are refused", () => {
  expectError(() => new LruCache(), "BAD_ARGUMENT", "options such as { maxEntries");
  expectError(() => new LruCache({}), "BAD_ARGUMENT", "maxEntries");
  expectError(() => new LruCache({ max: 10 }), "BAD_ARGUMENT", 'not "max"');
  expectError(() => new LruCache({ maxEntries: 1, maxBytes: "1m" }), "BAD_ARGUMENT", "maxBytes");
  expectError(() => new LruCache({ maxEntries: 1, ttlMs: 0 }), "BAD_ARGUMENT", "ttlMs");
});
