import { describe, expect, test } from "vitest";
import { failure, inHeap, open, times } from "./fixture.js";

const run = (start, count) => times(count, (i) => start + 4 * i);

describe("descriptors", () => {
  test.each([
    ["small-pointer-free", { size: 24 }],
    ["complex-pointer-free", { size: 9000 }],
    ["bitmap", { size: 128, refs: [0, 60, 124] }],
    ["run-length", { size: 400, refs: run(100, 70) }],
    ["complex", { size: 400, refs: [0, 128, 396] }],
    ["complex", { size: 1400, refs: run(0, 300) }],
    ["complex", { size: 20_000, refs: [4, 10_000, 19_996] }],
    ["vector", { elementSize: 8 }],
    ["vector", { elementSize: 4, refs: [0] }],
    ["vector", { elementSize: 16, refs: [4, 12] }],
    ["vector", { elementSize: 12, refs: [8] }],
    ["complex-array", { elementSize: 200, refs: [0, 196] }],
    ["complex-array", { elementSize: 8, refs: [4], prefix: { size: 12, refs: [0, 8] } }],
    ["complex-array", { elementSize: 4, refs: [0], prefix: { size: 200, refs: [196] } }],
    ["complex-pointer-free", { elementSize: 2000 }],
  ])("%s traces the slots of %o and no other word", (descriptor, layout) =>
    inHeap({ nurserySize: "1m" }, ({ heap, m, pair, minor, major, count, valueOf }) => {
      const { elementSize, prefix = { size: 0 }, refs = [] } = layout;
      const type = heap[elementSize ? "defineArrayType" : "defineType"]({ name: "Subject", ...layout });
      expect(type.descriptor).toBe(descriptor);

      for (const length of elementSize ? [3, Math.ceil(9000 / elementSize)] : [undefined]) {
        const bytes = layout.size ?? prefix.size + length * elementSize;
        const inElements = () =>
          times(length, (i) => refs.map((offset) => prefix.size + i * elementSize + offset)).flat();
        const slots = new Set(elementSize ? [...(prefix.refs ?? []), ...inElements()] : refs);
        const root = m.push(elementSize ? m.allocArray(type, length) : m.alloc(type));
        // Young, then old through its cards, then by marking.
        for (const collect of [minor, minor, major]) {
          const written = run(0, bytes / 4).map((offset) => {
            const ref = pair(offset);
            (slots.has(offset) ? m.setRef : m.setU32)(m.getRoot(root), offset, ref);
            return ref;
          });
          collect();
          const wrong = run(0, bytes / 4).filter((offset, i) =>
            slots.has(offset)
              ? valueOf(m.getRef(m.getRoot(root), offset)) !== offset
              : m.getU32(m.getRoot(root), offset) !== written[i],
          );
          expect(wrong).toEqual([]);
        }
        expect(count()).toBe(slots.size);
        m.pop();
      }
    }),
  );

  test("strings keep every code unit, and end in a zero", () =>
    inHeap({}, ({ heap, m, major }) => {
      const Text = heap.defineStringType({ name: "String", namespace: "System" });
      const texts = ["", "a", "abc", "nul\0 é 😀 \ud800 \ufeff", "long ".repeat(60_000)];
      const slots = texts.map((text) => m.push(m.allocString(Text, text)));
      slots.forEach((slot) => m.hash(m.getRoot(slot)));
      major();
      const refs = slots.map(m.getRoot);
      expect(refs.map(m.readString)).toEqual(texts);
      expect(refs.map((ref) => heap.memory.u16[ref / 2 + m.length(ref)])).toEqual([0, 0, 0, 0, 0]);
      expect(Text.descriptor).toBe("complex-pointer-free");
    }));

  test("multi-dimensional arrays keep their bounds through moves and clones", () =>
    inHeap({}, ({ heap, m, attach, valueAt, major }) => {
      const Grid = heap.defineArrayType({ name: "Grid", elementSize: 4, refs: [0], rank: 3 });
      const slot = m.push(m.allocGrid(Grid, [2, 16, 8]));
      attach(slot, 4 * 255, 7);
      m.hash(m.getRoot(slot));
      major();
      m.setRoot(slot, m.clone(m.getRoot(slot)));
      major();
      const grid = m.getRoot(slot);
      expect([m.length(grid), times(3, (i) => m.dimension(grid, i)), valueAt(slot, 4 * 255)]).toEqual([
        256,
        [2, 16, 8],
        7,
      ]);
      expect(() => m.dimension(grid, 3)).toThrow(failure(expect.stringMatching(/^BAD_/)));
      for (const bounds of [
        [2, 2],
        [1, -1, -1],
        [1, 0.5, 2],
        [1, 1n, 2],
        Object.assign(new Array(3), { 1: 2, 2: 2 }),
        [2 ** 16, 2 ** 16, 2],
      ]) {
        expect(() => m.allocGrid(Grid, bounds)).toThrow(failure("BAD_LENGTH"));
      }
    }));
});

describe("definitions", () => {
  test("are found by their qualified name, and the same one twice is one type", () => {
    const { heap, m, Pair, Vector } = open();
    expect(["Test.Pair", "Pair", "Vector", "constructor"].map((name) => heap.findType(name))).toEqual([
      Pair,
      undefined,
      Vector,
      undefined,
    ]);
    expect(heap.defineType({ name: "Pair", namespace: "Test", size: 12, refs: [4, 0] })).toBe(Pair);
    expect(Pair).toMatchObject({ id: 1, name: "Pair", namespace: "Test", size: 12, refs: [0, 4] });
    expect(m.run(() => m.typeOf(m.alloc(Pair)))).toBe(Pair);
    expect(() => heap.defineType({ name: "Pair", namespace: "Test", size: 16 })).toThrow(
      failure("TYPE_CONFLICT", /Test.Pair/),
    );
  });

  test("that are bad are refused with the cause", () => {
    const { heap } = open();
    const cases = [
      ...[-1, 1.5, NaN, 2 ** 40, "8", undefined].map((size) => [{ size }, /size must be/]),
      ...[2, -4, NaN].map((offset) => [{ size: 8, refs: [offset] }, /not a multiple of 4/]),
      [{ size: 8, refs: [8] }, /outside 8 bytes/],
      [{ size: 8, refs: [0, 0] }, /twice/],
      [{ size: 8, name: "" }, /name must be/],
      [{ size: 8, ref: [0] }, /did you mean "refs"/],
      [{ size: 8, critical: true }, /needs a finalize/],
      [{ elementSize: 0 }, /elementSize must be/],
      [{ elementSize: 6, refs: [0] }, /multiples of 4/],
      [{ elementSize: 4, ephemerons: true }, /elementSize of 8/],
      [{ elementSize: 4, prefix: { size: 4, refs: [4] } }, /prefix.refs/],
    ];
    for (const [layout, message] of cases) {
      const define = () =>
        heap["elementSize" in layout ? "defineArrayType" : "defineType"]({ name: "Bad", ...layout });
      expect(define).toThrow(failure("BAD_LAYOUT", message));
    }
    expect(heap.findType("Bad")).toBeUndefined();
  });
});

describe("callbacks", () => {
  test.each(["alloc", "allocMature"])("trace a layout that depends on a tag (%s)", (call) => {
    const union = (ref, visitor, memory) => memory.i32[ref / 4] === 1 && visitor.slot(4);
    inHeap({ client: { trace: { union } } }, ({ heap, m, pair, attach, valueAt, minor, major, count }) => {
      const Union = heap.defineType({ name: "Union", size: 8, trace: "union" });
      const [tagged, plain] = times(2, () => m.push(m[call](Union)));
      const number = pair(0);
      m.setU32(m.getRoot(plain), 4, number);
      m.setI32(m.getRoot(tagged), 0, 1);
      attach(tagged, 4, 7);
      minor();
      major();
      expect([valueAt(tagged, 4), m.getU32(m.getRoot(plain), 4), count()]).toEqual([7, number, 1]);
    });
  });

  test("size an array that is not proportional to its length", () =>
    inHeap({ client: { size: { triangle: (n) => (n * (n + 1)) / 2 } } }, ({ heap, m, major, spaceOf }) => {
      const Triangle = heap.defineArrayType({ name: "Triangle", elementSize: 1, sizeOf: "triangle" });
      const slots = [10, 100, 200].map((n) => {
        const ref = m.allocArray(Triangle, n);
        m.setU8(ref, (n * (n + 1)) / 2 - 1, n);
        return m.push(ref);
      });
      major();
      const refs = slots.map(m.getRoot);
      expect([54, 5049, 20_099].map((offset, i) => m.getU8(refs[i], offset))).toEqual([10, 100, 200]);
      expect(refs.map(spaceOf)).toEqual(["small", "small", "large"]);
    }));

  test.each(["simple", "split"])("mend a pointer into an object after each copy (%s)", (minor) => {
    const rebase = (to, from, { u32 }) => void (u32[to / 4] += to - from);
    inHeap({ minor, client: { afterCopy: { rebase } } }, ({ heap, m, major }) => {
      const ref = m.alloc(heap.defineType({ name: "Cursor", size: 32, afterCopy: "rebase" }));
      m.setU32(ref, 0, ref + 20);
      const slots = [m.push(ref), m.push(m.clone(ref))];
      times(3, major);
      expect(m.getRoot(slots[0])).not.toBe(ref);
      expect(slots.map(m.getRoot).map((moved) => m.getU32(moved, 0) - moved)).toEqual([20, 20]);
    });
  });

  test("that are missing are found before any collection", () => {
    const { heap, m, major } = open();
    const use = () => m.run(() => m.alloc(heap.defineType({ name: "Lost", size: 8, trace: "lost" })));
    expect(use).toThrow(failure("MISSING_CALLBACK", /lost/));
    expect(major().outcome).toBe("completed");
  });

  test.each([
    [
      "throws",
      () => {
        throw new Error("boom");
      },
      /boom/,
    ],
    ["reports a slot outside its object", (ref, visitor) => visitor.slot(4096), /4096/],
  ])("a tracer that %s leaves a heap that says it is broken", (_, faulty, cause) => {
    const { heap, m, Pair, major } = open({ client: { trace: { faulty } } });
    const Faulty = heap.defineType({ name: "Faulty", size: 8, trace: "faulty" });
    m.run(() => m.createHandle(m.alloc(Faulty)));
    for (const call of [major, major, () => m.run(() => m.alloc(Pair))])
      expect(call).toThrow(failure("HEAP_BROKEN", cause));
    heap.close();
  });
});

describe.each([{}, { checked: true }, { compaction: "concurrent" }, { reserve: "2g" }])(
  "accessors with %o",
  (options) => {
    test("keep the extremes of every width through a move", () =>
      inHeap(options, ({ m, Bytes, minor }) => {
        const values = Object.entries({
          I8: -128,
          U8: 255,
          I16: -32768,
          U16: 65535,
          I32: -(2 ** 31),
          U32: 2 ** 32 - 1,
          F32: -1.5,
          F64: Number.MIN_VALUE,
          I64: -(2n ** 63n),
          U64: 2n ** 64n - 1n,
        });
        const slot = m.push(m.allocArray(Bytes, 80));
        values.forEach(([width, value], i) => m[`set${width}`](m.getRoot(slot), 8 * i, value));
        minor();
        expect(values.map(([width], i) => [width, m[`get${width}`](m.getRoot(slot), 8 * i)])).toEqual(values);
      }));

    test("leave immediates alone, and read them back unsigned", () =>
      inHeap(options, ({ m, Vector, pair, major, count }) => {
        const slot = m.push(m.allocArray(Vector, 9));
        const near = pair(1);
        const immediates = [...times(7, (i) => near + i + 1), 1, 2 ** 32 - 3];
        immediates.forEach((value, i) => m.setRef(m.getRoot(slot), 4 * i, value));
        const roots = immediates.map((value) => m.push(value));
        major();
        expect(immediates.map((_, i) => m.getRef(m.getRoot(slot), 4 * i))).toEqual(immediates);
        expect([roots.map(m.getRoot), count()]).toEqual([immediates, 0]);
      }));

    test("agree with raw memory", () =>
      inHeap(options, ({ heap, m, Bytes }) => {
        const ref = m.allocPinned(Bytes, 16);
        m.setF64(ref, 0, Math.PI);
        heap.memory.i32[ref / 4 + 2] = -7;
        expect([heap.memory.f64[ref / 8], m.getI32(ref, 8)]).toEqual([Math.PI, -7]);
      }));

    test("give a hash that is nonzero, well spread, and survives moves", () =>
      inHeap({ ...options, minor: "split" }, ({ m, Pair, Bytes, major }) => {
        const slots = times(600, (i) => m.push(i % 2 ? m.alloc(Pair) : m.allocArray(Bytes, i * 15)));
        const hashes = () => slots.map((slot) => m.hash(m.getRoot(slot)));
        const first = hashes();
        times(3, major);
        expect(hashes()).toEqual(first);
        expect(first.every((hash) => hash > 0 && hash < 2 ** 31)).toBe(true);
        expect([new Set(first).size, new Set(first.map((hash) => hash % 32)).size]).toEqual([600, 32]);
      }));
  },
);
