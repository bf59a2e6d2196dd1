import { BlockingQueue, ConcurrentMap } from "sgen-gc/objects";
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
  store.set("queue", new BlockingQueue());
  const { handles } = heap.stats();
  const { alloc } = heap.mutator;
  const failure = new Error("no room");
  vi.spyOn(heap.mutator, "alloc")
    .mockImplementationOnce(alloc)
    .mockImplementationOnce(() => {
      throw failure;
    });
  await expect(async () => store.use("queue", (queue) => queue.takeAsync())).rejects.toBe(failure);
  expect(heap.stats().handles).toBe(handles);
});

test.each([2, Infinity])("a takeAsync that fails keeps its item's place (capacity %d)", async (capacity) => {
  const { heap, store } = open(SMALL);
  const item = Array.from({ length: 20_000 }, () => []);
  store.set("queue", new BlockingQueue({ capacity, items: [item, "next"] }));
  const release = fill(heap, [5000]);
  let added = 0;
  const taken = store.use("queue", (queue) => {
    const { unlock } = heap.mutator;
    const put = () => queue.put(added, { timeoutMs: 0 }) && ++added;
    // A producer gets the lock as soon as it is free, and uses up all the room.
    vi.spyOn(heap.mutator, "unlock").mockImplementationOnce((...args) => {
      unlock(...args);
      heap.mutator.unlock = unlock;
      if (capacity === Infinity) untilFull(put);
      else put();
    });
    return queue.takeAsync();
  });
  await expect(taken).rejects.toMatchObject({ code: "OUT_OF_MEMORY" });
  release();
  const [size, first] = store.use("queue", (queue) => [queue.size, queue.take().length]);
  expect({ size, first }).toEqual({ size: Math.min(capacity, 2 + added), first: item.length });
});
