// Encoded values, weak fields and ranged tracing. The model tests mix all but the last with everything else.

import { createHeap, TOMBSTONE } from "sgen-gc";
import { describe, expect, test } from "vitest";
import { failure, inHeap, open, times } from "../collector/fixture.js";
import { MODES, NAN_BOX } from "./support.js";

const POISON = { poison: true, verify: true };

describe.each(MODES)("%s", (params) => {
  test("NaN-boxed slots keep their pointers and tags, and leave numbers alone", () =>
    inHeap({ params, values: NAN_BOX, debug: POISON }, ({ heap, m, pair, valueOf, minor, major, count }) => {
      const Values = heap.defineArrayType({ name: "Values", elements: { value: "value" } });
      const array = m.getRoot(m.push(m.allocPinned(Values, 5000)));
      major();
      const numbers = [NaN, -Infinity, Infinity, -0, 1.5];
      numbers.forEach((number, i) => m.setF64(array, 8 * i, number));
      Values.set.value(array, 4999, pair(1), 0xfffd1234);
      const address = pair(2);
      Values.set.value(array, 10, address, 0x3ff00000);
      minor();
      major();
      expect([valueOf(Values.get.value(array, 4999)), m.getU32(array, 8 * 4999 + 4)]).toEqual([
        1, 0xfffd1234,
      ]);
      expect([Values.get.value(array, 10), m.getU32(array, 80), count()]).toEqual([0, address, 1]);
      expect(numbers.map((_, i) => m.getF64(array, 8 * i))).toEqual(numbers);
    }));

  test("a weak field follows its target, and is cleared before the target's finalizer runs", () =>
    inHeap({ params, debug: POISON }, ({ heap, m, minor, major }) => {
      const seen = [];
      const Watcher = heap.defineType({ name: "Watcher", fields: { target: "weak" } });
      const Target = heap.defineType({
        name: "Target",
        fields: {},
        finalize: () => seen.push(Watcher.get.target(m.getRoot(watcher))),
      });
      const watcher = m.push(m.allocMature(Watcher));
      major();
      const target = m.push(m.alloc(Target));
      Watcher.set.target(m.getRoot(watcher), m.getRoot(target));
      for (const collect of [minor, minor, major]) {
        collect();
        expect(m.same(Watcher.get.target(m.getRoot(watcher)), m.getRoot(target))).toBe(true);
      }
      m.pop();
      heap.collect({ allowFinalizers: true });
      expect(seen).toEqual([0]);
    }));

  test("a trace callback that takes a range is given every element once, and in a minor only those near a store", () => {
    const ranges = [];
    const trace = (ref, visitor, memory, start, end) => {
      ranges.push([start, end]);
      if (start === 0) visitor.slot(0);
      for (let i = start; i < end; i++) visitor.slot(4 + 12 * i);
    };
    inHeap({ params, client: { trace: { trace } } }, ({ heap, m, pair, valueOf, minor, major }) => {
      const Rows = heap.defineArrayType({
        name: "Rows",
        prefix: { size: 4 },
        elementSize: 12,
        trace: "trace",
      });
      const rows = m.getRoot(m.push(m.allocPinned(Rows, 50_000)));
      const offsets = [0, ...times(50_000, (i) => 4 + 12 * i)];
      for (const offset of offsets) m.setRef(rows, offset, pair(offset));
      times(3, major);
      ranges.length = 0;
      m.setRef(rows, offsets[30_000], pair(offsets[30_000]));
      minor();
      const visited = ranges.reduce((sum, [start, end]) => sum + end - start, 0);
      expect(visited).toBeGreaterThan(heap.traits.generational ? 0 : 49_999);
      expect(visited).toBeLessThan(heap.traits.generational ? 100 : 50_200);
      expect(offsets.filter((offset) => valueOf(m.getRef(rows, offset)) !== offset)).toEqual([]);
    });
  });
});

test("a tagged table's tombstone is no pointer, even where 7 is a pointer's tag", () =>
  inHeap({ checked: true, values: { kind: "tagged", pointerTags: [7] } }, ({ heap, m, pair, major }) => {
    const Table = heap.defineArrayType({
      name: "Table",
      elements: { key: "value", value: "value" },
      ephemerons: true,
    });
    const table = m.getRoot(m.push(m.allocPinned(Table, 2)));
    Table.set.key(table, 0, pair(1) + 7);
    Table.set.key(table, 1, TOMBSTONE);
    major();
    expect([Table.get.key(table, 0), m.getU32(table, 0), Table.get.key(table, 1)]).toEqual([0, TOMBSTONE, 0]);
  }));

test("a frozen copy keeps its tags and numbers", () =>
  inHeap({ values: NAN_BOX }, ({ heap, m, pair, valueOf, major }) => {
    const Box = heap.defineType({ name: "Box", fields: { pointer: "value", number: "value" } });
    const box = m.getRoot(m.push(m.allocPinned(Box)));
    Box.set.pointer(box, pair(6), 0xfffd0000);
    m.setF64(box, Box.offsets.number, 0.1);
    const { root } = m.freeze(box);
    m.pop();
    major();
    expect([valueOf(Box.get.pointer(root)), m.getU32(root, 4), m.getF64(root, 8)]).toEqual([
      6, 0xfffd0000, 0.1,
    ]);
  }));

test("a checked heap refuses each store to an encoded slot that would miss the barrier", () =>
  inHeap({ checked: true, values: NAN_BOX }, ({ heap, m, pair }) => {
    const Box = heap.defineType({ name: "Box", fields: { value: "value" } });
    const [box, target] = [m.allocPinned(Box), pair(1)];
    const bits = (BigInt(NAN_BOX.tag) << 32n) | BigInt(target);
    for (const misuse of [
      () => m.setRef(box, 0, target),
      () => m.setU32(box, 4, NAN_BOX.tag),
      () => m.setU64(box, 0, bits),
      () => m.writeBytes(box, 0, new Uint8Array(8)),
    ]) {
      expect(misuse).toThrow(failure("BAD_OFFSET", /\("value"\).*setValue/));
    }
  }));

test("the verifier finds a raw store of an encoded pointer that lacks its barrier", () =>
  inHeap({ values: NAN_BOX }, ({ heap, m, pair, major }) => {
    const Box = heap.defineType({ name: "Box", fields: { value: "value" } });
    const box = m.getRoot(m.push(m.allocPinned(Box)));
    major();
    heap.memory.u32.set([pair(1), NAN_BOX.tag], box / 4);
    expect(() => heap.verify()).toThrow(failure("VERIFY_FAILED", /\("value"\) of the "Box".*remembered set/));
    m.writeBarrier(box, 0);
  }));

test.each([
  [{ kind: "nan" }, /kind/],
  [null, /kind/],
  [{ kind: "nan-box", mask: 0xfff80000, tag: 0xfff80000 }, /ordinary NaN/],
  [{ kind: "nan-box", mask: 0xff000000, tag: 0xfffc0000 }, /in the mask/],
  [{ kind: "nan-box" }, /mask and a tag/],
  [{ kind: "tagged", pointerTags: [8] }, /from 0 to 7/],
  [{ kind: "tagged", pointerTags: [] }, /from 0 to 7/],
])("the values option refuses %j", (values, message) => {
  expect(() => createHeap({ values })).toThrow(failure("BAD_OPTION", message));
});

describe("a reference that is reported by value", () => {
  function hide(params) {
    const client = { trace: { hidden: (ref, visitor, { u32 }) => visitor.value(~u32[ref >>> 2] >>> 0) } };
    const fixture = open({ params, client, debug: { poison: true } });
    const { heap, m, pair } = fixture;
    const Hider = heap.defineType({ name: "Hider", size: 4, trace: "hidden" });
    return m.run(() => {
      const [hider, target] = [m.allocPinned(Hider), pair(9)];
      m.setU32(hider, 0, ~target);
      m.rememberObject(hider);
      return { ...fixture, target, handle: m.createHandle(hider) };
    });
  }

  test.each(["minor=sticky", "minor=none"])("keeps its target with %s", (params) => {
    const { m, major, valueOf, target } = hide(params);
    major();
    expect(m.run(() => valueOf(target))).toBe(9);
  });

  test("is refused by a heap that moves objects, which stays whole", () => {
    const { m, major, handle } = hide("");
    expect(major).toThrow(failure("UNSUPPORTED", /"Hider" reported a reference by value/));
    m.freeHandle(handle);
    major();
  });
});
