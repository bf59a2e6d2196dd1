import { BlockingQueue } from "sgen-gc/objects";
import { expect, test, vi } from "vitest";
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
