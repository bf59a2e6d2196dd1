import assert from "node:assert";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { OutOfMemoryError } from "sgen-gc";
import { BlockingQueue, ConcurrentMap, openStore, struct } from "sgen-gc/objects";
import { describe, expect, test } from "vitest";
import { check, expectError, liveBytes, MODES, open, outline, values } from "./support.js";

/** Values, with links among their objects that make cycles and shared references. */
const graphs = fc
  .tuple(fc.array(values, { maxLength: 5 }), fc.array(fc.tuple(fc.nat(), fc.nat()), { maxLength: 4 }))
  .map(([parts, links]) => {
    const root = structuredClone(parts);
    const objects = [root, ...root.filter((part) => typeof part === "object" && part !== null)];
    for (const [from, to] of links.map((link) => link.map((index) => objects[index % objects.length]))) {
      if (Array.isArray(from)) from.push(to);
      else if (from instanceof Map) from.set(to, from);
      else if (from instanceof Set) from.add(to);
      else if (Object.getPrototypeOf(from) === Object.prototype) from.link = to;
    }
    return root;
  });

describe.each(Object.entries(MODES))("%s", (_, options) => {
  test("a graph comes back the same, as a copy, through views, and frozen", () => {
    const { heap, store } = open(options);
    let run = 0;
    const property = fc.property(graphs, (graph) => {
      const expected = outline(graph);
      store.set("graph", graph);
      if (run++ % 4 === 0) heap.collect({ concurrent: heap.traits.concurrentCompaction });
      expect(outline(store.get("graph"))).toStrictEqual(expected);
      expect(store.use("graph", outline)).toStrictEqual(expected);
      if (run % 4 !== 0) return;
      const segment = store.freeze("frozen", graph);
      expect(store.use("frozen", outline)).toStrictEqual(expected);
      expect(outline(store.get("frozen"))).toStrictEqual(expected);
      store.delete("frozen");
      heap.unregisterFrozen(segment);
    });
    check(property, 40);
  });
});

test("each kind of primitive is a value by itself", () => {
  const { store } = open();
  const long = ["x".repeat(10_000) + "ÿ\x80", "x".repeat(10_000) + "\udc00", -(7n ** 9000n)];
  for (const value of [undefined, null, true, -0, NaN, -Infinity, 2 ** 31, 0n, "", "\0", "\ud83d", ...long]) {
    store.set("value", value);
    expect(store.has("value")).toBe(true);
    expect(store.get("value")).toBe(value);
    expect(store.use("value", (view) => view)).toBe(value);
  }
});

test("every kind of typed array keeps its kind, and only its own part of a buffer", () => {
  const { store } = open({ checked: true });
  const numbers = [
    Int8Array,
    Uint8Array,
    Uint8ClampedArray,
    Int16Array,
    Uint16Array,
    Int32Array,
    Uint32Array,
  ];
  const arrays = [
    ...[...numbers, Float32Array, Float64Array].map((Kind) => Kind.of(9, -1, 300.5, 2 ** 31).subarray(1)),
    ...[BigInt64Array, BigUint64Array].map((Kind) => Kind.of(-1n, 2n ** 63n)),
    new Uint8Array(0),
  ];
  store.set("arrays", [...arrays, Buffer.from("hi")]);
  expect(store.get("arrays")).toStrictEqual([...arrays, Uint8Array.of(104, 105)]);
});

test("__proto__ is a key, in a small object and in a dictionary", () => {
  const { store } = open();
  for (const size of [0, 200]) {
    const others = Array.from({ length: size }, (_, i) => [`key${size - i}`, i]);
    const object = Object.fromEntries([["__proto__", { polluted: true }], ...others]);
    store.set("object", object);
    const copy = store.get("object");
    expect(Object.entries(copy)).toEqual(Object.entries(object));
    expect(copy.polluted).toBeUndefined();
  }
});

test("values from another realm are stored, and so is one that looks like a promise", () => {
  const { store } = open();
  const source = "({ then: 1, list: [new Map([[1, new Date(5)]]), new Set([2]), Int8Array.of(3)] })";
  store.set("foreign", runInNewContext(source));
  expect(store.get("foreign")).toStrictEqual({
    then: 1,
    list: [new Map([[1, new Date(5)]]), new Set([2]), Int8Array.of(3)],
  });
});

test("depth is no limit, even past the size of the root stack", () => {
  const { store } = open();
  const depth = 300_000;
  let list = null;
  for (let i = 0; i < depth; i++) list = { next: list };
  store.set("list", list);
  const count = (node) => {
    let length = 0;
    for (; node; node = node.next) length++;
    return length;
  };
  expect(count(store.get("list"))).toBe(depth);
  expect(store.use("list", count)).toBe(depth);
});

test.each([
  [() => 1, "a function, at doc"],
  [{ rows: [{ ok: 1 }, { format() {} }] }, "a function, at doc.rows[1].format"],
  [{ "a b": new Map([["k", [Symbol("s")]]]) }, 'a symbol, at doc["a b"].get("k")[0]'],
  [new Map([[/x/, 1]]), "an instance of RegExp, at doc.keys()[0]"],
  [[new Set([1, new (class Point {})()])], "an instance of Point, at doc[0].values()[1]"],
  [{ buffer: new ArrayBuffer(1) }, "an instance of ArrayBuffer, at doc.buffer"],
  [{ fake: Object.create(Map.prototype) }, "an instance of Map, at doc.fake"],
  [{ found: "abc".match(/b/) }, 'the property "index" of an instance of Array, at doc.found'],
  [[Object.assign(new Array(2), { total: 0 })], 'the property "total" of an instance of Array, at doc[0]'],
  [{ [Symbol("id")]: 1 }, "the property Symbol(id) of an instance of Object, at doc"],
  ...[Array, Map, Set, Date, Uint8Array].map((Base) => [
    {
      part: new (class Named extends Base {
        label = "mine";
      })(),
    },
    'the property "label" of an instance of Named, at doc.part',
  ]),
])("an unsupported value is named with its path, and changes nothing (%#)", (value, message) => {
  const { store } = open();
  store.set("doc", { before: true });
  expectError(() => store.set("doc", value), "BAD_VALUE", `Cannot store ${message}`);
  store.use("doc", (doc) => expectError(() => (doc.before = value), "BAD_VALUE"));
  expect(store.get("doc")).toEqual({ before: true });
});

test("a very long path is shown by its ends", () => {
  const { store } = open();
  let value = { last: Symbol() };
  for (let i = 0; i < 5000; i++) value = [value];
  expectError(
    () => store.set("doc", value),
    "BAD_VALUE",
    `at doc${"[0]".repeat(20)} … ${"[0]".repeat(19)}.last`,
  );
});

test("a string that a document repeats is stored once, and look-alikes are kept apart", () => {
  const { heap, store } = open(MODES["collecting at every allocation"]);
  const before = liveBytes(heap);
  const texts = Array.from({ length: 200 }, (_, i) => (i % 2 ? "long".repeat(250) : `<${i % 10}>`));
  store.set("texts", texts);
  expect(store.get("texts")).toEqual(texts);
  expect(liveBytes(heap) - before).toBeLessThan(25_000);
});

test("a getter may use the store, collect, and change what is being copied", () => {
  const { heap, store } = open(MODES.checked);
  const list = [1, 2];
  const value = {
    list,
    get meddler() {
      list.push(3, 4, 5);
      store.set("inner", { made: "meanwhile" });
      heap.collect();
      return store.get("inner");
    },
  };
  store.set("outer", value);
  expect(store.get("outer")).toEqual({ list: [1, 2], meddler: { made: "meanwhile" } });
});

test("an object with no prototype keeps none, in a shape and in a table", () => {
  const { store } = open();
  for (const size of [0, 200]) {
    const counts = Object.create(null);
    for (let i = 0; i < size; i++) counts[`key${i}`] = i;
    const count = (object) => {
      for (const word of ["constructor", "__proto__", "constructor"]) object[word] = (object[word] ?? 0) + 1;
      return ["toString" in object, Object.getPrototypeOf(object), Object.entries(object)];
    };
    store.set("counts", counts);
    expect(store.use("counts", count)).toEqual(count(counts));
    assert.deepStrictEqual(store.get("counts"), counts);
  }
});

test("a queue is not made or stored with contents that it cannot have", () => {
  const { store } = open();
  expectError(() => new BlockingQueue({ items: 5 }), "BAD_ARGUMENT", "iterable");
  expectError(() => new BlockingQueue({ closed: "false" }), "BAD_ARGUMENT", "true or false");
  const queue = new BlockingQueue({ items: [1] });
  queue.items.push(undefined);
  expectError(() => store.set("jobs", queue), "BAD_VALUE", "undefined in a queue, at jobs.items[1]");
});

test("names behave as a map's keys do", () => {
  const { heap, store } = open();
  const { set, get, names } = store;
  set("b", 1);
  set("__proto__", 2);
  expect(openStore(heap)).toBe(store);
  expect(names()).toEqual(["b", "__proto__"]);
  expect([store.delete("b"), store.delete("b"), store.has("b"), get("b")]).toEqual([
    true,
    false,
    false,
    undefined,
  ]);
  expectError(() => store.use("b", String), "NOT_FOUND", '"b"');
  expectError(() => set(1, 1), "BAD_ARGUMENT", "a string as the name");
  expectError(() => openStore({}), "BAD_ARGUMENT", "a heap");
  heap.close();
  expectError(() => get("b"), "HEAP_CLOSED");
});

test("what is deleted is freed, even if every object had keys of its own", () => {
  const { heap, store } = open();
  const before = liveBytes(heap);
  store.set(
    "odd",
    Array.from({ length: 30_000 }, (_, i) => ({ [`key ${i}`]: i })),
  );
  expect(store.get("odd")[29_999]).toEqual({ "key 29999": 29_999 });
  const full = liveBytes(heap) - before;
  store.delete("odd");
  expect(liveBytes(heap) - before).toBeLessThan(full / 10);
});

test("objects with the same keys share them, however they were stored", () => {
  const { heap, store } = open();
  store.set("rows", []);
  const before = liveBytes(heap);
  store.use("rows", (rows) => {
    for (let i = 0; i < 1000; i++) rows.push({ ["long".repeat(25)]: i });
  });
  expect((liveBytes(heap) - before) / 1000).toBeLessThan(50);
});

test("a full heap refuses a value, keeps the others, and recovers", () => {
  const { store } = open({ maxHeapSize: "8m" });
  store.set("kept", { list: [1, "two"] });
  const huge = Array.from({ length: 20_000 }, (_, i) => "x".repeat(500) + i);
  expect(() => store.set("kept", huge)).toThrow(OutOfMemoryError);
  store.set("filler", []);
  expect(() => store.use("filler", (filler) => huge.forEach((text) => filler.push(text)))).toThrow(
    OutOfMemoryError,
  );
  store.delete("filler");
  store.use("kept", ({ list }) => list.push(3));
  expect(store.get("kept")).toEqual({ list: [1, "two", 3] });
});

test("read copies the value at a path, and gives undefined where there is none", () => {
  const { store } = open(MODES["collecting at every allocation"]);
  const Point = struct("Point", { x: "f64", next: "self" });
  const row = { tags: ["a"], at: new Point({ x: 1.5, next: new Point() }), bytes: Int8Array.of(-1), 7: null };
  store.set("doc", { byId: new Map([[1, row]]), byName: new ConcurrentMap([["one", row]]) });
  const read = (...path) => store.read("doc", "byId", 1, ...path);
  expect([read(), store.read("doc", "byName", "one"), store.read("doc")]).toStrictEqual([
    row,
    row,
    store.get("doc"),
  ]);
  const found = [["tags", 0], ["tags", "length"], ["at", "x"], ["at", "next", "x"], ["bytes", 0], [7]];
  expect(found.map((path) => read(...path))).toEqual(["a", 1, 1.5, 0, -1, null]);
  const missing = [
    ["toString"],
    ["tags", 1],
    ["tags", -1],
    ["tags", 0, 0],
    ["at", "y"],
    ["at", "x", 0],
    ["bytes", 1],
    [7, 7],
    [{}],
  ];
  expect(missing.map((path) => read(...path))).toEqual(missing.map(() => undefined));
  expect([store.read("none", 1), store.read("doc", "byId", "1")]).toEqual([undefined, undefined]);
});

test("a container that is emptied gives its room back, from either end", () => {
  const { heap, store } = open();
  const before = liveBytes(heap);
  const numbers = Array.from({ length: 10_000 }, (_, i) => i);
  const entries = numbers.map((i) => [i, i]);
  const lists = { cut: numbers.slice(), popped: numbers.slice(), shifted: numbers.slice() };
  const tables = { map: new Map(entries), set: new Set(numbers), object: Object.fromEntries(entries) };
  store.set("all", { ...lists, ...tables, queue: new BlockingQueue({ items: numbers }) });
  store.use("all", ({ cut, popped, shifted, map, set, object, queue }) => {
    cut.length = 0;
    for (const i of numbers) {
      const removed = [popped.pop(), shifted.shift(), queue.take(), map.keys().next().value];
      assert.deepStrictEqual(removed, [numbers.length - 1 - i, i, i, i]);
      assert.ok(map.delete(i) && set.delete(i) && delete object[i]);
    }
  });
  expect(liveBytes(heap) - before).toBeLessThan(8000);
});

test("an array that grows at both ends allocates in proportion to its size", () => {
  const { heap, store } = open();
  store.set("list", []);
  const before = heap.stats().allocatedBytes;
  store.use("list", (list) => {
    for (let i = 0; i < 10_000; i++) list[i % 2 ? "push" : "unshift"](i);
    expect([list[0], list.at(-1), list.length]).toEqual([9998, 9999, 10_000]);
  });
  expect(heap.stats().allocatedBytes - before).toBeLessThan(1_000_000);
});

test.each([1, 100])("a copy that starts inside a cycle of %i objects holds each of them once", (length) => {
  const { store } = open(MODES.checked);
  const first = { inner: {} };
  let last = first.inner;
  for (let i = 1; i < length; i++) last = last.next = {};
  last.next = first;
  store.set("ring", first);
  expect(outline(store.read("ring", "inner"))).toEqual(outline(first.inner));
});

test("rows with any keys come back the same, also once their keys have code of their own", () => {
  const { store } = open();
  const odd = ["7", "", "a-b", '"]; throw 1; //', "\\", "\u2028", "\ud800", "constructor", "é"];
  for (const names of [odd, ["a", "__proto__"]]) {
    const rows = Array.from({ length: 600 }, (_, i) =>
      Object.fromEntries(names.map((name) => [name, [i / 2]])),
    );
    // A row that is met twice, or holds a Map, takes the general path.
    rows.push(rows[599], { ...rows[0], [names[0]]: new Map() });
    store.set("rows", rows);
    assert.deepStrictEqual(store.get("rows"), rows);
    expect(JSON.stringify(store.read("rows", 598))).toBe(JSON.stringify(rows[598]));
    const copy = store.get("rows");
    expect(copy[600]).toBe(copy[599]);
  }
});

test("a name is found again after the names around it have come and gone", () => {
  const { store } = open(MODES.checked);
  for (let i = 0; i < 100; i++) {
    store.set(`name ${i}`, i);
    expect(store.get(`name ${i}`)).toBe(i);
    store.delete(`name ${i - 1}`);
    for (let j = 0; j < i % 5; j++) store.set(`passing ${j}`, -1);
    for (let j = 0; j < i % 5; j++) store.delete(`passing ${j}`);
    expect(store.get(`name ${i}`)).toBe(i);
  }
});

test.each([1, 31, 32, 33, 5000])(
  "an object that is reached again after %i others is stored once",
  (count) => {
    const { store } = open();
    const shared = { parts: [] };
    store.set("list", [shared, ...Array.from({ length: count }, () => ({})), { again: shared.parts }]);
    const list = store.get("list");
    expect(list.at(-1).again).toBe(list[0].parts);
  },
);

test("a large object that many rows share fits a heap that has room for it once", () => {
  const { heap, store } = open({ maxHeapSize: "16m" });
  const wide = Object.fromEntries(Array.from({ length: 60 }, (_, i) => [i, String(i).repeat(60)]));
  for (const shared of [new Float64Array(500_000), { text: "x".repeat(4_000_000) }, wide]) {
    store.delete("rows");
    const plain = Array.from({ length: 5000 }, () => ({}));
    store.set("rows", [...plain, ...plain.map(() => ({ shared }))]);
    expect(store.use("rows", (rows) => rows[5000].shared === rows[9999].shared)).toBe(true);
  }
  heap.verify();
});
