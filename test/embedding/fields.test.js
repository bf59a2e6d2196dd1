import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { attachHeap } from "sgen-gc";
import { writeHeapSnapshot } from "sgen-gc/tools";
import { describe, expect, onTestFinished, test } from "vitest";
import { failure, open } from "../collector/fixture.js";
import { NAN_BOX, scratchFolder } from "./support.js";
import { typeErrorsOf } from "../support/type-errors.js";

const NUMBERS = {
  u8: 255,
  f64: 0.1,
  i16: -2,
  i64: -(2n ** 62n),
  i8: -128,
  u32: 2 ** 32 - 1,
  u16: 65535,
  f32: 0.5,
  i32: -(2 ** 31),
  u64: 2n ** 64n - 1n,
};
const NUMBER_FIELDS = Object.fromEntries(Object.keys(NUMBERS).map((kind) => [kind, kind]));

describe.each([{}, { checked: true }, { compaction: "concurrent" }])("with %j", (options) => {
  test("every kind of field keeps its value through a move, in an object and in elements", () => {
    const { heap, m, pair, valueOf, major } = open(options);
    const fields = { ...NUMBER_FIELDS, next: "ref" };
    const Record = heap.defineType({ name: "Record", fields });
    const Records = heap.defineArrayType({ name: "Records", fields: { flag: "u8" }, elements: fields });
    m.run(() => {
      const [record, records] = [m.push(m.alloc(Record)), m.push(m.allocArray(Records, 3))];
      for (const [name, value] of Object.entries({ ...NUMBERS, next: pair(7) })) {
        Record.set[name](m.getRoot(record), value);
        Records.set[name](m.getRoot(records), 1, value);
      }
      Records.set.flag(m.getRoot(records), 9);
      major();
      for (const [name, value] of Object.entries(NUMBERS)) {
        const zero = value - value;
        expect(Record.get[name](m.getRoot(record))).toBe(value);
        expect([0, 1, 2].map((i) => Records.get[name](m.getRoot(records), i))).toEqual([zero, value, zero]);
      }
      expect(valueOf(Record.get.next(m.getRoot(record)))).toBe(7);
      expect(valueOf(Records.get.next(m.getRoot(records), 1))).toBe(7);
      expect(Records.get.flag(m.getRoot(records))).toBe(9);
    });
  });

  test("a setter includes the write barrier", () => {
    const { heap, m, pair, valueOf, minor } = open({ ...options, debug: { poison: true } });
    const Box = heap.defineType({ name: "Box", fields: { item: "ref" } });
    m.run(() => {
      const box = m.allocPinned(Box);
      m.push(box);
      minor();
      Box.set.item(box, pair(3));
      minor();
      expect(valueOf(Box.get.item(box))).toBe(3);
    });
  });

  test("a string keeps a hash and a reference before its text", () => {
    const { heap, m, pair, valueOf, major } = open(options);
    const Text = heap.defineStringType({ name: "Text", fields: { hash: "u32", owner: "ref", flag: "u8" } });
    m.run(() => {
      const text = m.push(m.allocString(Text, "héllo"));
      const owner = pair(4);
      Text.set.owner(m.getRoot(text), owner);
      Text.set.hash(m.getRoot(text), 0xdeadbeef);
      Text.set.flag(m.getRoot(text), 255);
      major();
      const copy = m.clone(m.getRoot(text));
      expect([m.readString(copy), m.length(copy), Text.get.hash(copy)]).toEqual(["héllo", 5, 0xdeadbeef]);
      expect(valueOf(Text.get.owner(copy))).toBe(4);
    });
  });
});

test("slots come first, and narrow fields fill what would be padding", () => {
  const { heap } = open();
  const type = heap.defineType({ name: "T", fields: { x: "f64", tag: "u8", n: "i32", next: "ref" } });
  expect([type.offsets, type.size, type.descriptor]).toEqual([
    { next: 0, n: 4, x: 8, tag: 16 },
    17,
    "bitmap",
  ]);
  const array = heap.defineArrayType({ name: "A", fields: { n: "u8" }, elements: { x: "f64", to: "ref" } });
  expect([array.offsets, array.size, array.elementSize]).toEqual([{ n: 0, to: 8, x: 16 }, 8, 16]);
  expect([0, 8, 48, 12].map((offset) => array.fieldAt(offset))).toEqual(["n", "[0].to", "[2].x", undefined]);
});

test("a field may have any name, even one that objects or types have already", () => {
  const { heap, m } = open({ checked: true });
  const names = ["name", "size", "constructor", "__proto__", "get", "two words", "0"];
  const Odd = heap.defineType({
    name: "Odd",
    fields: Object.fromEntries(names.map((name) => [name, "i32"])),
  });
  m.run(() => {
    const odd = m.alloc(Odd);
    names.forEach((name, i) => Odd.set[name](odd, i + 1));
    expect(names.map((name) => Odd.get[name](odd))).toEqual([1, 2, 3, 4, 5, 6, 7]);
  });
});

test("another attachment finds the type with its accessors, and cannot give it other fields", () => {
  const { heap, m } = open();
  const Point = heap.defineType({ name: "Point", fields: { x: "i32", y: "i32" } });
  const handle = m.run(() => {
    const point = m.alloc(Point);
    Point.set.y(point, 5);
    return m.createHandle(point);
  });
  const other = attachHeap(heap.share());
  onTestFinished(() => other.close());
  expect(other.mutator.run(() => other.findType("Point").get.y(other.mutator.deref(handle)))).toBe(5);
  expect(() => other.defineType({ name: "Point", fields: { x: "i32", y: "f32" } })).toThrow(
    failure("TYPE_CONFLICT", /f32/),
  );
});

test("is and cast tell a type from every other value", () => {
  const { m, Pair, Vector } = open();
  m.run(() => {
    const vector = m.allocPinned(Vector, 1);
    const pair = m.alloc(Pair);
    expect([pair, vector, 0, pair + 1].map((value) => m.is(value, Pair))).toEqual([
      true,
      false,
      false,
      false,
    ]);
    expect([m.cast(pair, Pair), m.cast(0, Pair)]).toEqual([pair, 0]);
    expect(() => m.cast(vector, Pair)).toThrow(failure("BAD_REF", /"Test.Pair" or null, not a "Vector"/));
    expect(() => m.cast(5, Pair)).toThrow(failure("BAD_REF", /not 5/));
  });
});

test.each([
  ["defineType", { fields: { x: "F64" } }, /field "x" has the unknown kind "F64"; did you mean "f64"/],
  ["defineType", { fields: { x: 4 } }, /field "x" has the kind 4/],
  ["defineType", { fields: { x: undefined } }, /field "x" has the kind undefined/],
  ["defineType", { fields: { x: { ref: 1 } } }, /field "x" has the kind/],
  ["defineType", { fields: { x: { ref: "A", weak: "A" } } }, /field "x" has the kind/],
  ["defineType", { fields: { x: "value" } }, /field "x" needs a heap with the values option/],
  ["defineType", { fields: ["x"] }, /fields must be an object of kinds by name/],
  ["defineType", { fields: { x: "ref" }, size: 8 }, /size is for a type that is declared by offsets/],
  ["defineType", { fields: { x: "ref" }, trace: "t" }, /trace is for/],
  ["defineType", { field: { x: "ref" } }, /did you mean "fields"/],
  ["defineType", { size: 8, refs: [0], weak: [0] }, /weak has the offset 0 twice/],
  ["defineArrayType", { fields: { x: "ref" } }, /elements must be an object/],
  ["defineArrayType", { elements: {} }, /at least one field/],
  ["defineArrayType", { fields: { x: "ref" }, elements: { x: "u8" } }, /field "x" is in both/],
  ["defineArrayType", { elements: { k: "ref" }, ephemerons: true }, /field "k" does not fit an ephemeron/],
  ["defineArrayType", { elements: { k: "ref", v: "i32" }, ephemerons: true }, /field "v" does not fit/],
  [
    "defineArrayType",
    { elements: { k: "ref", v: "ref", w: "ref" }, ephemerons: true },
    /field "w" does not fit/,
  ],
  ["defineStringType", { fields: { hash: "int" } }, /field "hash" has the unknown kind/],
])("%s refuses %j, and defines nothing", (define, definition, message) => {
  const { heap } = open();
  expect(() => heap[define]({ name: "Bad", ...definition })).toThrow(failure("BAD_LAYOUT", message));
  expect(heap.findType("Bad")).toBeUndefined();
});

test("a checked heap names the field that is misused", () => {
  const { heap, m, Pair } = open({ checked: true });
  const List = heap.defineArrayType({
    name: "List",
    fields: { next: { ref: "List" }, id: "i64" },
    elements: { item: "ref" },
  });
  m.run(() => {
    const [list, pair] = [m.allocPinned(List, 2), m.alloc(Pair)];
    for (const [misuse, code, message] of [
      [() => List.get.next(pair), "BAD_REF", /field "next" of "List" on a "Test.Pair"/],
      [() => List.get.next(0), "BAD_REF", /field "next" of "List" on null/],
      [
        () => List.set.next(list, pair),
        "BAD_REF",
        /field "next" of "List" refers to a "List", not a "Test.Pair"/,
      ],
      [() => List.get.item(list, 2), "BAD_OFFSET", /field "item" of "List" at index 2: the length is 2/],
      [() => List.set.item(list, -1, 0), "BAD_OFFSET", /field "item" of "List" at index -1/],
      [() => List.set.item(list, 0), "BAD_ARGUMENT", /field "item" .* not undefined/],
      [() => List.set.id(list, 1), "BAD_ARGUMENT", /field "id" .* takes a bigint/],
      [() => m.setI32(list, List.offsets.item + 4, 1), "BAD_OFFSET", /\("\[1\].item"\)/],
      [() => m.getRef(list, List.offsets.id), "BAD_OFFSET", /\("id"\) of "List" is not a reference/],
    ]) {
      expect(misuse).toThrow(failure(code, message));
    }
  });
});

test("a snapshot names references by their fields", async () => {
  const { heap, m, pair } = open({ values: NAN_BOX });
  const Map = heap.defineArrayType({
    name: "Map",
    fields: { owner: "ref" },
    elements: { key: "ref", held: "value" },
  });
  m.run(() => {
    const map = m.allocPinned(Map, 2);
    m.createHandle(map);
    Map.set.owner(map, pair(1));
    Map.set.key(map, 0, pair(2));
    Map.set.held(map, 1, pair(3), NAN_BOX.tag);
  });
  const path = join(scratchFolder(), "fields.heapsnapshot");
  await writeHeapSnapshot(heap, path);
  expect(JSON.parse(readFileSync(path, "utf8")).strings).toEqual(
    expect.arrayContaining(["owner", "[0].key", "[1].held"]),
  );
});

test("accessors need no code generated from text", () => {
  const program = `
    import { createHeap } from "sgen-gc";
    const heap = createHeap();
    const Box = heap.defineType({ name: "Box", fields: { n: "i32" } });
    heap.mutator.run(() => {
      const box = heap.mutator.alloc(Box);
      Box.set.n(box, 42);
      process.stdout.write(String(Box.get.n(box)));
    });`;
  const flags = ["--disallow-code-generation-from-strings", "--input-type=module", "-e", program];
  expect(spawnSync(process.execPath, flags, { encoding: "utf8" })).toMatchObject({
    stdout: "42",
    stderr: "",
  });
});

test("the type checker knows each Ref's type and each field's kind", () => {
  expect(typeErrorsOf(new URL("typed-fields.ts", import.meta.url))).toEqual([]);
});
