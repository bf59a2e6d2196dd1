/* global block, raise, READY, GO */
import { expect, onTestFinished, test, vi } from "vitest";
import { newWorker, sharedHeap } from "./fixture.js";
import { VALUE } from "./jobs.js";
import { until } from "./pool.js";

/** Starts `fn` on a worker, and terminates that once `fn` has raised READY. */
async function killDuring({ start, signals }, fn) {
  const worker = newWorker();
  start(worker, fn);
  await until(() => Atomics.load(signals, READY) > 0);
  await worker.terminate();
}

test("the repair after a thread's death honours conservative roots that an earlier request skipped", async () => {
  const shared = sharedHeap();
  const { heap, m, Cell } = shared;
  heap.collect({ skipConservativeRoots: true });
  await killDuring(shared, (heap, m, Cell, signals) =>
    m.run(() => {
      raise(signals, READY);
      block(signals, GO);
    }),
  );
  m.run(() => {
    const pinned = m.alloc(Cell);
    m.setI32(pinned, VALUE, 42);
    m.setWord(m.pushFrame(1), 0, pinned);
    heap.verify();
    expect(heap.stats().triggers["thread-died"]).toBe(1);
    expect(m.getI32(pinned, VALUE)).toBe(42);
  });
});

test("collection resumes when a worker is killed while it has it suspended", async () => {
  const shared = sharedHeap({ maxHeapSize: "256m" });
  const { heap, m, Cell } = shared;
  await killDuring(shared, (heap, m, Cell, signals) =>
    heap.suspendCollection(() => {
      raise(signals, READY);
      block(signals, GO);
    }),
  );
  m.run(() => {
    for (let i = 0; i < 1_000_000; i++) m.alloc(Cell);
  });
  expect(heap.stats().collections.minor).toBeGreaterThan(0);
  expect(heap.stats().committedBytes).toBeLessThan(12 * 2 ** 20);
});

test("a heap that is shared and closed in one turn starts no wait, which would keep its memory", async () => {
  const waitAsync = vi.spyOn(Atomics, "waitAsync");
  onTestFinished(() => waitAsync.mockRestore());
  const { heap } = sharedHeap();
  const { buffer } = heap.memory.u32;
  heap.close();
  await Promise.resolve();
  expect(waitAsync.mock.calls.filter(([words]) => words.buffer === buffer)).toHaveLength(0);
});
