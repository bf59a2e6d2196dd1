// A worker can be terminated whenever its own code is outside `run`, so its event loop must not put the heap at risk.

/* global block, raise, READY, GO, NEXT */
import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { createHeap } from "../../dist/sgen/heap.js";
import { Lock } from "../../dist/threads/lock.js";
import { newWorker, sharedHeap } from "./fixture.js";
import { until } from "./pool.js";

const SLICED = { workers: 0, concurrentThreshold: 0 };

test("an idle worker starts no pause for a cycle that came of its allocations", async () => {
  const { heap, runAndStay } = sharedHeap(SLICED);
  await runAndStay(newWorker(), (heap, m, Cell) =>
    m.run(() => {
      const list = m.push(0);
      while (!heap.isCycleRunning()) {
        const cell = m.alloc(Cell);
        m.setRef(cell, NEXT, m.getRoot(list));
        m.setRoot(list, cell);
      }
    }),
  );
  const { count } = heap.stats().pauses;
  await delay(100);
  expect([heap.isCycleRunning(), heap.stats().pauses.count]).toEqual([true, count]);
  expect(heap.waitFor("cycle")).toBe(true);
});

test("an idle worker finishes a cycle that it asked for", async () => {
  const { heap, runAndStay } = sharedHeap(SLICED);
  const outcome = await runAndStay(newWorker(), (heap) => heap.collect({ concurrent: true }).outcome);
  await until(() => !heap.isCycleRunning());
  expect([outcome, heap.stats().collections.major]).toEqual(["started-concurrent", 1]);
});

test("a cycle counts as running until its major has been counted", () => {
  const { heap } = sharedHeap(SLICED);
  const seen = [];
  heap.probes.on("gc-sweep-end", () => seen.push([heap.isCycleRunning(), heap.stats().collections.major]));
  heap.collect({ concurrent: true });
  heap.waitFor("cycle");
  expect([...seen, [heap.isCycleRunning(), heap.stats().collections.major]]).toEqual([
    [true, 0],
    [false, 1],
  ]);
});

test("taking a finalizer from its queue takes no lock", () => {
  const heap = createHeap();
  onTestFinished(() => {
    vi.restoreAllMocks();
    heap.close();
  });
  const Mortal = heap.defineType({ name: "Mortal", size: 4, finalize() {} });
  heap.mutator.run(() => heap.mutator.alloc(Mortal));
  heap.collect();
  const tryAcquire = vi.spyOn(Lock.prototype, "tryAcquire");
  expect([heap.runFinalizers(), tryAcquire.mock.calls.length]).toEqual([1, 0]);
});

test("threads that race for finalizers run each once, and the critical ones last", async () => {
  const [ordinary, critical, rounds] = [2000, 20, 10];
  const { heap, m, signals, run } = sharedHeap();
  const counts = new Int32Array(new SharedArrayBuffer(12));
  const runFinalizers = (heap, m, Cell, signals, { counts, ordinary, rounds }) => {
    heap.defineType({ name: "Ordinary", size: 4, finalize: () => Atomics.add(counts, 0, 1) });
    const finalize = () => Atomics.add(counts, Atomics.load(counts, 0) % ordinary === 0 ? 1 : 2, 1);
    heap.defineType({ name: "Critical", size: 4, critical: true, finalize });
    for (let round = 1; round <= rounds; round++) {
      raise(signals, READY);
      block(signals, GO, round);
      heap.runFinalizers();
    }
    raise(signals, READY);
  };
  const threads = [1, 2, 3].map(() => run(newWorker(), runFinalizers, { counts, ordinary, rounds }));
  const allReady = (times) => until(() => Atomics.load(signals, READY) === times * threads.length);

  await allReady(1);
  for (let round = 1; round <= rounds; round++) {
    m.run(() => {
      for (let i = 0; i < critical + ordinary; i++)
        m.alloc(heap.findType(i < critical ? "Critical" : "Ordinary"));
    });
    heap.collect();
    raise(signals, GO);
    await allReady(round + 1);
    expect([...counts]).toEqual([round * ordinary, round * critical, 0]);
  }
  await Promise.all(threads);
});
