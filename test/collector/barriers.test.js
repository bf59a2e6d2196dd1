import { describe, expect, test } from "vitest";
import { failure, inHeap, times } from "./fixture.js";

/** Each stores a reference at offset 8 of a Vector. */
const STORES = {
  setRef: ({ m }, to, value) => m.setRef(to, 8, value),
  storeRef: ({ m }, to, value) => m.storeRef(to, 8, value),
  exchangeRef: ({ m }, to, value) => m.exchangeRef(to, 8, value),
  compareExchangeRef: ({ m }, to, value) => m.compareExchangeRef(to, 8, 0, value),
  writeBarrier({ heap, m }, to, value) {
    heap.memory.u32[(to + 8) / 4] = value;
    m.writeBarrier(to, 8);
  },
  rememberObject({ heap, m }, to, value) {
    heap.memory.u32[(to + 8) / 4] = value;
    m.rememberObject(to);
  },
  copyElements({ m, Vector }, to, value) {
    const from = m.allocArray(Vector, 1);
    m.setRef(from, 0, value);
    m.copyElements(to, 2, from, 0, 1);
  },
  copyStruct({ heap, m, Pair }, to, value) {
    const from = m.alloc(Pair);
    m.setRef(from, 4, value);
    m.copyStruct(to, 4, from, 0, heap.defineType({ name: "TwoSlots", size: 8, refs: [0, 4] }));
  },
};

describe.each(Object.keys(STORES))("%s", (name) => {
  const cases = ["simple", "split", "sticky"].flatMap((minor) => [4, 5000].map((length) => [minor, length]));

  test.each(cases)("remembers an old-to-young reference (%s, %i elements)", (minor, length) =>
    inHeap({ minor }, (fixture) => {
      const { m, Vector, pair, valueAt } = fixture;
      const old = m.push(m.allocMature(Vector, length));
      fixture.minor();
      STORES[name](fixture, m.getRoot(old), pair(42));
      times(3, fixture.minor);
      expect(valueAt(old, 8)).toBe(42);
    }),
  );

  test("shows the concurrent marker a reference stored behind it", () =>
    inHeap({ workers: 0, concurrentThreshold: 0 }, (fixture) => {
      const { heap, m, Vector, pair, valueAt } = fixture;
      const unmarked = m.createHandle(pair(42, m.allocMature), "weak");
      heap.collect({ concurrent: true });
      const marked = m.push(m.allocMature(Vector, 4));
      expect(heap.isCycleRunning()).toBe(true);
      STORES[name](fixture, m.getRoot(marked), m.deref(unmarked));
      heap.waitFor("cycle");
      expect(valueAt(marked, 8)).toBe(42);
    }));
});

describe("copies", () => {
  test.each([
    [0, 700],
    [700, 0],
    [5, 5],
  ])("of elements may overlap (to %i from %i)", (to, from) =>
    inHeap({}, ({ m, Vector, attach, valueAt, minor }) => {
      const slot = m.push(m.allocArray(Vector, 3000));
      times(3000, (i) => {
        if (i === 1500) minor();
        attach(slot, 4 * i, i);
      });
      m.copyElements(m.getRoot(slot), to, m.getRoot(slot), from, 2300);
      minor();
      expect(times(3000, (i) => valueAt(slot, 4 * i))).toEqual(
        times(3000, (i) => i).copyWithin(to, from, from + 2300),
      );
    }),
  );

  test("of a struct remember slots on every card that it spans", () =>
    inHeap({}, ({ heap, m, attach, valueAt, minor }) => {
      const layout = { refs: [0, 1196] };
      const Struct = heap.defineType({ name: "Struct", size: 1200, ...layout });
      const Structs = heap.defineArrayType({ name: "Structs", elementSize: 1200, ...layout });
      const [to, from] = [m.push(m.allocArray(Structs, 20)), m.push(m.alloc(Struct))];
      attach(from, 0, 1);
      attach(from, 1196, 2);
      m.copyStruct(m.getRoot(to), 6000, m.pop(), 0, Struct);
      minor();
      expect([valueAt(to, 6000), valueAt(to, 7196)]).toEqual([1, 2]);
    }));

  test.each([3, 5000])("by clone are shallow and have their own identity (%i elements)", (length) =>
    inHeap({ debug: { collectEvery: 1, poison: true } }, ({ m, Vector, attach, valueAt, minor }) => {
      const original = m.push(m.allocArray(Vector, length));
      const hash = m.hash(m.getRoot(original));
      attach(original, 4 * (length - 1), 7);
      const copy = m.push(m.clone(m.getRoot(original)));
      minor();
      const [a, b] = [original, copy].map(m.getRoot);
      expect([m.same(a, b), m.length(b), valueAt(copy, 4 * (length - 1))]).toEqual([false, length, 7]);
      expect(m.getRef(b, 4 * (length - 1))).toBe(m.getRef(a, 4 * (length - 1)));
      expect(m.hash(b)).not.toBe(hash);
    }),
  );

  test("check their bounds and layouts even in an unchecked heap", () =>
    inHeap({}, ({ m, Pair, Vector, Bytes }) => {
      const [vector, bytes, pair] = [m.allocArray(Vector, 4), m.allocArray(Bytes, 16), m.alloc(Pair)];
      const refused = failure(expect.stringMatching(/^BAD_/));
      for (const [to, from, count] of [
        [1, 0, 4],
        [0, 1, 4],
        [-1, 0, 1],
        [0, 0, -1],
        [0.5, 0, 1],
        [0, 0, NaN],
      ]) {
        expect(() => m.copyElements(vector, to, vector, from, count)).toThrow(refused);
      }
      expect(() => m.copyElements(vector, 0, bytes, 0, 1)).toThrow(refused);
      expect(() => m.copyElements(pair, 0, pair, 0, 1)).toThrow(refused);
      expect(() => m.copyStruct(pair, 4, pair, 0, Pair)).toThrow(refused);
      expect(() => m.copyStruct(bytes, 0, pair, 0, Pair)).toThrow(refused);
      expect(() => m.readBytes(bytes, 1, new Uint8Array(16))).toThrow(refused);
      expect(() => m.writeBytes(bytes, -1, new Uint8Array(1))).toThrow(refused);
      expect(() => m.writeBytes(pair, 4, new Uint8Array(8))).toThrow(refused);
    }));
});

test("copyStruct refuses a custom-traced type, in which it cannot tell the references", () =>
  inHeap({ client: { trace: { variant: (ref, visitor) => visitor.slot(0) } } }, ({ heap, m }) => {
    const Variant = heap.defineType({ name: "Variant", size: 8, trace: "variant" });
    const [to, from] = [m.allocPinned(Variant), m.alloc(Variant)];
    expect(() => m.copyStruct(to, 0, from, 0, Variant)).toThrow(failure("BAD_ARGUMENT"));
  }));
