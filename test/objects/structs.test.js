import { inspect } from "node:util";
import fc from "fast-check";
import { atomic, BlockingQueue, Lock, ref, struct } from "sgen-gc/objects";
import { describe, expect, test } from "vitest";
import { check, expectError, MODES, open, outline, values } from "./support.js";

const ARRAYS = {
  i8: Int8Array,
  u8: Uint8Array,
  i16: Int16Array,
  u16: Uint16Array,
  i32: Int32Array,
  u32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  i64: BigInt64Array,
  u64: BigUint64Array,
};
const KINDS = [...Object.keys(ARRAYS), "string", "ref"];
const Everything = struct("Everything", Object.fromEntries(KINDS.map((kind) => [kind, kind])));
const Point = struct("Point", { x: "f64", hits: "i32", label: "string", next: ref() });

const special = { i64: fc.bigInt(), u64: fc.bigInt(), string: fc.string({ unit: "binary" }), ref: values };
const fields = fc.record(
  Object.fromEntries(KINDS.map((kind) => [kind, special[kind] ?? fc.oneof(fc.double(), fc.integer())])),
  { noNullPrototype: true },
);
const converted = (given) =>
  KINDS.map((kind) => (ARRAYS[kind] ? ARRAYS[kind].of(given[kind])[0] : given[kind]));
const read = (instance) => KINDS.map((kind) => instance[kind]);

describe.each(Object.entries(MODES))("%s", (_, options) => {
  test("fields hold what typed arrays would", () => {
    const { store } = open(options);
    const property = fc.property(fields, fields, (first, second) => {
      store.set("struct", new Everything(first));
      store.use("struct", (view) => {
        expect(outline(read(view))).toStrictEqual(outline(converted(first)));
        Object.assign(view, second);
      });
      expect(outline(read(store.get("struct")))).toStrictEqual(outline(converted(second)));
    });
    check(property, 30);
  });

  test("each visits every struct, while the callback allocates and collects", () => {
    const { heap, store } = open(options);
    store.set(
      "points",
      Array.from({ length: 40 }, (_, x) => new Point({ x })),
    );
    store.use("points", (points) => {
      delete points[3];
      Point.each(points, (point, index) => {
        point.label = `point ${index}`;
        if (index % 16 === 0) heap.collect({ concurrent: heap.traits.concurrentCompaction });
        point.next = { self: point };
        atomic.add(point, "hits", point.x);
      });
      expect(points[9].next.self).toBe(points[9]);
    });
    const rows = store.get("points").map(({ x, hits, label }) => [x, hits, label]);
    expect(Object.values(rows)).toEqual(
      [...Array(40).keys()].filter((x) => x !== 3).map((x) => [x, x, `point ${x}`]),
    );
  });

  test("each sees what forEach sees, when the callback moves the structs or changes the array", () => {
    const { heap, store } = open(options);
    const sum = (points, each) => {
      const seen = [];
      each(points, (point, index) => {
        if (index % 100 === 0) heap.collect({ generation: index % 200 === 0 ? 0 : 1 });
        if (index === 270) points.reverse();
        if (index === 280) points.pop();
        if (index === 10) points[11].x = -1;
        seen.push(point.x, ++point.hits, point.hits);
      });
      return seen;
    };
    const plain = Array.from({ length: 300 }, (_, x) => new Point({ x }));
    store.set("points", plain);
    const expected = sum(plain, (points, visit) => points.forEach(visit));
    expect(store.use("points", (points) => sum(points, Point.each))).toEqual(expected);
  });
});

test("a struct is an instance of its class, in the heap and out of it", () => {
  const { store } = open();
  const point = new Point({ x: 1.5 });
  store.set("point", point);
  expect(store.get("point")).toStrictEqual(point);
  store.set("points", [point]);
  const show = (view) => {
    expect(view).toBeInstanceOf(Point);
    expect(JSON.stringify(view)).toBe('{"x":1.5,"hits":0,"label":""}');
    expect(inspect(view)).toBe("Point { x: 1.5, hits: 0, label: '', next: undefined }");
    for (const copy of [view, new Point(view), store.copy(view)]) {
      expect(copy).toStrictEqual(point);
      expect({ ...copy }).toStrictEqual({ x: 1.5, hits: 0, label: "", next: undefined });
    }
  };
  store.use("point", show);
  store.use("points", (points) => Point.each(points, show));
  expect(struct("Point", { x: "f64", hits: "i32", label: "string", next: "ref" })).toBe(Point);
});

test("a borrowed view ends with its call, even one that throws", () => {
  const { store } = open();
  store.set("points", [new Point({ x: 1 }), new Point({ x: 2 })]);
  store.use("points", (points) => {
    const seen = [];
    const visit = (point) => {
      if (seen.push(point) === 1) return;
      expectError(() => seen[0].x, "VIEW_EXPIRED");
      throw new Error("stop");
    };
    expect(() => Point.each(points, visit)).toThrow("stop");
    expectError(() => (seen[1].x = 0), "VIEW_EXPIRED");
  });
  const view = store.use("points", (points) => points[0]);
  expectError(() => view.x, "VIEW_EXPIRED");
});

test("a method or an accessor refuses a view of another kind", () => {
  const { store } = open();
  const victims = () => [[1], new Everything()];
  const tools = [new Map(), new BlockingQueue(), new Lock(), new Date(0)];
  store.set("all", { points: [new Point()], tools, victims: victims() });
  store.use("all", (all) => {
    const [map, queue, lock, date] = all.tools;
    for (const victim of all.victims) {
      const misuse = (point) => {
        expect(() => Reflect.set(point, "x", 0x123450, victim)).toThrow(TypeError);
        expect(() => Reflect.get(point, "next", victim)).toThrow(TypeError);
      };
      Point.each(all.points, misuse);
      for (const method of [map.clear, queue.close, lock.hold, date.setTime]) {
        expect(() => method.call(victim, () => {})).toThrow(TypeError);
      }
    }
  });
  expect(store.get("all").victims).toStrictEqual(victims());
});

test("an atomic update returns the number that was stored", () => {
  const { store } = open();
  store.set("all", { point: new Point(), ints: new Int32Array(1) });
  store.use("all", ({ point, ints }) => {
    expect([atomic.update(point, "hits", () => 1.5), atomic.update(ints, 0, () => 2.5)]).toEqual([1, 2]);
  });
});

test("misuse gets an error that names the cause", () => {
  const { store } = open();
  expectError(() => struct("Bad", { x: "int" }), "BAD_LAYOUT", 'the field "x" is "int"');
  expectError(() => struct("Bad", ["i32"]), "BAD_ARGUMENT", "the fields of Bad");
  expectError(() => struct("Bad", { constructor: "i32" }), "BAD_LAYOUT", "reserved");
  expectError(() => new Point({ y: 1 }), "BAD_VALUE", 'no field "y"');
  expectError(() => new Point({ x: "1" }), "BAD_VALUE", 'Point.x takes a number, not "1"');
  expectError(() => store.set("p", [Object.assign(new Point(), { label: 0 })]), "BAD_VALUE", "at p[0].label");

  store.set("mixed", [new Point(), { x: 1 }, 7]);
  const Other = struct("Point", { x: "f32" });
  expectError(() => store.set("other", new Other()), "TYPE_CONFLICT", '"Point"');
  expectError(() => Point.each([], String), "BAD_ARGUMENT", "the view of an array");
  store.use("mixed", (mixed) => {
    expectError(() => (mixed[0].x = 1n), "BAD_VALUE", "takes a number");
    expectError(() => (mixed[0].label = null), "BAD_VALUE", "takes a string");
    expectError(() => (mixed[0].typo = 1), "UNSUPPORTED", 'Point has no writable property "typo"');
    expectError(
      () => Point.each(mixed, () => {}),
      "BAD_VALUE",
      "Element 1 is an instance of Object, not a Point",
    );
  });

  store.freeze("frozen", [new Point()]);
  store.use("frozen", (points) => {
    expectError(() => (points[0].x = 1), "FROZEN");
    expectError(() => Point.each(points, (point) => (point.label = "")), "FROZEN");
  });
});
