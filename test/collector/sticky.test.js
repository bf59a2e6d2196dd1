import { expect, test } from "vitest";
import { inHeap, MIB, times } from "./fixture.js";

const sticky = { minor: "sticky" };

test("nothing ever moves, however sparse the blocks", () =>
  inHeap(sticky, ({ heap, m, pair, minor, major, record, valueOf }) => {
    const moves = record("gc-obj-moved");
    const kept = [];
    times(30_000, (i) => (i % 50 ? pair(i) : kept.push(m.getRoot(m.push(pair(i))))));
    [minor, major, major].forEach((collect) => collect());
    expect([moves, heap.traits.moving, kept.map(valueOf)]).toEqual([[], false, times(600, (i) => 50 * i)]);
  }));

test("a minor frees the young dead, large ones too, and only a major frees what has survived", () =>
  inHeap(sticky, ({ m, Bytes, pair, minor, major, count }) => {
    const make = () => [pair(1), m.allocArray(Bytes, 20_000)];
    const counts = () => [count(), count(Bytes)];
    m.run(() => {
      make().forEach((ref) => m.push(ref));
      make();
      minor();
    });
    expect(counts()).toEqual([1, 1]);
    make();
    minor();
    expect(counts()).toEqual([1, 1]);
    major();
    expect(counts()).toEqual([0, 0]);
  }));

test("short-lived garbage is collected by minors, in bounded memory", () =>
  inHeap(sticky, ({ heap, churn }) => {
    churn(20 * MIB);
    const { collections, committedBytes } = heap.stats();
    expect(collections.minor).toBeGreaterThan(40);
    expect([collections.major, committedBytes < MIB]).toEqual([0, true]);
  }));

test("a tracer may report references by value", () => {
  const negated = (ref, visitor, { i32 }) => visitor.value(-i32[ref / 4]);
  inHeap({ ...sticky, client: { trace: { negated } } }, ({ heap, m, pair, minor, major, count, valueOf }) => {
    const box = m.getRoot(m.push(m.alloc(heap.defineType({ name: "Box", size: 8, trace: "negated" }))));
    for (const collect of [minor, minor, major]) {
      m.setI32(box, 0, -pair(3));
      m.rememberObject(box);
      collect();
      expect(valueOf(-m.getI32(box, 0))).toBe(3);
    }
    expect(count()).toBe(1);
  });
});

test.each([0, 3, 32])("an old conservative slot keeps a young object by a pointer %d bytes into it", (into) =>
  inHeap(sticky, ({ heap, m, minor, major }) => {
    const Holder = heap.defineType({ name: "Holder", size: 8, refs: [0], conservative: true });
    const holder = m.getRoot(m.push(m.alloc(Holder)));
    major();
    const target = m.alloc(heap.defineType({ name: "Target", size: 64 }));
    const weak = m.createHandle(target, "weak");
    m.setRef(holder, 0, target + into);
    minor();
    expect(m.deref(weak)).toBe(target);
  }),
);
