/* global block, raise, READY, GO, NEXT, VALUE, MUTEX */
import { execFileSync } from "node:child_process";
import { attachHeap } from "sgen-gc";
import { replayLog } from "sgen-gc/tools";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LinearMemory } from "../../dist/memory/linear-memory.js";
import { Registry } from "../../dist/threads/registry.js";
import { codeOf, lengthOf, newWorker, sharedHeap } from "./fixture.js";
import { until } from "./pool.js";

const ready = (signals, count = 1) => until(() => Atomics.load(signals, READY) >= count);

describe("a worker that ends outside run costs nothing", () => {
  test.each([
    ["exits", (worker) => worker.start("exit")],
    ["throws", (worker, start) => start(worker, () => void setTimeout(() => JSON.parse("{")))],
    ["is terminated", (worker) => worker.terminate()],
  ])("when it %s", async (_, end) => {
    const { heap, runAndStay, start, value } = sharedHeap({ stopTimeout: 60_000 });
    const worker = newWorker();
    await runAndStay(worker, (heap, m, Cell, signals, cell) =>
      m.run(() => m.setI32(m.deref(cell), VALUE, 4)),
    );
    expect(heap.stats().threads.mutators).toBe(2);
    end(worker, start);
    await worker.exited;
    heap.collect();
    heap.verify();
    expect([heap.stats().threads.mutators, value()]).toEqual([1, 4]);
  });

  test("when it is terminated half way through attaching", async () => {
    const { heap, token } = sharedHeap();
    const worker = newWorker();
    expect([await worker.call("joinOnly", token), heap.stats().threads.mutators]).toEqual([true, 2]);
    await worker.terminate();
    expect(heap.stats().threads.mutators).toBe(1);
  });

  test("and its slots are reused", async () => {
    const { token, signals } = sharedHeap();
    for (let round = 0; round < 2; round++) {
      const worker = newWorker();
      const attachOnce = () => worker.call("runAndStay", token, "() => 0", signals);
      for (let i = 0; i < 126; i++) await attachOnce();
      await expect(attachOnce()).rejects.toMatchObject({ code: "LIMIT_REACHED" });
      await worker.terminate();
    }
    const again = attachHeap(token);
    expect(again.stats().threads.mutators).toBe(2);
    again.close();
  });
});

describe("a worker that ends inside run", () => {
  const spinning = (heap, m, Cell, signals, cell) =>
    m.run(() => {
      m.push(m.alloc(Cell));
      // A store whose barrier never ran.
      const young = m.alloc(Cell);
      m.setI32(young, VALUE, 8);
      heap.memory.u32[(m.deref(cell) + NEXT) >>> 2] = young;
      raise(signals, READY);
      for (;;);
    });

  test("is reclaimed, and what it left half done is repaired", async () => {
    const { heap, m, cell, signals, start } = sharedHeap({ stopTimeout: 60_000 });
    heap.collect();
    const worker = newWorker();
    start(worker, spinning);
    await ready(signals);
    // On Linux the heap can tell that a thread has gone even while this one is too busy to hear of it.
    const ended = worker.terminate();
    if (process.platform !== "linux") await ended;
    heap.collect({ generation: 0 });
    heap.verify();
    expect(m.run(() => m.getI32(m.getRef(m.deref(cell), NEXT), VALUE))).toBe(8);
    expect(heap.stats()).toMatchObject({
      threads: { mutators: 1 },
      usedBytes: 48,
      triggers: { "thread-died": 1 },
    });
  });

  test.each([
    ["verify", (heap) => heap.verify()],
    ["a walk that throws", (heap) => expect(() => heap.walk({ object: () => JSON.parse("{") })).toThrow()],
  ])("has the finalizers of what it kept announced, even if %s repairs the heap", async (_, inspect) => {
    const announced = [];
    const { heap, signals, start } = sharedHeap({ client: { finalizersPending: (n) => announced.push(n) } });
    heap.defineType({ name: "Mortal", size: 8, finalize() {} });
    const worker = newWorker();
    start(worker, (heap, m, Cell, signals) =>
      m.run(() => (m.push(m.alloc(heap.findType("Mortal"))), raise(signals, READY), block(signals, GO))),
    );
    await ready(signals);
    await worker.terminate();
    inspect(heap);
    expect(announced).toEqual([1]);
  });

  test("in a blocking section has its roots dropped", async () => {
    const { heap, signals, start } = sharedHeap();
    const worker = newWorker();
    start(worker, (heap, m, Cell, signals) =>
      m.run(() => (m.push(m.alloc(Cell)), m.blocking(() => (raise(signals, READY), block(signals, GO))))),
    );
    await ready(signals);
    heap.collect();
    expect(heap.stats().usedBytes).toBe(48);
    await worker.terminate();
    heap.collect();
    expect(heap.stats().usedBytes).toBe(24);
  });

  test("by process.exit leaves in good order", async () => {
    const { heap, start } = sharedHeap();
    const worker = newWorker();
    start(worker, (heap, m, Cell) => m.run(() => (m.push(m.alloc(Cell)), process.exit(0))));
    await worker.exited;
    heap.collect();
    expect(heap.stats()).toMatchObject({ usedBytes: 24, triggers: { explicit: 1 } });
  });

  test("by process.exit in a critical region leaves it, though a listener cuts the exit short", async () => {
    const { heap, start } = sharedHeap();
    const worker = newWorker();
    start(worker, (heap, m) => {
      process.prependListener("exit", () => process.exit(0));
      m.critical(() => process.exit(0));
    });
    await worker.exited;
    expect(heap.collect().outcome).toBe("completed");
  });

  test("in a critical region is named in an error", async () => {
    const { heap, signals, start } = sharedHeap();
    const worker = newWorker();
    start(worker, (heap, m, Cell, signals) => m.critical(() => (raise(signals, READY), block(signals, GO))));
    await ready(signals);
    await worker.terminate();
    expect(() => heap.collect()).toThrow(
      `thread 2 (worker threadId ${worker.threadId}) died inside a critical region`,
    );
  });

  test("with a mutex held is named to those who wait for it", async () => {
    const { m, cell, runAndStay } = sharedHeap();
    const worker = newWorker();
    await runAndStay(worker, (heap, m, Cell, signals, cell) => m.run(() => m.lock(m.deref(cell), MUTEX)));
    await worker.terminate();
    expect(() => m.run(() => m.lock(m.deref(cell), MUTEX))).toThrow("held by thread 2, which has died");
  });
});

test("a worker that is stuck inside run is named after the timeout, and the heap stays usable", async () => {
  const { heap, signals, run } = sharedHeap({ stopTimeout: 100 });
  const worker = newWorker();
  const stuck = run(worker, (heap, m, Cell, signals) =>
    m.run(() => (raise(signals, READY), block(signals, GO))),
  );
  await ready(signals);
  expect(() => heap.collect()).toThrow(
    `thread 2 (worker threadId ${worker.threadId}) did not reach a safepoint within 100 ms`,
  );
  raise(signals, GO);
  await stuck;
  expect(heap.collect().outcome).toBe("completed");
});

describe("a collection that cannot finish", () => {
  const stallInCollection = (heap, m, Cell, signals) => {
    heap.probes.on("gc-obj-moved", () => (raise(signals, READY), block(signals, GO)));
    heap.collect();
  };
  const poll = (heap, m, Cell, signals) =>
    m.run(() => {
      raise(signals, READY);
      for (;;) m.safepoint();
    });

  test("because its thread died gives every thread an error", async () => {
    const { heap, m, signals, run, start, token } = sharedHeap({ stopTimeout: 60_000 });
    const [parked, collecting] = [newWorker(), newWorker()];
    const parkedResult = run(parked, poll).catch((error) => error);
    await ready(signals);
    start(collecting, stallInCollection);
    await ready(signals, 2);
    await collecting.terminate();
    const message = `thread 3 (worker threadId ${collecting.threadId}) died in the middle of a collection`;
    expect(await parkedResult).toMatchObject({
      code: "HEAP_BROKEN",
      message: expect.stringContaining(message),
    });
    for (const use of [
      () => m.run(() => 0),
      () => heap.collect(),
      () => heap.waitFor("collection"),
      () => attachHeap(token),
    ]) {
      expect(use).toThrow(message);
    }
  });

  test.each(["isCollecting", "isCycleRunning"])("because its thread died ends a loop on %s", async (ask) => {
    const { heap, signals, start } = sharedHeap();
    const worker = newWorker();
    start(worker, stallInCollection);
    await ready(signals);
    await worker.terminate();
    expect(codeOf(() => heap[ask]())).toBe("HEAP_BROKEN");
  });

  test.each([
    ["without a log", {}],
    ["with a log that ends with a snapshot", { reserve: "64k", log: { sink: { write() {} } }, onError() {} }],
  ])("does not keep a heap %s from closing, though that is what finds it", async (_, options) => {
    const { heap, signals, start } = sharedHeap(options);
    const worker = newWorker();
    start(worker, stallInCollection);
    await ready(signals);
    await worker.terminate();
    heap.close();
    expect(heap.closed).toBe(true);
  });

  test.each([
    ["run", ({ m }) => m.run(() => 0)],
    ["waitFor", ({ heap }) => heap.waitFor("collection", 20_000)],
  ])("because its thread is stuck makes %s throw after the timeout", async (_, use) => {
    const shared = sharedHeap({ stopTimeout: 100 });
    shared.start(newWorker(), stallInCollection);
    await ready(shared.signals);
    expect(codeOf(() => use(shared))).toBe("HEAP_BROKEN");
  });
});

describe("a thread is not taken for stuck", () => {
  /** Makes each reading of this thread's clock `step()` later than it would be. */
  function hurryClock(step) {
    const now = performance.now.bind(performance);
    let ahead = 0;
    const spy = vi.spyOn(performance, "now").mockImplementation(() => now() + (ahead += step()));
    onTestFinished(() => spy.mockRestore());
  }
  const HOUR = 3_600_000;

  test("for the time that the process was suspended in its pause", async () => {
    const { heap, signals, run } = sharedHeap();
    const collected = run(newWorker(), (heap, m, Cell, signals) => {
      heap.probes.on("gc-begin", () => (raise(signals, READY), block(signals, GO)));
      heap.collect();
    });
    await ready(signals);
    hurryClock(() => HOUR);
    const answers = [1, 2, 3].map(() => codeOf(() => heap.isCollecting()));
    raise(signals, GO);
    await collected;
    expect(answers).toEqual(Array(3).fill("no error"));
  });

  test("until a thread that seldom looks has seen it so several times", async () => {
    const { heap, signals, start } = sharedHeap();
    start(newWorker(), (heap, m, Cell, signals) => {
      heap.probes.on("gc-begin", () => (raise(signals, READY), block(signals, GO)));
      heap.collect();
    });
    await ready(signals);
    hurryClock(() => HOUR);
    const answers = Array.from({ length: 6 }, () => codeOf(() => heap.isCollecting()));
    expect(answers).toEqual([...Array(5).fill("no error"), "HEAP_BROKEN"]);
  });

  test("for the time that the process was suspended on its way to a safepoint", async () => {
    const { heap, signals, run } = sharedHeap({ stopTimeout: HOUR / 2 });
    const left = run(newWorker(), (heap, m, Cell, signals) =>
      m.run(() => (raise(signals, READY), block(signals, GO))),
    );
    await ready(signals);
    let readings = 0;
    heap.probes.on("gc-world-stop-begin", () =>
      hurryClock(() => (++readings === 8 && raise(signals, GO), readings <= 5 ? HOUR : 0)),
    );
    expect(heap.collect().outcome).toBe("completed");
    await left;
  });

  test.each(["object", "handle", "root"])("while its walk goes from %s to the next", (callback) => {
    const { heap, m, Cell, token } = sharedHeap();
    const { wasm, map } = token.sgenHeap;
    const registry = new Registry(new LinearMemory(wasm), map.registry);
    const beats = [];
    m.run(() => {
      for (let i = 0; i < 5; i++) m.createHandle(m.getRoot(m.push(m.alloc(Cell))));
      heap.walk({ [callback]: () => beats.push(registry.heartbeatOf(0)) });
    });
    expect([beats.length >= 5, new Set(beats).size]).toEqual([true, beats.length]);
  });
});

describe("collector workers", () => {
  test.each([
    ["exits", (worker) => worker.start("exit")],
    ["is terminated", (worker) => worker.terminate()],
  ])("another thread finishes the cycle when the heap's maker %s", async (_, end) => {
    const maker = newWorker();
    const { token, list } = await maker.call("makeHeap", {
      concurrentThreshold: 0,
      debug: { checkMarks: true, poison: true },
    });
    // Asked for by a thread that then leaves, so that no event loop starts a pause while the maker ends.
    const asker = attachHeap(token);
    asker.collect({ concurrent: true });
    asker.close();
    end(maker);
    await maker.exited;
    const heap = attachHeap(token);
    expect([heap.isCycleRunning(), heap.waitFor("cycle")]).toEqual([true, true]);
    heap.collect();
    heap.verify();
    expect(lengthOf(heap.mutator, list)).toBe(300_000);
    // Elsewhere only a thread that was attached at the time has proof of a death.
    if (process.platform === "linux") expect(heap.stats().threads).toEqual({ mutators: 1, collectors: 0 });
    heap.close();
  });

  test("keep no process alive, even with the heap open and a cycle running", () => {
    const program = `
      import { createHeap } from "sgen-gc";
      const heap = createHeap({ concurrentThreshold: 0 });
      heap.share();
      heap.collectWhenIdle();
      heap.collect();
      while (heap.stats().threads.collectors === 0) await new Promise((resolve) => setTimeout(resolve, 2));
      console.log(heap.collect({ concurrent: true }).outcome);`;
    const output = execFileSync(process.execPath, ["--input-type=module", "-e", program], {
      encoding: "utf8",
      timeout: 60_000,
    });
    expect(output).toBe("started-concurrent\n");
  });
});

describe("a worker that is terminated in a listener", () => {
  const stickIn = (heap, m, Cell, signals, probe) => {
    const Mortal = heap.defineType({ name: "Mortal", size: 20_000, finalize() {} });
    heap.probes.on(probe, () => (raise(signals, READY), block(signals, GO)));
    m.run(() => m.alloc(Mortal));
    heap.collect({ allowFinalizers: true });
  };

  async function terminateIn(probe, options) {
    const { heap, runAndStay, signals } = sharedHeap({ stopTimeout: 600_000, ...options });
    const worker = newWorker();
    void runAndStay(worker, stickIn, probe);
    await ready(signals);
    await worker.terminate();
    return heap;
  }

  test("under a lock is named by the next collection, which does not wait for a timeout", async () => {
    const heap = await terminateIn("gc-heap-alloc");
    expect(() => heap.collect()).toThrow(
      /thread 2 \(worker threadId \d+\) died while allocating or sweeping/,
    );
  });

  test("as it begins a finalizer leaves a log that replays clean", async () => {
    const chunks = [];
    const heap = await terminateIn("gc-finalize-invoke", {
      log: { sink: { write: (bytes) => chunks.push(bytes) } },
    });
    heap.collect();
    heap.close();
    expect(await replayLog(Buffer.concat(chunks))).toMatchObject({
      violations: [],
      truncated: false,
      liveObjects: 1,
    });
  });
});
