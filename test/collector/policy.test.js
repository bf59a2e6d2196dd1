// When to collect: requests, heuristics, presets, suspension, the idle collector and external memory.

import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { failure, inHeap, KIB, MIB, open, times } from "./fixture.js";

const SLICED = { workers: 0, concurrentThreshold: 0 };

/** A heap that collects only when asked, on a clock that moves only when told. */
function manual(options) {
  const time = { now: 5000 };
  const fixture = open({ maxHeapSize: "512m", nurserySize: "128m", clock: () => time.now, ...options });
  const allocate = (bytes) => fixture.m.run(() => fixture.churn(bytes));
  return { ...fixture, time, allocate, outcome: (request) => fixture.heap.collect(request).outcome };
}

describe("heuristics", () => {
  test("a plain request is a complete major", () => {
    const { heap } = open();
    for (const request of [undefined, {}, { generation: 1, when: "always" }]) {
      expect(heap.collect(request)).toEqual({ outcome: "completed", trigger: "explicit", deferred: false });
    }
    expect(heap.stats().collections).toEqual({ minor: 0, major: 3 });
  });

  test("bytes: 1 MiB since the last collection of that generation or an older one", () => {
    const { heap, allocate, outcome } = manual();
    const [minor, major] = [0, 1].map((generation) => () => outcome({ when: "bytes", generation }));
    allocate(MIB - 2 * KIB);
    expect([minor(), major()]).toEqual(["skipped", "skipped"]);
    allocate(2 * KIB);
    expect([minor(), minor(), major(), major()]).toEqual(["completed", "skipped", "completed", "skipped"]);
    allocate(MIB);
    expect([major(), minor()]).toEqual(["completed", "skipped"]);
    expect(heap.stats()).toMatchObject({ triggers: { bytes: 3 }, outcomes: { completed: 3, skipped: 5 } });
  });

  test("time: 1.2 s as well, unless 64 MiB have piled up", () => {
    const { heap, time, allocate, outcome } = manual();
    const after = (ms, bytes) => {
      time.now += ms;
      allocate(bytes);
      return outcome({ when: "time" });
    };
    expect([after(1199, MIB), after(1, 0)]).toEqual(["skipped", "completed"]);
    expect([after(60_000, KIB), after(0, MIB)]).toEqual(["skipped", "completed"]);
    expect([after(0, 63 * MIB), after(0, MIB)]).toEqual(["skipped", "completed"]);
    expect(heap.stats().lastCollection.major.trigger).toBe("time");
  });

  test("time-if-active: the time counts only inside run", () => {
    const { m, time, allocate, outcome } = manual();
    const request = () => outcome({ when: "time-if-active" });
    allocate(MIB);
    expect([m.run(request), request()]).toEqual(["skipped", "completed"]);
    allocate(MIB);
    time.now += 1200;
    expect(m.run(request)).toBe("completed");
  });

  test("never: does not collect", () => {
    const { heap, time, allocate, outcome, record } = manual();
    const outcomes = record("gc-outcome");
    allocate(2 * MIB);
    time.now += 1e6;
    expect([outcome({ when: "never" }), heap.stats().collections]).toEqual([
      "skipped",
      { minor: 0, major: 0 },
    ]);
    expect(outcomes).toEqual([[1, expect.any(String), "skipped"]]);
  });
});

describe("modes", () => {
  test("partial is a minor, and a major only when one is due", () =>
    inHeap({}, ({ heap, m, list }) => {
      heap.collect({ partial: true });
      expect(heap.stats().collections).toEqual({ minor: 1, major: 0 });
      heap.suspendCollection(() => list(60_000, m.allocMature));
      heap.collect({ partial: true });
      expect(heap.stats().collections.major).toBe(1);
    }));

  test("concurrent starts a cycle and returns; a plain request then finishes it and collects again", () =>
    inHeap(SLICED, ({ heap, m, list, count }) => {
      list(10_000, m.allocMature);
      expect([heap.collect({ concurrent: true }).outcome, heap.isCycleRunning()]).toEqual([
        "started-concurrent",
        true,
      ]);
      expect(heap.collect({ concurrent: true }).outcome).toBe("skipped");
      m.pop();
      heap.collect();
      expect([heap.isCycleRunning(), heap.stats().collections.major, count()]).toEqual([false, 2, 0]);
    }));

  test("concurrent completes at once where majors stop the world", () => {
    expect(open({ major: "marksweep" }).heap.collect({ concurrent: true }).outcome).toBe("completed");
  });

  test("exhaustive repeats while finalizers free more", () =>
    inHeap({}, ({ heap, m }) => {
      const finalize = (ref) => m.getF64(ref, 0) && m.freeHandle(m.getF64(ref, 0));
      const Owner = heap.defineType({ name: "Owner", size: 8, finalize });
      let handle = 0;
      times(5, () => {
        const owner = m.alloc(Owner);
        m.setF64(owner, 0, handle);
        handle = m.createHandle(owner);
      });
      m.freeHandle(handle);
      heap.collect({ exhaustive: true });
      expect(heap.stats()).toMatchObject({ usedBytes: 0, handles: 0 });
    }));

  test("exhaustive ends though a finalizer keeps coming back", () =>
    inHeap({}, ({ heap, m }) => {
      m.alloc(heap.defineType({ name: "Phoenix", size: 8, finalize: (ref) => m.reRegisterFinalize(ref) }));
      expect(heap.collect({ exhaustive: true }).outcome).toBe("completed");
    }));

  test("cacheCleanup calls the client first, unless the request is skipped", () => {
    const cleanCaches = vi.fn(() => m.freeHandle(cached));
    const { heap, m, pair, count } = open({ client: { cleanCaches } });
    const cached = m.run(() => m.createHandle(pair(1)));
    heap.collect();
    heap.collect({ cacheCleanup: true, when: "bytes" });
    expect(count()).toBe(1);
    heap.collect({ cacheCleanup: true });
    expect([count(), cleanCaches.mock.calls.length]).toEqual([0, 1]);
  });
});

describe("overrides", () => {
  test.each(["finish", "force"])("runningCycle %s completes the cycle and no more", (runningCycle) =>
    inHeap(SLICED, ({ heap, m, list, lengthOf }) => {
      const slot = list(10_000, m.allocMature);
      heap.collect({ concurrent: true });
      expect(heap.collect({ runningCycle }).outcome).toBe("completed");
      expect([heap.isCycleRunning(), heap.stats().collections.major, lengthOf(slot)]).toEqual([
        false,
        1,
        10_000,
      ]);
    }),
  );

  test("a timeout leaves the cycle running", () =>
    inHeap({ ...SLICED, nurserySize: "16m" }, ({ heap, m, list }) => {
      list(500_000, m.allocMature);
      heap.collect({ concurrent: true });
      expect([heap.collect({ runningCycle: "finish", timeout: 0 }).outcome, heap.isCycleRunning()]).toEqual([
        "timed-out",
        true,
      ]);
      expect(heap.collect({ runningCycle: "finish", timeout: 100_000 }).outcome).toBe("completed");
      expect(heap.stats().outcomes).toMatchObject({ "timed-out": 1, "started-concurrent": 1 });
    }));

  test("skipConservativeRoots ignores frames, but not pinned handles", () =>
    inHeap({}, ({ heap, m, pair, count }) => {
      m.setWord(m.pushFrame(1), 0, pair(1));
      const pinned = pair(2);
      const handle = m.createHandle(pinned, "pinned");
      heap.collect({ skipConservativeRoots: true });
      expect([count(), m.deref(handle)]).toEqual([1, pinned]);
    }));

  test("allowFinalizers runs them before returning", () =>
    inHeap({}, ({ heap, m }) => {
      const finalize = vi.fn();
      m.alloc(heap.defineType({ name: "File", size: 8, finalize }));
      heap.collect();
      expect(finalize).not.toHaveBeenCalled();
      heap.collect({ allowFinalizers: true });
      expect(finalize).toHaveBeenCalledOnce();
    }));

  test("suspension nests, honours explicit requests, yields at the limit, and ends with its scope", () =>
    inHeap({ maxHeapSize: "8m" }, ({ heap, churn, minor }) => {
      const collections = () => heap.stats().collections;
      const suspended = () => {
        expect(heap.suspendCollection(() => 7)).toBe(7);
        churn(4 * MIB);
        expect(collections()).toEqual({ minor: 0, major: 0 });
        expect(minor().outcome).toBe("completed");
        churn(20 * MIB);
        throw new Error("leaving");
      };
      expect(() => heap.suspendCollection(suspended)).toThrow("leaving");
      const before = collections();
      churn(MIB);
      expect([before.major > 0, collections().minor > before.minor]).toEqual([true, true]);
    }));

  test("an explicit minor in a suspension brings no major with it", () =>
    inHeap({}, ({ heap, m, list, minor }) => {
      heap.suspendCollection(() => {
        list(100_000, m.allocMature);
        minor();
      });
      expect(heap.stats().collections).toEqual({ minor: 1, major: 0 });
    }));

  test("a contradictory or malformed request is refused, and nothing is collected", () => {
    const { heap } = open();
    const requests = [
      { generation: 0, concurrent: true },
      { concurrent: true, inThread: true },
      { partial: true, exhaustive: true },
      { timeout: 5 },
      { runningCycle: "force", timeout: 5 },
      { runningCycle: "finish", timeout: -1 },
      { generation: 2 },
      { when: "soon" },
      { preset: "idel" },
      { concurrent: 1 },
      0,
      null,
    ];
    for (const request of requests)
      expect(() => heap.collect(request), JSON.stringify(request)).toThrow(failure("BAD_REQUEST"));
    expect(() => heap.collect({ generaton: 0 })).toThrow(failure("BAD_REQUEST", /"generation"/));
    expect(heap.stats().collections).toEqual({ minor: 0, major: 0 });
  });
});

test.each([
  ["allocation", "time", false, false],
  ["idle", "idle", true, true],
  ["end-of-task", "end-of-task", false, true],
  ["out-of-memory", "out-of-memory", true, true],
  ["suspend", "suspend", true, true],
])("the %s preset has the trigger %s", (preset, trigger, evenIfEmpty, cleans) => {
  const cleanCaches = vi.fn();
  const { heap, time, allocate, outcome, record } = manual({ major: "marksweep", client: { cleanCaches } });
  expect(outcome({ preset })).toBe(evenIfEmpty ? "completed" : "skipped");
  const begins = record("gc-begin");
  allocate(MIB);
  time.now += 1200;
  expect(heap.collect({ preset })).toMatchObject({ outcome: "completed", trigger });
  expect([begins[0][2], heap.stats().triggers[trigger] > 0, cleanCaches.mock.calls.length > 0]).toEqual([
    trigger,
    true,
    cleans,
  ]);
});

describe("the idle collector", () => {
  test.each([{}, SLICED])(
    "frees garbage while the loop is quiet, then rests, and can be stopped (%o)",
    async (options) => {
      const { heap, m, churn } = open({ nurserySize: "8m", ...options });
      const stop = heap.collectWhenIdle({ quietMs: 1 });
      m.run(() => churn(2 * MIB));
      await vi.waitUntil(() => heap.stats().collections.major === 1, { timeout: 60_000, interval: 5 });
      await sleep(30);
      expect(heap.stats()).toMatchObject({
        usedBytes: 0,
        collections: { major: 1 },
        lastCollection: { major: { trigger: "idle" } },
      });
      stop();
      m.run(() => churn(2 * MIB));
      await sleep(30);
      expect(heap.stats().collections.major).toBe(1);
    },
  );

  test("never keeps the process alive", () => {
    const program =
      'import { createHeap } from "sgen-gc"; createHeap().collectWhenIdle(); console.log("done");';
    const output = execFileSync(process.execPath, ["--input-type=module", "-e", program], {
      timeout: 60_000,
    });
    expect(String(output)).toBe("done\n");
  });
});

test("memory held outside the heap brings on majors", () => {
  const { heap } = open();
  heap.adjustExternalMemory(KIB);
  expect(heap.stats()).toMatchObject({ externalBytes: KIB, collections: { major: 0 } });
  times(100, () => heap.adjustExternalMemory(10 * MIB));
  const { triggers } = heap.stats();
  expect(triggers["external-memory"] > 0 && triggers["external-memory"] < 50).toBe(true);
  heap.adjustExternalMemory(-1000 * MIB);
  expect(heap.stats().externalBytes).toBe(KIB);
  expect(() => heap.adjustExternalMemory(NaN)).toThrow(failure("BAD_ARGUMENT"));
});

test("mode=pause warms the collector up where neither its own counters nor a diagnostics channel can see", () => {
  const program = `
  import { subscribe } from "node:diagnostics_channel";
  import { createHeap } from "sgen-gc";
  let heard = 0;
  subscribe("sgen-gc:gc-end", () => heard++);
  const heap = createHeap({ mode: "pause" });
  const before = [heard, heap.stats().pauses.count];
  heap.collect();
  console.log(...before, heard);`;
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", program], { encoding: "utf8" })).toBe(
    "0 0 1\n",
  );
});
