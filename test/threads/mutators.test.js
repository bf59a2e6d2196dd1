/* global block, raise, READY, GO, DONE, FINALIZED, NEXT, VALUE, MUTEX, CONDITION */
import { attachHeap, createHeap } from "sgen-gc";
import { afterAll, describe, expect, test } from "vitest";
import client from "./client.js";
import { codeOf, sharedHeap } from "./fixture.js";
import { startWorker, until } from "./pool.js";

const workers = Array.from({ length: 3 }, startWorker);
const [first, second] = workers;
afterAll(() => Promise.all(workers.map((worker) => worker.terminate())));

const raised = (signals, index, count = 1) => until(() => Atomics.load(signals, index) >= count);

describe("what threads have in common", () => {
  test("a type is the same on every thread, and another layout under its name is refused", async () => {
    const { heap, Cell, run } = sharedHeap();
    expect(
      await run(first, (heap, m, Cell) => [
        Cell.id,
        heap.defineType({ name: "B", namespace: "A", size: 4 }).id,
      ]),
    ).toEqual([Cell.id, 2]);
    expect(heap.findType("A.B")).toMatchObject({ id: 2, size: 4 });
    await expect(
      run(first, (heap) => heap.defineType({ name: "Cell", size: 24, refs: [0] })),
    ).rejects.toMatchObject({
      code: "TYPE_CONFLICT",
      message: expect.stringContaining("size is 16, not 24"),
    });
  });

  test("handles outlive the thread that made them, and counters count every thread's collections", async () => {
    const { heap, m, run } = sharedHeap();
    const handle = await run(first, (heap, m, Cell) =>
      m.run(() => {
        const handle = m.createHandle(m.alloc(Cell));
        m.setI32(m.deref(handle), VALUE, 7);
        heap.collect({ generation: 0 });
        return handle;
      }),
    );
    heap.collect();
    expect(m.run(() => m.getI32(m.deref(handle), VALUE))).toBe(7);
    expect(heap.stats()).toMatchObject({ collections: { minor: 1, major: 1 }, threads: { mutators: 1 } });
  });

  test("a token that went through JSON is refused", () => {
    const { token } = sharedHeap();
    expect(codeOf(() => attachHeap(JSON.parse(JSON.stringify(token))))).toBe("BAD_ARGUMENT");
  });

  test("64 workers allocate and collect at once", async () => {
    const { heap, signals, run, value } = sharedHeap();
    const crowd = Array.from({ length: 64 }, startWorker);
    const job = (heap, m, Cell, signals, cell) => {
      raise(signals, READY);
      block(signals, GO);
      return m.run(() => {
        const own = m.push(m.alloc(Cell));
        m.setI32(m.getRoot(own), VALUE, heap.threadId);
        for (let i = 0; i < 3000; i++) m.alloc(Cell);
        m.addI32(m.deref(cell), VALUE, 1);
        return m.getI32(m.getRoot(own), VALUE) === heap.threadId;
      });
    };
    try {
      const results = Promise.all(crowd.map((worker) => run(worker, job)));
      await raised(signals, READY, 64);
      expect(heap.stats().threads.mutators).toBe(65);
      let degraded = 0;
      heap.probes.on("gc-degraded", () => degraded++, { allThreads: true });
      raise(signals, GO);
      expect(await results).toEqual(Array(64).fill(true));
      heap.probes.flush();
      expect([value(), degraded]).toEqual([64, 0]);
      expect(heap.stats().collections.minor).toBeGreaterThan(10);
      heap.verify();
    } finally {
      await Promise.all(crowd.map((worker) => worker.terminate()));
    }
  });
});

describe("stopping the world", () => {
  test.each([
    ["outside run", (heap, m, Cell, signals) => (raise(signals, READY), block(signals, GO), true)],
    [
      "in a blocking section, where its roots are updated",
      (heap, m, Cell, signals) =>
        m.run(() => {
          const before = m.alloc(Cell);
          const slot = m.push(before);
          m.setI32(before, VALUE, 5);
          m.blocking(() => (raise(signals, READY), block(signals, GO)));
          return m.getRoot(slot) !== before && m.getI32(m.getRoot(slot), VALUE) === 5;
        }),
    ],
    [
      "that opted out of scanning",
      (heap, m, Cell, signals) =>
        m.run(() => m.blocking(() => (raise(signals, READY), block(signals, GO), true), { scan: false })),
    ],
    [
      "that only calls safepoint",
      (heap, m, Cell, signals) =>
        m.run(() => {
          raise(signals, READY);
          while (Atomics.load(signals, GO) === 0) m.safepoint();
          return true;
        }),
    ],
  ])("a thread %s delays nobody", async (_, job) => {
    const { heap, signals, run } = sharedHeap();
    const result = run(first, job);
    await raised(signals, READY);
    expect(heap.collect().outcome).toBe("completed");
    raise(signals, GO);
    expect(await result).toBe(true);
  });

  test("a thread with roots cannot opt out of scanning", () => {
    const { m, Cell } = sharedHeap();
    m.run(() => {
      m.push(m.alloc(Cell));
      expect(codeOf(() => m.blocking(() => 0, { scan: false }))).toBe("BAD_REQUEST");
    });
  });

  test("a thread is not stopped in a critical region, and the collection runs at its exit", async () => {
    const { heap, signals, run } = sharedHeap();
    const result = run(first, (heap, m, Cell, signals) =>
      m.run(() => {
        const inside = m.critical(() => {
          raise(signals, READY);
          while (!heap.isCollecting());
          // More than the nursery holds.
          for (let i = 0; i < 20_000; i++) m.alloc(Cell);
          m.safepoint();
          return heap.stats().collections.major;
        });
        return [inside, heap.stats().collections.major];
      }),
    );
    await raised(signals, READY);
    heap.collect();
    expect(await result).toEqual([0, 1]);
  });

  test("threads attach and detach while another collects without a break", async () => {
    const { heap, signals, token, run, value, cell } = sharedHeap();
    const collecting = run(first, (heap, m, Cell, signals) => {
      raise(signals, READY);
      while (Atomics.load(signals, GO) === 0) heap.collect({ generation: 0 });
    });
    await raised(signals, READY);
    for (let i = 0; i < 100; i++) {
      const visitor = attachHeap(token);
      visitor.mutator.run(() => visitor.mutator.addI32(visitor.mutator.deref(cell), VALUE, 1));
      visitor.close();
    }
    raise(signals, GO);
    await collecting;
    expect(value()).toBe(100);
    heap.verify();
  });

  test("a pause can be seen and waited for, blocking or as a promise", async () => {
    const { heap, signals, run } = sharedHeap();
    const result = run(first, (heap, m, Cell, signals) => {
      heap.probes.on("gc-begin", () => (raise(signals, READY), block(signals, GO)));
      heap.collect();
    });
    await raised(signals, READY);
    expect([
      heap.isCollecting(),
      heap.waitFor("collection", 5),
      await heap.waitForAsync("collection", 5),
    ]).toEqual([true, false, false]);
    const waited = heap.waitForAsync("collection");
    raise(signals, GO);
    expect([heap.waitFor("collection"), await waited, heap.isCollecting()]).toEqual([true, true, false]);
    expect(heap.stats().collections.major).toBe(1);
    await result;
  });

  test.each([0, 1])("a cycle can be seen and waited for, with %i workers", async (count) => {
    const { heap } = sharedHeap({ workers: count, concurrentThreshold: 0 });
    for (const wait of [() => heap.waitFor("cycle"), () => heap.waitForAsync("cycle")]) {
      expect([heap.collect({ concurrent: true }).outcome, heap.isCycleRunning()]).toEqual([
        "started-concurrent",
        true,
      ]);
      expect([await wait(), heap.isCycleRunning()]).toEqual([true, false]);
    }
    expect(heap.stats().marking.concurrentCycles).toBe(2);
  });

  test("a small heap starts no worker", () => {
    const { heap, m, Cell } = sharedHeap();
    m.run(() => {
      for (let i = 0; i < 100_000; i++) m.alloc(Cell);
    });
    heap.collect();
    expect(heap.stats().threads.collectors).toBe(0);
  });

  test.each([0, 1])("a mutator that outruns the marker keeps the heap bounded, with %i workers", (count) => {
    const { heap, m, Cell } = sharedHeap({ workers: count, concurrentThreshold: 0, debug: {} });
    const Table = heap.defineArrayType({ name: "Table", elementSize: 4, refs: [0] });
    const [live, liveBytes] = [200_000, 200_000 * 24];
    let peak = 0;
    heap.probes.on("gc-end", () => (peak = Math.max(peak, heap.stats().committedBytes)));
    m.run(() => {
      const table = m.push(m.allocArray(Table, live));
      for (let i = 0; i < 20 * live; i++) {
        const cell = m.alloc(Cell);
        m.setRef(m.getRoot(table), (i % live) * 4, cell);
      }
    });
    expect(heap.stats().marking.concurrentCycles).toBeGreaterThan(3);
    expect(peak).toBeLessThan(6 * liveBytes);
  });
});

describe("locks", () => {
  test("a mutex excludes, while its object moves", async () => {
    const { heap, run, value } = sharedHeap({ nurserySize: "16k" });
    const job = (heap, m, Cell, signals, cell) =>
      m.run(() => {
        for (let i = 0; i < 2000; i++) {
          const before = m.getI32(m.lock(m.deref(cell), MUTEX), VALUE);
          for (let j = 0; j < 10; j++) m.alloc(Cell);
          m.setI32(m.deref(cell), VALUE, before + 1);
          m.unlock(m.deref(cell), MUTEX);
        }
      });
    await Promise.all(workers.map((worker) => run(worker, job)));
    expect(value()).toBe(6000);
    expect(heap.stats().collections.minor).toBeGreaterThan(50);
  });

  test("threads that wait for a mutex or a condition are at a safepoint", async () => {
    const { heap, m, cell, signals, run } = sharedHeap();
    const waiting = run(first, (heap, m, Cell, signals, cell) =>
      m.run(() => {
        m.lock(m.deref(cell), MUTEX);
        raise(signals, READY);
        while (m.getI32(m.deref(cell), VALUE) === 0) m.wait(m.deref(cell), CONDITION, MUTEX);
        m.unlock(m.deref(cell), MUTEX);
        return m.getI32(m.deref(cell), VALUE);
      }),
    );
    await raised(signals, READY);
    m.run(() => m.lock(m.deref(cell), MUTEX));
    const locking = run(second, (heap, m, Cell, signals, cell) =>
      m.run(() => {
        raise(signals, READY);
        const moved = m.lock(m.deref(cell), MUTEX);
        m.unlock(moved, MUTEX);
        return m.getI32(moved, VALUE);
      }),
    );
    await raised(signals, READY, 2);
    heap.collect();
    m.run(() => {
      m.setI32(m.deref(cell), VALUE, 9);
      m.signal(m.deref(cell), CONDITION);
      m.unlock(m.deref(cell), MUTEX);
    });
    expect(await Promise.all([waiting, locking])).toEqual([9, 9]);
  });

  test("waits time out, and a promised one hears a signal", async () => {
    const { m, cell, run } = sharedHeap();
    expect(m.run(() => m.wait(m.lock(m.deref(cell), MUTEX), CONDITION, MUTEX, 1))).toBe(false);
    expect(await m.run(() => m.waitAsync(m.deref(cell), CONDITION, 1))).toBe(false);
    const promised = m.run(() => m.waitAsync(m.deref(cell), CONDITION));
    await run(first, (heap, m, Cell, signals, cell) => m.run(() => m.signal(m.deref(cell), CONDITION)));
    expect(await promised).toBe(true);
  });

  test("misuse is refused", () => {
    const { m, cell } = sharedHeap();
    m.run(() => {
      const ref = m.deref(cell);
      expect(codeOf(() => m.unlock(ref, MUTEX))).toBe("LOCK_MISUSE");
      expect(codeOf(() => m.lock(ref, NEXT))).toBe("BAD_OFFSET");
      expect([m.tryLock(ref, MUTEX), m.tryLock(ref, MUTEX), codeOf(() => m.lock(ref, MUTEX))]).toEqual([
        true,
        false,
        "LOCK_MISUSE",
      ]);
      expect(codeOf(() => m.critical(() => m.wait(ref, CONDITION, MUTEX)))).toBe("CRITICAL_REGION");
    });
  });
});

describe("callbacks", () => {
  test("a missing callback is found before a collection starts, and the heap stays whole", async () => {
    const { heap, run } = sharedHeap({ client });
    heap.defineType({ name: "Either", size: 12, trace: "either" });
    await expect(run(first, (heap) => heap.collect())).rejects.toMatchObject({
      code: "MISSING_CALLBACK",
      message: expect.stringContaining('trace["either"]'),
    });
    expect(heap.collect().outcome).toBe("completed");
  });

  test("a thread's roots callback keeps and updates its roots while it is away", () => {
    const held = { ref: 0 };
    const { heap, token } = sharedHeap();
    const other = attachHeap(token, { client: { roots: (visitor) => (held.ref = visitor.trace(held.ref)) } });
    const { run, alloc, setI32, getI32 } = other.mutator;
    run(() => setI32((held.ref = alloc(other.findType("Cell"))), VALUE, 3));
    const before = held.ref;
    heap.collect();
    expect(run(() => [held.ref !== before, getI32(held.ref, VALUE)])).toEqual([true, 3]);
    other.close();
  });

  test("a finalizer runs on a thread that has it, unasked; asking on another is an error", async () => {
    const { heap, m, run } = sharedHeap();
    let finalized = 0;
    const Mortal = heap.defineType({ name: "Mortal", size: 4, finalize: () => finalized++ });
    m.run(() => m.alloc(Mortal));

    const other = attachHeap(heap.share());
    other.collect();
    expect(codeOf(() => other.runFinalizers())).toBe("MISSING_CALLBACK");
    other.close();
    await until(() => finalized === 1);

    m.run(() => m.alloc(Mortal));
    await run(first, (heap) => void heap.collect());
    await until(() => finalized === 2);
    expect(heap.stats().finalization.pending).toBe(0);
  });

  test("waiting for finalizers includes the one that is running", async () => {
    const { heap, signals, run } = sharedHeap();
    const result = run(first, (heap, m, Cell, signals) => {
      const finalize = () =>
        m.blocking(() => (raise(signals, READY), block(signals, GO), raise(signals, FINALIZED)));
      const Slow = heap.defineType({ name: "Slow", size: 4, finalize });
      m.run(() => m.alloc(Slow));
      heap.collect({ allowFinalizers: true });
      block(signals, DONE);
    });
    await raised(signals, READY);
    expect([heap.stats().finalization.pending, heap.waitFor("finalizers", 5)]).toEqual([0, false]);
    raise(signals, GO);
    expect([heap.waitFor("finalizers"), Atomics.load(signals, FINALIZED)]).toEqual([true, 1]);
    raise(signals, DONE);
    await result;
  });

  test("a client module that a collector worker cannot load is reported, and the mutator does the work", async () => {
    const errors = [];
    const url = new URL("./no-such-client.js", import.meta.url).href;
    const heap = createHeap({
      concurrentThreshold: 0,
      client: { url },
      onError: (error) => errors.push(error),
    });
    heap.collect({ concurrent: true });
    await until(() => errors.length > 0);
    expect(errors[0].message).toContain("no-such-client.js");
    expect([heap.waitFor("cycle"), heap.stats().collections.major]).toEqual([true, 1]);
    heap.close();
  });
});
