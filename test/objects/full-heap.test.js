import { BlockingQueue, ConcurrentMap, LruCache } from "sgen-gc/objects";
import { describe, expect, test, vi } from "vitest";
import { expectError, open } from "./support.js";

const SMALL = { maxHeapSize: "2m", nurserySize: "256k" };

function untilFull(allocate) {
  expectError(() => {
    for (;;) allocate();
  }, "OUT_OF_MEMORY");
}

/** The large ones are for speed, and the small ones take the free slots of each size class. */
const EVERY_LENGTH = [5000, 200, 22, 18, 14, 12, 10, 8, 6, 4, 2, 1];

/** Leaves no room for an array of any of these lengths. Returns a function that frees them all. */
function fill(heap, lengths = EVERY_LENGTH) {
  const m = heap.mutator;
  const Filler = heap.defineArrayType({ name: "Filler", elementSize: 4, refs: [0] });
  const chain = m.run(() => m.createHandle(m.allocArray(Filler, 1)));
  const link = (length) => {
    const filler = m.allocArray(Filler, length);
    m.setRef(filler, 0, m.getRef(m.deref(chain), 0));
    m.setRef(m.deref(chain), 0, filler);
  };
  for (const length of lengths) m.run(() => untilFull(() => link(length)));
  return () => m.freeHandle(chain);
}

describe.each([{}, { compaction: "concurrent", major: "marksweep-conc" }])("a full heap, with %j", (mode) => {
  /** What is removed is still in `kept`, so that no removal makes room for the next. */
  function full(data, kept) {
    const { heap, store } = open({ ...SMALL, ...mode });
    store.set("all", { data, kept });
    return { heap, store, release: fill(heap), use: (fn) => store.use("all", (all) => fn(all.data)) };
  }

  test("lets items be read and removed", async () => {
    const item = { n: 1 };
    const { store, use, release } = full(
      {
        list: [item, item, item],
        map: new Map([[1, item]]),
        queue: new BlockingQueue({ items: [item, item] }),
      },
      item,
    );
    expect(use(({ list, map }) => [list.pop().n, list.shift().n, map.delete(1)])).toEqual([1, 1, true]);
    expect(use(({ queue }) => queue.take().n)).toBe(1);
    expect(await use(({ queue }) => queue.takeAsync())).toEqual(item);
    release();
    expect(store.get("all").data).toEqual({ list: [item], map: new Map(), queue: new BlockingQueue() });
  });

  test("lets maps and sets be cleared", () => {
    const entries = [1, 2, 3].map((n) => [n, n]);
    const { use, release } = full([new Map(entries), new Set([1, 2, 3]), new ConcurrentMap(entries)]);
    use((all) => {
      for (const each of all) {
        each.clear();
        expect([each.size, each.has(1), ...each]).toEqual([0, false]);
      }
      release();
      expect([...all[0].set(2, "again")]).toEqual([[2, "again"]]);
    });
  });
});

test("an async queue call that has no room to wait keeps no handle", async () => {
  const { heap, store } = open();
  store.set("queue", new BlockingQueue({ capacity: 1, items: [1] }));
  const { handles } = heap.stats();
  const { alloc } = heap.mutator;
  const failure = new Error("no room");
  vi.spyOn(heap.mutator, "alloc")
    .mockImplementationOnce(alloc)
    .mockImplementationOnce(() => {
      throw failure;
    });
  await expect(async () => store.use("queue", (queue) => queue.putAsync(2))).rejects.toBe(failure);
  expect(heap.stats().handles).toBe(handles);
});

test("an item whose callback fails is put back without free memory", async () => {
  const { heap, store } = open(SMALL);
  store.set("queue", new BlockingQueue({ items: ["first", "next"] }));
  let release;
  const use = () => {
    release = fill(heap);
    throw new Error("failed");
  };
  await expect(store.use("queue", (queue) => queue.takeAsync({ use }))).rejects.toThrow("failed");
  release();
  expect(store.get("queue").items).toEqual(["first", "next"]);
});

describe("a queue that is fed more than the heap holds", () => {
  function feed() {
    const { store } = open(SMALL);
    store.set("queue", new BlockingQueue({ items: [{ n: 0 }] }));
    const next = (queue, { n }) =>
      n < 500 ? store.scope(() => queue.put({ n: n + 1, bytes: new Uint8Array(20_000) })) : queue.close();
    return { store, next };
  }

  test("fills it in one scope, with an error that says so", () => {
    const { store, next } = feed();
    const loop = (queue) => {
      for (let item; (item = queue.take());) next(queue, item);
    };
    expectError(() => store.use("queue", loop), "OUT_OF_MEMORY", "keeps every object that it has viewed");
  });

  test.each(["consume", "consumeAsync"])("is emptied by %s", async (method) => {
    const { store, next } = feed();
    const handle = (item) => store.use("queue", (queue) => next(queue, item));
    expect(await store.use("queue", (queue) => queue[method](handle))).toBe(501);
  });
});

test("objects that are assigned and then dropped do not fill the heap in one scope", () => {
  const { store } = open(SMALL);
  store.set("all", { map: new Map(), cache: new LruCache({ maxEntries: 3 }) });
  store.use("all", (all) => {
    for (let n = 0; n < 1000; n++) {
      all.latest = { n, text: `${n}`.repeat(2000) };
      all.map.set(n % 3, [`${n}`.repeat(2000)]);
      all.cache.set(n, { text: `${n}`.repeat(2000) });
    }
    all.latest.n++;
  });
  expect(store.read("all", "latest", "n")).toBe(1000);
});
