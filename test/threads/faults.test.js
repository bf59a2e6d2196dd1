/* global block, raise, READY, GO, DONE, NEXT, VALUE, MUTEX */
import { execFileSync } from "node:child_process";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { attachHeap } from "sgen-gc";
import { replayLog } from "sgen-gc/tools";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Header, SCHEMA_VERSION, Thread } from "../../dist/abi/heap-records.js";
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
    const { heap, token, signals } = sharedHeap();
    const worker = newWorker();
    worker.start("joinOnly", token, signals);
    await ready(signals);
    expect(heap.stats().threads.mutators).toBe(2);
    await worker.terminate();
    expect(heap.stats().threads.mutators).toBe(1);
  });

  test.runIf(process.platform === "linux")("even while Linux still lists it, as exiting", async () => {
    const { heap, runAndStay } = sharedHeap();
    const worker = newWorker();
    await runAndStay(worker, () => 0);
    await worker.terminate();
    // The real window is a few milliseconds at most, so it is imitated. A thread's name may hold any character.
    const fs = process.getBuiltinModule("node:fs");
    const mutatorsWith = (flags) => {
      const spies = [
        vi.spyOn(fs, "statSync").mockReturnValue({}),
        vi.spyOn(fs, "readFileSync").mockReturnValue(`71 (a) b) R 1 70 70 0 -1 ${flags} 9 0 0`),
      ];
      const { mutators } = heap.stats().threads;
      for (const spy of spies) spy.mockRestore();
      return mutators;
    };
    expect([mutatorsWith(0x400040), mutatorsWith(0x400044)]).toEqual([2, 1]);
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
    // The heap can tell that a thread has gone even while this one is too busy to hear of it.
    void worker.terminate();
    heap.collect({ generation: 0 });
    heap.verify();
    expect(m.run(() => m.getI32(m.getRef(m.deref(cell), NEXT), VALUE))).toBe(8);
    expect(heap.stats()).toMatchObject({
      threads: { mutators: 1 },
      usedBytes: 48,
      triggers: { "thread-died": 1 },
    });
  });

  async function spinOffLinux(folder, options) {
    const shared = sharedHeap(options);
    const worker = newWorker();
    await worker.call("leaveLinux", folder);
    shared.start(worker, spinning);
    await ready(shared.signals);
    return { ...shared, worker };
  }

  test("is proved dead on any system by its scratch file, and not before", async () => {
    const { heap, worker } = await spinOffLinux(tmpdir(), { stopTimeout: 60_000 });
    expect(heap.stats().threads.mutators).toBe(2);
    void worker.terminate();
    heap.collect({ generation: 0 });
    expect(heap.stats()).toMatchObject({ threads: { mutators: 1 }, recoveries: 1 });
  });

  test("with no proof of its death counts as stuck", async () => {
    const { heap, worker, value } = await spinOffLinux(join(tmpdir(), "no", "such"), { stopTimeout: 50 });
    await worker.terminate();
    expect([codeOf(() => heap.collect()), value()]).toEqual(["THREAD_TIMEOUT", 0]);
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

  test("in a critical region is recovered from", async () => {
    const { heap, signals, start } = sharedHeap();
    const worker = newWorker();
    start(worker, (heap, m, Cell, signals) => m.critical(() => (raise(signals, READY), block(signals, GO))));
    await ready(signals);
    await worker.terminate();
    expect([heap.collect().outcome, heap.stats().recoveries]).toEqual(["completed", 1]);
  });

  test("with a mutex held is named to those who wait for it, until one of them recovers it", async () => {
    const { m, cell, runAndStay } = sharedHeap();
    const worker = newWorker();
    await runAndStay(worker, (heap, m, Cell, signals, cell) => m.run(() => m.lock(m.deref(cell), MUTEX)));
    let repairs = 0;
    const lock = () => m.run(() => m.lock(m.deref(cell), MUTEX));
    const recover = () => m.run(() => m.recoverLock(m.deref(cell), MUTEX, () => repairs++));
    expect(recover()).toBe(false);
    await worker.terminate();
    expect(lock).toThrow("held by thread 2, which has died");
    expect([recover(), recover(), repairs, codeOf(lock)]).toEqual([true, false, 1, "no error"]);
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
    `thread 2 (worker ${worker.threadId}, worker.js) did not reach a safepoint within 100 ms`,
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
      while (Atomics.load(signals, DONE) === 0) m.safepoint();
    });

  test("because its thread died is recovered from by a thread that was parked for it", async () => {
    const { heap, signals, run, start, value } = sharedHeap({ stopTimeout: 60_000 });
    const [parked, collecting] = [newWorker(), newWorker()];
    const parkedResult = run(parked, poll);
    await ready(signals);
    start(collecting, stallInCollection);
    await ready(signals, 2);
    await collecting.terminate();
    raise(signals, DONE);
    await parkedResult;
    expect([heap.stats().recoveries, value()]).toEqual([1, 0]);
    heap.verify();
  });

  test("because its thread died is over for one that asks, and the recovery has a probe", async () => {
    const { heap, signals, start, value } = sharedHeap();
    const worker = newWorker();
    const heard = [];
    heap.probes.on("gc-recovery", (interrupted) => heard.push(interrupted));
    start(worker, stallInCollection);
    await ready(signals);
    expect(heap.isCollecting()).toBe(true);
    await worker.terminate();
    expect([heap.isCollecting(), heap.waitFor("collection"), value(), heard]).toEqual([
      false,
      true,
      0,
      ["tracing"],
    ]);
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
    const worker = newWorker();
    shared.start(worker, stallInCollection);
    await ready(shared.signals);
    expect(() => use(shared)).toThrow(
      expect.objectContaining({
        code: "THREAD_TIMEOUT",
        message: expect.stringContaining(`worker ${worker.threadId}`),
      }),
    );
    raise(shared.signals, GO);
    await until(() => !shared.heap.isCollecting());
    shared.heap.verify();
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
    const { m, signals, run } = sharedHeap({ stopTimeout: HOUR / 2 });
    const collected = run(newWorker(), (heap, m, Cell, signals) => {
      heap.probes.on("gc-begin", () => (raise(signals, READY), block(signals, GO)));
      heap.collect();
    });
    await ready(signals);
    let readings = 0;
    hurryClock(() => (++readings === 12 && raise(signals, GO), readings <= 5 ? HOUR : 0));
    expect(m.run(() => readings)).toBeGreaterThanOrEqual(12);
    await collected;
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
    const { heap, m, Cell } = sharedHeap();
    const { u32, thread } = heap.memory;
    const beats = [];
    m.run(() => {
      for (let i = 0; i < 5; i++) m.createHandle(m.getRoot(m.push(m.alloc(Cell))));
      heap.walk({ [callback]: () => beats.push(u32[thread / 4 + Thread.heartbeat]) });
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
    expect(heap.stats().threads).toEqual({ mutators: 1, collectors: 0 });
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

  test("under a lock is recovered from by the next collection, which does not wait for a timeout", async () => {
    const heap = await terminateIn("gc-heap-alloc");
    heap.collect();
    heap.verify();
    expect(heap.stats()).toMatchObject({ recoveries: 1, usedBytes: 24 });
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

test.each([
  ["another schema version", Header.version, SCHEMA_VERSION + 1],
  ["no magic number", Header.magic, 0],
])("attaching to a memory with %s is refused, and leaves the heap alone", (_, field, version) => {
  const { heap, token } = sharedHeap();
  const { u32, header } = heap.memory;
  const before = Atomics.exchange(u32, header / 4 + field, version);
  const message = `has the schema version ${version}, and this copy of sgen-gc has ${SCHEMA_VERSION}`;
  expect(() => attachHeap(token)).toThrow(
    expect.objectContaining({ code: "UNSUPPORTED", message: expect.stringContaining(message) }),
  );
  u32[header / 4 + field] = before;
  expect(heap.stats().threads.mutators).toBe(1);
});
