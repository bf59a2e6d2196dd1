import { describe, expect, test } from "vitest";
import { failure, inHeap, PAIR_SIZE, times, VALUE } from "./fixture.js";

describe.each(["major=marksweep", "checked", "minor=sticky", "compaction=concurrent,workers=0"])(
  "with %s",
  (params) => {
    test("freezing copies a graph with its sharing and cycles, to where nothing moves or frees it", () =>
      inHeap({ params }, ({ heap, m, Vector, pair, attach, major, spaceOf, valueOf }) => {
        const slot = m.push(m.allocArray(Vector, 5000));
        attach(slot, 0, 7);
        const [vector, shared] = [m.getRoot(slot), m.getRef(m.getRoot(slot), 0)];
        [
          [vector, 4, shared],
          [vector, 8, 5],
          [shared, 0, vector],
        ].forEach((store) => m.setRef(...store));
        const { root, size } = m.freeze(vector);
        m.setRef(m.pop(), 0, 0);
        const weak = m.createHandle(root, "weak");
        times(2, major);

        const child = m.getRef(root, 0);
        expect([valueOf(child), m.getRef(root, 4), m.getRef(root, 8), m.getRef(child, 0)]).toEqual([
          7,
          child,
          5,
          root,
        ]);
        expect([spaceOf(root), m.isFrozen(child), m.isFrozen(pair(0)), m.deref(weak)]).toEqual([
          "frozen",
          true,
          false,
          root,
        ]);
        expect(heap.stats().frozenBytes).toBeGreaterThanOrEqual(size);
        expect(heap.stats().large.objects).toBe(0);
      }));

    test("a segment cannot be unregistered while anything refers to it", () =>
      inHeap({ params }, ({ heap, m, Pair, pair, valueOf }) => {
        const segment = m.freeze(pair(7));
        const holder = () => m.getRoot(m.push(m.allocMature(Pair)));
        const holds = [
          () => void m.push(segment.root),
          () => m.setWord(m.pushFrame(1), 0, segment.root + 4),
          () => m.setRef(holder(), 4, segment.root),
          () =>
            (
              (handle) => () =>
                m.freeHandle(handle)
            )(m.createHandle(segment.root)),
          () => {
            const ref = holder();
            m.setRef(ref, 0, segment.root);
            const outer = m.freeze(ref);
            m.pop();
            expect([outer.size, m.getRef(outer.root, 0)]).toEqual([PAIR_SIZE, segment.root]);
            return () => heap.unregisterFrozen(outer);
          },
        ];
        for (const hold of holds) {
          m.run(() => {
            const release = hold();
            expect(() => heap.unregisterFrozen(segment)).toThrow(failure("FROZEN"));
            expect(valueOf(segment.root)).toBe(7);
            release?.();
          });
        }
        heap.unregisterFrozen(segment);
        expect(heap.stats().frozenBytes).toBe(0);
        expect(() => heap.unregisterFrozen(segment)).toThrow(
          failure(expect.stringMatching(/BAD_ARGUMENT|FROZEN/)),
        );
      }));
  },
);

test("a checked heap refuses every write to a frozen object, but not to its clone", () =>
  inHeap({ checked: true }, ({ m, Pair, pair, valueOf }) => {
    const { root } = m.freeze(pair(7));
    const writes = [
      () => m.setI32(root, VALUE, 1),
      () => m.setRef(root, 0, 0),
      () => m.addI32(root, VALUE, 1),
      () => m.writeBytes(root, VALUE, new Uint8Array(1)),
      () => m.copyStruct(root, 0, m.alloc(Pair), 0, Pair),
    ];
    for (const write of writes) expect(write, String(write)).toThrow(failure("FROZEN"));
    const copy = m.clone(root);
    m.addI32(copy, VALUE, 1);
    expect([valueOf(root), valueOf(copy), m.hash(root)]).toEqual([7, 8, m.hash(root)]);
  }));

test("a frozen graph is never traced", () => {
  let traces = 0;
  inHeap({ client: { trace: { counted: () => traces++ } } }, ({ heap, m, major }) => {
    m.push(m.freeze(m.alloc(heap.defineType({ name: "Counted", size: 8, trace: "counted" }))).root);
    traces = 0;
    major();
    expect(traces).toBe(0);
  });
});

test("a long list freezes without recursion, and one that does not fit is an OutOfMemoryError", () =>
  inHeap({ maxHeapSize: "6m" }, ({ m, list, lengthOf }) => {
    const slot = list(100_000);
    expect(lengthOf(m.push(m.freeze(m.getRoot(slot)).root))).toBe(100_000);
    expect(() => m.freeze(m.getRoot(slot))).toThrow(failure("OUT_OF_MEMORY"));
    expect(lengthOf(slot)).toBe(100_000);
  }));

test("a refused unregisterFrozen still announces the finalizers that its major queued", () => {
  const announced = [];
  inHeap({ client: { finalizersPending: (count) => announced.push(count) } }, ({ heap, m, pair }) => {
    const segment = m.freeze(pair(7));
    m.push(segment.root);
    m.alloc(heap.defineType({ name: "Mortal", size: 8, finalize() {} }));
    expect(() => heap.unregisterFrozen(segment)).toThrow(failure("FROZEN"));
    expect(announced).toEqual([1]);
  });
});
