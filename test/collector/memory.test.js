// How much memory a heap takes, how much of it a program can use, and when it goes back to the system.

import { execFileSync } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createHeap, OutOfMemoryError } from "sgen-gc";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { dice } from "../../dist/platform/dice.js";
import { inHeap, KIB, MIB, open, times } from "./fixture.js";

const { MODEL_RUNS = 4, MODEL_SEED = 2026 } = process.env;
const UNSIZED = { nurserySize: undefined, debug: {} };

describe("the linear memory", () => {
  const cases = [1, 5, 64, 1024, 3000].flatMap((size) =>
    ["", "minor=sticky", "minor=none", "minor=split", "mode=throughput,workers=3"].map((params) => [
      size,
      params,
    ]),
  );

  test.each(cases)("for %d MiB is at most a quarter and 32 MiB more, with %j", (size, params) => {
    const { heap } = open({ ...UNSIZED, maxHeapSize: size * MIB, params });
    expect(heap.stats().reservedBytes).toBeLessThanOrEqual((1.25 * size + 32) * MIB);
  });

  function refuseAbove(bytes) {
    const { Memory } = WebAssembly;
    const spy = vi.spyOn(WebAssembly, "Memory").mockImplementation(function (limits) {
      if (limits.maximum * 64 * KIB > bytes) throw new RangeError("could not allocate memory");
      return new Memory(limits);
    });
    onTestFinished(() => spy.mockRestore());
  }

  test("is smaller where the platform refuses the default", () => {
    refuseAbove(400 * MIB);
    expect(open(UNSIZED_DEFAULT).heap.stats().maxHeapSize).toBe(256 * MIB);
  });

  test("is never smaller than the program asked for", () => {
    refuseAbove(400 * MIB);
    expect(() => createHeap({ maxHeapSize: "1g" })).toThrow(OutOfMemoryError);
  });

  const UNSIZED_DEFAULT = { ...UNSIZED, maxHeapSize: undefined };
});

describe("a fragmented heap", () => {
  /** Fills the heap with 64 KiB arrays, and returns handles to every fourth. */
  function scatter({ heap, m, Bytes }, kind) {
    const handles = [];
    while (heap.stats().committedBytes < 62 * MIB) {
      const ref = m.allocArray(Bytes, 64 * KIB);
      m.setI32(ref, 60 * KIB, handles.length);
      handles.push(m.createHandle(ref, kind));
    }
    return handles.filter((handle, i) => i % 4 === 0 || m.freeHandle(handle));
  }

  test("moves large objects together before it gives up, and tells of each move", () =>
    inHeap({}, (fixture) => {
      const { heap, m, Bytes, record } = fixture;
      const handles = scatter(fixture);
      const places = new Map(handles.map((handle) => [m.deref(handle), m.deref(handle)]));
      const moves = record("gc-obj-moved");
      m.allocArray(Bytes, 32 * MIB);
      for (const [to, from] of moves) places.set(from, to);
      expect(heap.stats().pageCompactions).toBe(1);
      expect(handles.map(m.deref)).toEqual([...places.values()]);
      expect(handles.map((handle) => m.getI32(m.deref(handle), 60 * KIB))).toEqual(
        handles.map((_, i) => 4 * i),
      );
    }));

  test("leaves pinned ones where they are, and says how much is live, free and pinned", () =>
    inHeap({}, (fixture) => {
      const { m, Bytes } = fixture;
      const handles = scatter(fixture, "pinned");
      const before = handles.map(m.deref);
      const bytes = handles.length * 68 * KIB;
      expect(() => m.allocArray(Bytes, 32 * MIB)).toThrow(
        new RegExp(`\\d+ are live, \\d+ are free, and ${bytes} are on pinned pages`),
      );
      expect(handles.map(m.deref)).toEqual(before);
    }));

  test.each([5, 6, 9])("packs blocks that alternate with objects of %d pages", (pages) =>
    inHeap({ ...UNSIZED, maxHeapSize: "32m" }, ({ heap, m, Vector }) => {
      const list = m.push(0);
      let count = 0;
      expect(() => {
        for (; ; count++) {
          const ref = m.allocMature(Vector, count % 5 ? 1000 : pages * KIB - 100);
          m.setRef(ref, 0, m.getRoot(list));
          m.setRoot(list, ref);
        }
      }).toThrow(OutOfMemoryError);
      expect(heap.stats().usedBytes).toBeGreaterThan(0.9 * 32 * MIB);
      for (let ref = m.getRoot(list); ref !== 0; ref = m.getRef(ref, 0)) count--;
      expect(count).toBe(0);
    }),
  );

  const MIXES = {
    "growing values": (roll, step) => 100 + step * 40,
    "small objects": (roll) => 8 * (1 + (roll() % 64)),
    "medium objects": (roll) => 500 + (roll() % 7500),
    "objects of a few pages": (roll) => 8 * KIB + (roll() % (24 * KIB)),
    "any size": (roll) => Math.floor(2 ** (4 + (roll() % 1600) / 100)),
  };
  const runs = times(Number(MODEL_RUNS) + 1, (i) => [Object.keys(MIXES)[i % 5], Number(MODEL_SEED) + i]);

  test.each(runs)("gives up on %s only beyond nine tenths of maxHeapSize, seed %d", (mix, seed) =>
    inHeap({ ...UNSIZED, maxHeapSize: "32m" }, ({ heap, m, Bytes, Vector }) => {
      const roll = dice(Math.imul(seed, 0x9e3779b1));
      const table = m.push(m.allocArray(Vector, 256 * KIB));
      const lengths = [];
      let length;
      expect(() => {
        for (let step = 0; ; step++) {
          const index = step % 3 === 2 ? (roll() * 2 ** 16 + roll()) % lengths.length : lengths.length;
          const ref = m.allocArray(Bytes, (length = MIXES[mix](roll, step)));
          m.setRef(m.getRoot(table), 4 * index, ref);
          lengths[index] = length;
        }
      }).toThrow(OutOfMemoryError);
      expect(heap.stats().usedBytes + length).toBeGreaterThan(0.9 * 32 * MIB);
      expect(lengths.map((_, i) => m.length(m.getRef(m.getRoot(table), 4 * i)))).toEqual(lengths);
    }),
  );
});

test("short-lived large objects keep the heap under twice its live data", () =>
  inHeap({ ...UNSIZED, maxHeapSize: "1g" }, ({ heap, m, Bytes, list }) => {
    list(2_000_000);
    const live = heap.stats().usedBytes;
    let peak = 0;
    for (let i = 0; i < 1000; i++) {
      m.allocArray(Bytes, 256 * KIB);
      peak = Math.max(peak, heap.stats().committedBytes);
    }
    expect(peak).toBeLessThan(2 * live);
  }));

test("a synchronous loop can drop more finalizable objects than the table holds", () => {
  const { heap, m } = open({ ...UNSIZED, maxHeapSize: "16m" });
  let finalized = 0;
  const File = heap.defineType({ name: "File", size: 8, finalize: () => void finalized++ });
  for (let i = 0; i < 600; i++) m.run(() => times(1000, () => m.alloc(File)));
  heap.collect({ exhaustive: true });
  expect(finalized).toBe(600_000);
});

test("a large heap that has stopped growing gets ever rarer majors", async () => {
  let now = 0;
  const { heap, m, Bytes } = open({ ...UNSIZED, maxHeapSize: "256m", workers: 0, clock: () => now });
  m.run(() => m.createHandle(m.allocArray(Bytes, 80 * MIB)));
  heap.collect();
  /** Whether a major comes when so many seconds have passed. A large allocation gives the thread its turn. */
  async function comesAfter(seconds) {
    const before = heap.stats().triggers.idle ?? 0;
    now += 1000 * seconds;
    await setTimeout(60);
    m.run(() => m.allocArray(Bytes, 10_000));
    heap.waitFor("cycle");
    return (heap.stats().triggers.idle ?? 0) > before;
  }
  const seen = [];
  for (const seconds of [4, 2, 9, 2]) seen.push(await comesAfter(seconds));
  expect(seen).toEqual([false, true, false, true]);
});

describe.runIf(process.platform === "linux")("after a spike of 256 MiB is dropped", () => {
  /** Megabytes above what the process had before the spike. */
  function after(how, ...flags) {
    const program = fileURLToPath(new URL("spike.js", import.meta.url));
    return JSON.parse(execFileSync(process.execPath, [...flags, program, how], { encoding: "utf8" }));
  }

  test.each(["decommit", "out-of-memory", "suspend", "close", "close with a reserve", "a worker's request"])(
    "%s gives it all back",
    (how) => {
      const { rss, resident, isIntact } = after(how);
      expect(rss).toBeLessThan(32);
      expect(resident).toBeLessThan(8);
      expect(isIntact).toBe(true);
    },
  );

  test("all that the next cycle does not need goes back unasked", () => {
    const { rss, resident, isIntact } = after("time");
    expect(rss).toBeLessThan(72);
    expect(Math.abs(rss - resident)).toBeLessThan(32);
    expect(isIntact).toBe(true);
  });

  test("a process that cannot load koffi keeps it, says so, and goes on", () => {
    const { rss, resident, isIntact } = after("decommit", "--no-addons");
    expect(Math.min(rss, resident)).toBeGreaterThan(250);
    expect(isIntact).toBe(true);
  });
});
