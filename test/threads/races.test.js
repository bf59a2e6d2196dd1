// Interleavings too rare to wait for, forced by patching the collector's own modules.

import { describe, expect, onTestFinished, test, vi } from "vitest";
import { attachHeap, createHeap } from "../../dist/sgen/heap/create.js";
import { Locks } from "../../dist/sgen/mutator/synchronization.js";
import { GrayPool } from "../../dist/sgen/trace/gray-pool.js";
import { Registry, State } from "../../dist/threads/registry.js";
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

test("a thread that frees its slot makes no call, at which it could be terminated, with the slot half free", () => {
  const heap = createHeap();
  onTestFinished(() => vi.restoreAllMocks());
  const { stateIndex } = Registry.prototype;
  const halfFree = [];
  vi.spyOn(Registry.prototype, "stateIndex").mockImplementation(function (slot) {
    const index = stateIndex.call(this, slot);
    halfFree.push(this.idOf(slot) === 0 && this.words[index] === State.RUNNING);
    return index;
  });
  heap.close();
  expect(new Set(halfFree)).toEqual(new Set([false]));
});

test("a thread that waits for a mutex finds that its owner is gone, though other mutexes keep waking it", () => {
  const heap = createHeap();
  onTestFinished(() => {
    vi.restoreAllMocks();
    heap.close();
  });
  const m = heap.mutator;
  const Mutex = heap.defineType({ name: "Mutex", size: 4 });
  const mutex = m.run(() => m.createHandle(m.alloc(Mutex)));
  const owner = attachHeap(heap.share());
  owner.mutator.run(() => owner.mutator.lock(owner.mutator.deref(mutex), 0));
  owner.close();
  const { park } = Locks.prototype;
  let wakes = 0;
  vi.spyOn(Locks.prototype, "park").mockImplementation(function (ref, spot, ticket) {
    if (++wakes > 1000) throw new Error("It never looked");
    const present = park.call(this, ref, spot, ticket, 1);
    this.wake(spot);
    return present;
  });
  expect(() => m.run(() => m.lock(m.deref(mutex), 0))).toThrow("held by thread 2, which has died or closed");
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
