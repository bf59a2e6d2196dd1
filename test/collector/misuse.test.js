// After each of these the heap is still whole: the fixture verifies it.

import { createHeap, logCollections } from "sgen-gc";
import { afterEach, describe, expect, test, vi } from "vitest";
import { failure, inHeap, MIB, open, times, VALUE } from "./fixture.js";

describe.each(["major=marksweep", "checked", "minor=sticky", "compaction=concurrent"])(
  "with %s",
  (params) => {
    test("bad lengths are refused", () =>
      inHeap({ params }, ({ m, Vector }) => {
        for (const allocate of [m.allocArray, m.allocPinned, m.allocMature]) {
          for (const length of [-1, 1.5, NaN, Infinity, 2 ** 32, 2 ** 32 + 1, 2 ** 53, "3", 3n, null]) {
            expect(() => allocate(Vector, length), `${length}`).toThrow(failure("BAD_LENGTH", /length/));
          }
          expect(() => allocate(Vector, 2 ** 30)).toThrow(
            failure(expect.stringMatching(/BAD_LENGTH|OUT_OF_MEMORY/)),
          );
        }
        expect(() => m.allocArray(Vector)).toThrow(failure("BAD_LENGTH"));
        for (const words of [-1, 0.5, NaN]) expect(() => m.pushFrame(words)).toThrow(failure("BAD_LENGTH"));
      }));

    test("a wrong kind of type is refused", () => {
      const foreign = open().Pair;
      inHeap({ params }, ({ m, Pair, Vector }) => {
        m.alloc(Pair);
        const calls = [
          ...[Vector, foreign, undefined, null, 1, { id: Pair.id }].map((type) => () => m.alloc(type)),
          () => m.allocArray(Pair, 1),
          () => m.allocString(Vector, "text"),
          () => m.allocBatch(Vector, 1),
          () => m.allocBatch(Pair, 0),
        ];
        for (const call of calls)
          expect(call).toThrow(failure(expect.stringMatching(/^BAD_(ARGUMENT|LENGTH)/)));
      });
    });

    test("the root stack neither overflows nor underflows unnoticed", () =>
      inHeap({ params, rootStackSize: 256 }, ({ m, pair, major, valueOf }) => {
        expect(() => m.pop()).toThrow(failure("ROOT_STACK_UNDERFLOW"));
        const slots = times(64, (i) => m.push(pair(i)));
        expect(() => m.push(0)).toThrow(failure("ROOT_STACK_OVERFLOW", /rootStackSize/));
        expect(() => m.pushFrame(MIB)).toThrow(failure("ROOT_STACK_OVERFLOW"));
        major();
        expect(slots.map(m.getRoot).map(valueOf)).toEqual(times(64, (i) => i));
      }));

    test.each(["gc-begin", "gc-end", "gc-major-obj-alloc-mature"])(
      "a listener to %s cannot allocate or collect",
      (probe) =>
        inHeap({ params }, ({ heap, m, Pair, list, lengthOf, major, errors }) => {
          const slot = list(100);
          const calls = [
            () => m.alloc(Pair),
            () => m.run(() => m.allocMature(Pair)),
            major,
            () => heap.runFinalizers(),
          ];
          const detach = calls.map((call) => heap.probes.on(probe, call));
          m.allocMature(Pair);
          major();
          detach.forEach((each) => each());
          expect(errors.splice(0).map((error) => error.cause)).toEqual(
            Array(4).fill(failure("IN_CALLBACK", /listener/)),
          );
          expect(lengthOf(slot)).toBe(100);
        }),
    );

    test("allocation outside run is refused", () => {
      const { m, Pair, Vector } = open({ params });
      m.run(() => m.alloc(Pair));
      for (const call of [
        () => m.alloc(Pair),
        () => m.allocArray(Vector, 1),
        () => m.allocPinned(Pair),
        () => m.push(0),
      ]) {
        expect(call).toThrow(failure("OUTSIDE_RUN"));
      }
    });

    test("use after close is refused, and a second close is harmless", () => {
      const { heap, m, Pair } = open({ params });
      const handle = m.run(() => m.createHandle(m.alloc(Pair)));
      heap.close();
      heap.close();
      const calls = [
        () => m.run(() => {}),
        () => m.alloc(Pair),
        () => m.push(0),
        () => m.deref(handle),
        () => m.freeHandle(handle),
        () => heap.defineType({ name: "Late", size: 0 }),
        () => heap.walk({}),
        ...["collect", "verify", "runFinalizers", "share", "segments"].map((name) => () => heap[name]()),
      ];
      for (const call of calls) expect(call, String(call)).toThrow(failure("HEAP_CLOSED"));
    });
  },
);

describe("a checked heap", () => {
  const checked = { checked: true, debug: {} };

  test.each([
    ["moved", "alloc", true, "simple"],
    ["died young", "alloc", false, "simple"],
    ["moved among the survivors", "alloc", true, "split"],
    ["died old", "allocMature", false, "simple"],
    ["died in a sticky heap", "alloc", false, "sticky"],
  ])("refuses a Ref to an object that %s, though others were made since", (_, call, rooted, minor) =>
    inHeap({ ...checked, minor }, ({ m, Pair, major }) => {
      const stale = m[call](Pair);
      if (rooted) m.push(stale);
      major();
      const [fresh] = times(100, () => m[call](Pair));
      const calls = [
        () => m.getI32(stale, VALUE),
        () => m.getRef(stale, 0),
        () => m.setRef(stale, 0, 0),
        () => m.setRef(fresh, 0, stale),
        () => m.storeRef(fresh, 0, stale),
        () => m.push(stale),
        () => m.createHandle(stale),
        () => m.hash(stale),
        () => m.clone(stale),
      ];
      for (const use of calls) expect(use, String(use)).toThrow(failure("BAD_REF"));
    }),
  );

  test("refuses a dead large object, null, an immediate, an interior pointer and another heap's Ref", () => {
    const other = open(checked);
    const foreign = other.m.run(() => other.pair(1));
    inHeap(checked, ({ m, Pair, Bytes, major }) => {
      const large = m.allocArray(Bytes, 50_000);
      major();
      m.allocArray(Bytes, 50_000);
      const live = m.alloc(Pair);
      for (const ref of [
        large,
        0,
        live + 1,
        live + 8,
        live + 0.5,
        foreign,
        -8,
        NaN,
        undefined,
        2 ** 32 + live,
      ]) {
        expect(() => m.getI32(ref, VALUE), `${ref}`).toThrow(failure("BAD_REF"));
      }
    });
  });

  test("refuses an offset that is out of bounds, misaligned, or of the wrong kind", () =>
    inHeap(checked, ({ m, Pair, Vector, Bytes }) => {
      const [pair, vector, bytes] = [m.alloc(Pair), m.allocArray(Vector, 3), m.allocArray(Bytes, 9)];
      const calls = [
        ...[12, -4, 10, 8.5, NaN, undefined].map((offset) => () => m.getI32(pair, offset)),
        () => m.getF64(pair, 8),
        () => m.getRef(vector, 12),
        () => m.setU8(bytes, 9, 0),
        () => m.getF64(bytes, 4),
        () => m.getRef(pair, VALUE),
        () => m.setRef(bytes, 0, pair),
      ];
      for (const call of calls) expect(call, String(call)).toThrow(failure("BAD_OFFSET"));
      const overwrites = [
        () => m.setI32(pair, 4, 1),
        () => m.setU8(vector, 11, 1),
        () => m.setF64(pair, 0, 1),
        () => m.addI32(pair, 0, 1),
      ];
      for (const call of overwrites) expect(call, String(call)).toThrow(failure("BAD_OFFSET", /reference/));
    }));

  test("refuses a popped slot or frame", () =>
    inHeap(checked, ({ m }) => {
      const [slot, frame] = m.run(() => [m.push(0), m.pushFrame(1)]);
      for (const call of [() => m.getRoot(slot), () => m.setRoot(slot, 0), () => m.setWord(frame, 0, 0)]) {
        expect(call).toThrow(failure(expect.stringMatching(/^BAD_|UNDERFLOW/)));
      }
    }));

  test("refuses access outside run", () => {
    const { m, Pair } = open(checked);
    const [ref, handle] = m.run(() => [m.allocPinned(Pair)].flatMap((made) => [made, m.createHandle(made)]));
    for (const call of [
      () => m.getI32(ref, VALUE),
      () => m.setRef(ref, 0, 0),
      () => m.deref(handle),
      () => m.hash(ref),
    ]) {
      expect(call, String(call)).toThrow(failure("OUTSIDE_RUN"));
    }
  });
});

describe("stress options", () => {
  afterEach(() => vi.unstubAllEnvs());

  test.each([1, 7])("collectEvery %i collects that often, whatever is allocated", (collectEvery) =>
    inHeap({ debug: { collectEvery } }, ({ heap, m, Pair, Bytes }) => {
      times(14, () => [
        m.alloc(Pair),
        m.allocArray(Bytes, 1),
        m.allocArray(Bytes, 9000),
        m.allocPinned(Pair),
        m.allocMature(Pair),
      ]);
      expect(heap.stats().triggers.stress).toBe(70 / collectEvery);
    }),
  );

  test("poison fills what is freed or moved, in every space", () =>
    inHeap({}, ({ heap, m, Bytes, major }) => {
      const refs = [m.allocArray(Bytes, 64), m.allocMature(Bytes, 64), m.allocArray(Bytes, 9000)];
      refs.push(m.getRoot(m.push(m.allocPinned(Bytes, 500))), m.getRoot(m.push(m.allocArray(Bytes, 64))));
      major();
      expect(refs.map((ref) => heap.memory.u8[ref + 40])).toEqual([0xdb, 0xdb, 0xdb, 0, 0xdb]);
    }));

  test("the environment configures a program that does not ask for it", () => {
    vi.stubEnv("SGEN_GC_PARAMS", "Nursery-Size = 64KiB,");
    vi.stubEnv("SGEN_GC_DEBUG", "checked");
    const { heap } = open({ params: "nursery-size=1m" });
    expect([heap.stats().nursery.size, heap.traits.checked]).toEqual([65_536, true]);
    vi.stubEnv("SGEN_GC_PARAMS", "nursery=1m");
    expect(() => createHeap()).toThrow(failure("BAD_OPTION", /SGEN_GC_PARAMS.*nursery-size/));
  });
});

test.each([
  ["allThreads", ({ heap }) => heap.probes.on("gc-end", () => {}, { threads: "all" })],
  ["allThreads", ({ heap }) => heap.probes.attach({}, { allthreads: true })],
  ["depth", ({ heap }) => heap.probes.sampleAllocations({ dept: 2 })],
  ["level", ({ heap }) => logCollections(heap, console, { levels: "warn" })],
  ["quietMs", ({ heap }) => heap.collectWhenIdle({ quiet: 5 })],
  ["scan", ({ m }) => m.blocking(() => {}, { scans: false })],
  ["address", ({ heap }) => heap.addRootRange({ kind: "precise", slots: 1, addr: 0 })],
  ["generation", ({ heap }) => heap.collect({ gen: 0 })],
])("a misspelt %s is refused, with the right name (%#)", (name, call) => {
  const fixture = open();
  expect(() => call(fixture)).toThrow(`did you mean "${name}"?`);
});

test("an object of callbacks may have state and methods of its own", () => {
  const { heap, m, Pair } = open({ client: { root() {}, roots: undefined } });
  m.run(() => m.createHandle(m.alloc(Pair)));
  const visitor = {
    roots: [],
    handles: () => visitor.roots.length,
    handle: (handle) => visitor.roots.push(handle),
    describe() {},
    object: null,
  };
  heap.walk(visitor);
  expect(visitor.handles()).toBe(1);
});

test("a callback that is no function is refused", () => {
  const { heap } = open();
  expect(() => heap.walk({ object: 1 })).toThrow(
    failure("BAD_ARGUMENT", /visitor.object must be a function/),
  );
  expect(() => heap.probes.attach({ detached: true })).toThrow(
    failure("BAD_ARGUMENT", /profiler.detached must be a function/),
  );
});
