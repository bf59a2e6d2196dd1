// What a thread does for its heap from its event loop, and what threads race for.

/* global block, raise, READY, GO, DONE, FINALIZED */
import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { newWorker, sharedHeap } from "./fixture.js";

import { until } from "./pool.js";

const SLICED = { workers: 0, concurrentThreshold: 0 };

// Node 24 has no such fault.
test.runIf(parseInt(process.versions.node) < 24)(
  "an idle worker leaves no Atomics.waitAsync pending, which can crash Node if it is woken as the worker is terminated",
  async () => {
    const { runAndStay } = sharedHeap();
    const worker = newWorker();
    await runAndStay(worker, () => {
      const { waitAsync } = Atomics;
      globalThis.asyncWaits = 0;
      Atomics.waitAsync = (...args) => (globalThis.asyncWaits++, waitAsync(...args));
    });
    // Each job attaches anew.
    expect(await runAndStay(worker, () => globalThis.asyncWaits)).toBe(0);
  },
);

test("an idle worker finishes a cycle that came of its allocations", async () => {
  const { heap, runAndStay } = sharedHeap(SLICED);
  await runAndStay(newWorker(), (heap, m, Cell) =>
    m.run(() => {
      while (!heap.isCycleRunning()) m.allocMature(Cell);
    }),
  );
  await until(() => !heap.isCycleRunning());
  expect(heap.stats().marking.concurrentCycles).toBe(1);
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

test("threads that race to make and free handles never share one", async () => {
  const { heap, run, signals } = sharedHeap();
  const churn = (heap, m, Cell, signals) => {
    raise(signals, READY);
    block(signals, GO);
    const tag = (i) => (heap.threadId * 8 + i) * 8 + 1;
    let wrong = 0;
    for (let round = 0; round < 20_000; round++) {
      m.run(() => {
        const handles = [0, 1, 2].map((i) => m.createHandle(tag(i)));
        wrong += handles.filter((handle, i) => m.deref(handle) !== tag(i)).length;
        handles.forEach((handle) => m.freeHandle(handle));
      });
    }
    return wrong;
  };
  const results = Promise.all([1, 2, 3].map(() => run(newWorker(), churn)));
  await until(() => Atomics.load(signals, READY) === 3);
  raise(signals, GO);
  expect([await results, heap.stats().handles]).toEqual([[0, 0, 0], 1]);
});

test("a promised wait for a cycle ends only with its finishing pause", async () => {
  const { heap, runAndStay, signals } = sharedHeap(SLICED);
  const worker = newWorker();
  heap.collect({ concurrent: true });
  // The worker finishes the cycle, and lingers in the pause while this thread's wait has its first look.
  const finished = runAndStay(worker, (heap, m, Cell, signals) => {
    heap.probes.on("gc-end", () => (raise(signals, READY), Atomics.wait(signals, DONE, 0, 50)));
    block(signals, GO);
    heap.collect({ runningCycle: "force" });
  });
  const waited = heap.waitForAsync("cycle");
  raise(signals, GO);
  block(signals, READY);
  expect([await waited, heap.isCycleRunning()]).toEqual([true, false]);
  await finished;
});

test("an exhaustive collection waits for the finalizers that other threads take", async () => {
  const { heap, m, runAndStay, signals } = sharedHeap();
  // Each link's finalizer lets go of the next link.
  const defineLink = (heap, m, Cell, signals) => {
    const finalize = (ref) => {
      const next = m.getF64(ref, 0);
      m.blocking(() => Atomics.wait(signals, DONE, 0, 2));
      if (next !== 0) m.freeHandle(next);
      raise(signals, FINALIZED);
    };
    heap.defineType({ name: "Link", size: 8, finalize });
  };
  await runAndStay(newWorker(), defineLink);
  defineLink(heap, m, undefined, signals);
  for (let round = 1; round <= 10; round++) {
    m.run(() => {
      let next = 0;
      for (let i = 0; i < 5; i++) {
        const link = m.alloc(heap.findType("Link"));
        m.setF64(link, 0, next);
        next = m.createHandle(link);
      }
      m.freeHandle(next);
    });
    heap.collect({ exhaustive: true });
    expect(Atomics.load(signals, FINALIZED)).toBe(5 * round);
  }
});

test("a critical finalizer runs unasked after the thread in the last ordinary one is terminated", async () => {
  const { heap, m, start, signals } = sharedHeap();
  let ran = 0;
  const Critical = heap.defineType({ name: "Critical", size: 4, critical: true, finalize: () => ran++ });
  const critical = m.run(() => m.createHandle(m.alloc(Critical)));
  const worker = newWorker();
  start(worker, (heap, m, Cell, signals) => {
    const finalize = () => m.blocking(() => (raise(signals, READY), block(signals, GO)));
    const Stuck = heap.defineType({ name: "Stuck", size: 4, finalize });
    m.run(() => m.alloc(Stuck));
    heap.collect({ allowFinalizers: true });
  });
  await until(() => Atomics.load(signals, READY) === 1);
  m.freeHandle(critical);
  heap.collect();
  await delay(30);
  expect(ran).toBe(0);
  await worker.terminate();
  await until(() => ran === 1);
});
