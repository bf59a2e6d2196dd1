import { OutOfMemoryError, SgenError } from "sgen-gc";
import { describe, expect, test } from "vitest";
import { failure, inHeap, KIB, MIB, PAIR_SIZE, times } from "./fixture.js";

/** The size of the old generation at the start of each major, while 16 KiB objects are made and dropped. */
function sizesAtMajors({ heap, m, Bytes }, count) {
  const sizes = [];
  while (sizes.length < count) {
    const { collections, committedBytes, nursery } = heap.stats();
    m.allocArray(Bytes, 16 * KIB - 16);
    if (heap.stats().collections.major > collections.major) sizes.push((committedBytes - nursery.size) / MIB);
  }
  return sizes;
}

describe("growth", () => {
  test.each([
    ["four nurseries", {}, 0, 1],
    ["defaultAllowanceRatio nurseries", { defaultAllowanceRatio: 10 }, 0, 2.5],
    ["a third of what survived", {}, 30, 40],
    ["the room under a soft limit", { softHeapLimit: "33m" }, 30, 33],
    ["a floor above a soft limit", { softHeapLimit: "16m" }, 30, 31],
  ])("is allowed by %s", (_, options, liveMib, expectedMib) =>
    inHeap({ major: "marksweep", debug: {}, ...options }, (fixture) => {
      times(liveMib, () => fixture.m.push(fixture.m.allocArray(fixture.Bytes, MIB - 16)));
      fixture.major();
      for (const size of sizesAtMajors(fixture, 2)) expect(Math.abs(size - expectedMib)).toBeLessThan(0.3);
    }),
  );

  test("above a soft limit, majors stop the world", () => {
    const cycles = ["8m", 0].map((softHeapLimit) => {
      let stats;
      inHeap({ softHeapLimit, workers: 0, concurrentThreshold: 0 }, (fixture) => {
        fixture.m.push(fixture.m.allocArray(fixture.Bytes, 10 * MIB));
        fixture.major();
        const before = fixture.heap.stats().marking.concurrentCycles;
        sizesAtMajors(fixture, 2);
        stats = fixture.heap.stats().marking.concurrentCycles - before;
      });
      return stats;
    });
    expect(cycles.map(Boolean)).toEqual([false, true]);
  });

  test("explicit minors still lead to a major", () =>
    inHeap({}, ({ heap, m, list, minor }) => {
      for (let i = 0; i < 100; i++) {
        list(4000);
        minor();
        m.pop();
      }
      const { collections, triggers, committedBytes } = heap.stats();
      expect([collections.major > 3, triggers["nursery-full"] ?? 0, committedBytes < 2 * MIB]).toEqual([
        true,
        0,
        true,
      ]);
    }));
});

describe.each([
  "major=marksweep",
  "minor=split",
  "minor=sticky",
  "checked",
  "workers=0,concurrent-threshold=0",
  "workers=0,concurrent-threshold=0,compaction=concurrent",
])("at the hard limit (%s)", (params) => {
  const options = { maxHeapSize: "2m", params };

  test.each(["alloc", "allocMature", "allocPinned"])(
    "%s throws after a major, and the heap stays usable",
    (call) =>
      inHeap(options, ({ heap, m, pair, prepend, list, lengthOf, record }) => {
        const ends = record("gc-end");
        const slot = m.push(0);
        let made = 0;
        const fill = () => {
          for (; made < MIB; made++) prepend(slot, pair(made, m[call]));
        };
        expect(fill).toThrow(OutOfMemoryError);
        expect(ends.slice(-2).map(([generation]) => generation)).toContain(1);
        expect(fill).toThrow(failure("OUT_OF_MEMORY", /maxHeapSize|limit/));
        heap.verify();
        expect(lengthOf(slot)).toBe(made);
        expect(made * PAIR_SIZE).toBeGreaterThan(1.7 * MIB);
        expect(heap.stats().committedBytes).toBeLessThanOrEqual(2 * MIB);
        m.pop();
        expect(lengthOf(list(60_000, m[call]))).toBe(60_000);
      }),
  );

  test("a large allocation succeeds if the heap is garbage, even during a cycle", () =>
    inHeap(options, ({ heap, m, Bytes }) => {
      for (let i = 0; i < 6; i++) {
        m.push(m.allocArray(Bytes, 1.5 * MIB));
        if (i % 2) heap.collect({ concurrent: true });
        m.pop();
      }
      expect(heap.stats().large.objects).toBe(1);
    }));

  test("sparse blocks give way to a large object, if objects can move", () =>
    inHeap(options, ({ heap, m, Bytes, pair, prepend, lengthOf }) => {
      const slot = m.push(0);
      heap.suspendCollection(() =>
        times(70_000, (i) => (i % 10 ? pair(0, m.allocMature) : prepend(slot, pair(i / 10, m.allocMature)))),
      );
      const allocate = () => m.allocArray(Bytes, MIB);
      if (heap.traits.moving) expect(m.length(allocate())).toBe(MIB);
      else expect(allocate).toThrow(OutOfMemoryError);
      expect(lengthOf(slot)).toBe(7000);
    }));
});

test("a request beyond the whole heap is an OutOfMemoryError", () =>
  inHeap({}, ({ m, Bytes }) => {
    expect(() => m.allocArray(Bytes, 65 * MIB)).toThrow(OutOfMemoryError);
    expect(new OutOfMemoryError("")).toBeInstanceOf(SgenError);
  }));

test("running out of room while promoting pins objects in place, and a major follows", () =>
  inHeap({ maxHeapSize: "2m" }, ({ heap, m, Bytes, list, lengthOf, minor, major, count }) => {
    const ballast = m.push(m.allocArray(Bytes, 1.75 * MIB - 40 * KIB));
    major();
    const slot = list(8000);
    const before = heap.stats();
    minor();
    const after = heap.stats();
    expect([lengthOf(slot), count()]).toEqual([8000, 8000]);
    expect(after.nursery.usedBytes).toBeGreaterThan(100 * KIB);
    expect(after.collections.major).toBeGreaterThan(before.collections.major);
    expect(after.triggers["promotion-failed"]).toBeGreaterThan(0);
    heap.verify();
    m.setRoot(ballast, 0);
    times(2, major);
    expect([lengthOf(slot), heap.stats().nursery.usedBytes]).toEqual([8000, 0]);
  }));

test("the largest heap works up to its last addresses", () =>
  inHeap(
    { maxHeapSize: "4g", debug: {}, major: "marksweep" },
    ({ m, Bytes, Vector, attach, valueAt, list, lengthOf, major }) => {
      // Untouched pages cost nothing.
      times(7, () => m.push(m.allocArray(Bytes, 500 * MIB)));
      const [vector, cells] = [m.push(m.allocArray(Vector, 10_000)), list(50_000)];
      attach(vector, 39_996, 1);
      major();
      expect([valueAt(vector, 39_996), lengthOf(cells)]).toEqual([1, 50_000]);
      expect(m.getRef(m.getRoot(vector), 39_996)).toBeGreaterThan(3500 * MIB);
    },
  ));
