// Interleavings too rare to wait for, forced by patching the collector's own modules.

import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createHeap } from "../../dist/sgen/heap.js";
import { GrayPool } from "../../dist/sgen/trace/gray-pool.js";
import { newWorker, sharedHeap } from "./fixture.js";
import { DONE, GO, READY } from "./jobs.js";
import { block, raise, until } from "./pool.js";

test("a thread that waits for a cycle copes with a marker that lets go between two looks", () => {
  const heap = createHeap({ workers: 0 });
  onTestFinished(() => {
    vi.restoreAllMocks();
    heap.close();
  });
  heap.collect({ concurrent: true });
  // Busy when the waiter asks whether marking is idle and whether the marker has died, and then gone.
  vi.spyOn(GrayPool.prototype, "ownerOf").mockReturnValueOnce(0).mockReturnValueOnce(0);
  expect(heap.waitFor("cycle")).toBe(true);
});

describe("an idle worker that asked for a cycle", () => {
  const SLICED = { workers: 0, concurrentThreshold: 0 };
  const finished = (heap) => heap.stats().collections.major > 0;

  async function holdUp({ token, signals }, file, owner, method, when) {
    const worker = newWorker();
    await worker.call("askForCycle", token, signals, file, owner, method, String(when));
    block(signals, READY);
    return worker;
  }

  test("leaves the next one alone, however late it wakes", async () => {
    const shared = sharedHeap(SLICED);
    const { heap, signals } = shared;
    await holdUp(shared, "mutator/session", "Session", "run", () => true);
    heap.waitFor("cycle");
    heap.collect({ concurrent: true });
    const { pauses, marking } = heap.stats();
    raise(signals, GO);
    block(signals, DONE);
    expect(heap.stats()).toMatchObject({ pauses, marking });
  });

  test("has called for its finalizers by the time that it is over", async () => {
    const shared = sharedHeap(SLICED);
    const { heap, m } = shared;
    let ran = 0;
    const Mortal = heap.defineType({ name: "Mortal", size: 4, finalize: () => ran++ });
    m.run(() => m.allocMature(Mortal));
    await holdUp(shared, "collect/collector", "Collector", "followUp", finished);
    expect(heap.isCycleRunning()).toBe(false);
    await until(() => ran === 1);
  });

  test("holds no wait past its timeout while it sweeps", async () => {
    const shared = sharedHeap(SLICED);
    const { heap, signals } = shared;
    await holdUp(shared, "collect/collector", "Collector", "moveOn", finished);
    expect([heap.waitFor("cycle", 5), await heap.waitForAsync("cycle", 5)]).toEqual([false, false]);
    raise(signals, GO);
    expect(heap.waitFor("cycle")).toBe(true);
  });
});
