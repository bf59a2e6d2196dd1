import { describe, expect, test } from "vitest";
import { failure, inHeap, KIB, MIB, open, PAIR_SIZE, times } from "./fixture.js";

describe("stats", () => {
  test("count collections, and a major is not a minor", () =>
    inHeap({}, ({ heap, minor, major, churn }) => {
      expect(heap.stats()).toMatchObject({
        usedBytes: 0,
        allocatedBytes: 0,
        timeInGc: 0,
        pauses: { count: 0 },
      });
      churn(300 * KIB);
      minor();
      times(3, major);
      const stats = heap.stats();
      expect(stats.collections).toEqual({ minor: 2, major: 3 });
      expect(stats).toMatchObject({
        inducedCollections: 4,
        triggers: { explicit: 4, "nursery-full": 1 },
        pauses: { count: 5 },
        threads: { mutators: 1, collectors: 0 },
        maxHeapSize: 64 * MIB,
      });
      const { minor: lastMinor, major: lastMajor } = stats.lastCollection;
      expect(lastMajor.startMs).toBeGreaterThanOrEqual(lastMinor.startMs + lastMinor.durationMs);
      const ascending = [0, lastMajor.durationMs, stats.pauses.maxMs, stats.pauses.totalMs];
      expect(new Set(ascending).size > 2 && ascending.toSorted((a, b) => a - b)).toEqual(ascending);
      expect(stats.timeInGc > 0 && stats.timeInGc <= 1).toBe(true);
    }));

  test("count bytes by space, exactly", () =>
    inHeap({}, ({ heap, m, Bytes, list, pair, minor, major }) => {
      const LARGE = 20 * KIB;
      list(100);
      times(50, (i) => pair(i));
      m.push(m.allocArray(Bytes, LARGE - 12));
      const allocatedBytes = 150 * PAIR_SIZE + LARGE;
      expect(heap.stats()).toMatchObject({
        allocatedBytes,
        usedBytes: allocatedBytes,
        nursery: { usedBytes: 150 * PAIR_SIZE },
      });
      minor();
      const promotedBytes = 100 * PAIR_SIZE;
      expect(heap.stats()).toMatchObject({
        allocatedBytes,
        promotedBytes,
        usedBytes: promotedBytes + LARGE,
        committedBytes: (256 + 16) * KIB + LARGE,
        nursery: { usedBytes: 0, survivedBytes: promotedBytes, size: 256 * KIB },
        major: { usedBytes: promotedBytes, blocks: 1, blockBytes: 16 * KIB },
        large: { usedBytes: LARGE, objects: 1 },
      });
      major();
      expect(heap.stats()).toMatchObject({
        promotedBytes,
        major: { survivedBytes: promotedBytes },
        large: { survivedBytes: LARGE },
      });
      expect(heap.stats().reservedBytes).toBe(heap.memory.u8.length);
    }));

  test("count what was kept only to be finalized", () =>
    inHeap({}, ({ heap, m, major }) => {
      const File = heap.defineType({ name: "File", size: 8, finalize() {} });
      times(3, () => m.alloc(File));
      major();
      expect(heap.stats().finalization).toEqual({ pending: 3, survivors: 3, survivorBytes: 48 });
      heap.runFinalizers();
      major();
      expect(heap.stats().finalization).toEqual({ pending: 0, survivors: 0, survivorBytes: 0 });
    }));
});

test("segments do not overlap, and add up to what is committed", () =>
  inHeap({}, ({ heap, m, Bytes, list, pair, major }) => {
    list(20_000);
    m.push(m.allocArray(Bytes, 100_000));
    m.freeze(pair(1));
    major();
    const segments = heap.segments().sort((a, b) => a.address - b.address);
    expect(new Set(segments.map(({ kind }) => kind))).toEqual(
      new Set(["nursery", "small", "large", "frozen"]),
    );
    expect(
      segments.slice(1).filter(({ address }, i) => address < segments[i].address + segments[i].size),
    ).toEqual([]);
    const total = segments.reduce((sum, { size }) => sum + size, 0);
    expect(Math.abs(total - heap.stats().committedBytes)).toBeLessThan(4 * KIB);
  }));

describe("a walk", () => {
  test("reports roots, the finalizer queue, handles, ephemerons and objects, in that order", () =>
    inHeap({}, ({ heap, m, Pair, pair, major }) => {
      const File = heap.defineType({ name: "File", size: 8, finalize() {}, critical: true });
      const Table = heap.defineArrayType({ name: "Table", elementSize: 8, ephemerons: true });
      const tracking = m.createHandle(m.alloc(File), "weak-track");
      major();
      const [file, table, a, b, c] = [m.deref(tracking), m.allocArray(Table, 2), pair(1), pair(2), pair(3)];
      const frozen = m.freeze(c).root;
      m.push(a);
      m.push(5);
      m.setWord(m.pushFrame(2), 1, b + 6);
      m.setRangeRoot(heap.addRootRange({ kind: "precise", slots: 2 }), 1, table);
      [
        [a, 0, 5],
        [a, 4, b],
        [table, 8, a],
        [table, 12, c],
      ].forEach((store) => m.setRef(...store));

      const calls = [];
      const names = ["root", "finalizerQueue", "handle", "ephemeron", "object"];
      const copy = (value) => (Array.isArray(value) ? [...value] : value);
      heap.walk(
        Object.fromEntries(names.map((name) => [name, (...args) => calls.push([name, ...args.map(copy)])])),
      );
      const order = calls.map(([name]) => names.indexOf(name));
      expect(order).toEqual(order.toSorted());
      expect(new Set(calls)).toEqual(
        new Set([
          ["root", a, "stack", heap.threadId],
          ["root", b, "conservative", heap.threadId],
          ["root", table, "range", 0],
          ["root", frozen, "frozen", 0],
          ["finalizerQueue", file, true],
          ["handle", tracking, "weak-track", file, undefined],
          ["ephemeron", table, a, c],
          ["object", file, File, 16, [], []],
          ["object", table, Table, 32, [], []],
          ["object", a, Pair, PAIR_SIZE, [b], [4]],
          ...[b, c, frozen].map((ref) => ["object", ref, Pair, PAIR_SIZE, [], []]),
        ]),
      );
    }));

  test("lets a visitor read but not allocate, and survives one that throws", () => {
    const { heap, m, Pair, pair, valueOf, major } = open({ checked: true });
    m.run(() => m.createHandle(pair(7)));
    const values = [];
    heap.walk({ object: (ref) => values.push(valueOf(ref)) });
    expect(values).toEqual([7]);
    expect(() => heap.walk({ object: () => m.alloc(Pair) })).toThrow(failure("IN_CALLBACK"));
    expect(major().outcome).toBe("completed");
  });
});

test("a checked heap's segments hold a pinned object that its nursery has moved on from", () =>
  inHeap({ checked: true }, ({ m, pair, minor, spaceOf }) => {
    const ref = m.deref(m.createHandle(pair(7), "pinned"));
    minor();
    expect(spaceOf(ref)).toBe("nursery");
  }));
