import { execFileSync } from "node:child_process";
import { inspect } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { check, expectError, keys, liveBytes, MODES, open, outline, primitives, values } from "./support.js";

const small = fc.integer({ min: -6, max: 9 });
const mapKeys = fc.oneof(fc.constantFrom(0, -0, NaN, 1.5, 1n, "1", 1, null, undefined, "\u1234"), keys);
const step = (run, ...args) => fc.tuple(fc.constant(run), fc.tuple(...args));

/** Each runs on a view and on a plain object, and must give the same. */
const steps = fc.oneof(
  step(
    ({ object }, key, value) =>
      Reflect.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true }),
    keys,
    values,
  ),
  step(({ object }, value) => void (object.b = value), values),
  step(({ object }, key) => delete object[key], keys),
  step(({ object }, key) => [key in object, Object.hasOwn(object, key), { ...object }], keys),
  step(({ object, array, map }) => void (object.link = array.push(map) % 2 ? array : object)),
  step(({ array }, items) => array.push(...items), fc.array(values, { maxLength: 3 })),
  step(({ array }, items) => array.unshift(...items), fc.array(primitives, { maxLength: 3 })),
  step(
    ({ array }, method) => array[method](),
    fc.constantFrom("pop", "shift", "reverse", "toReversed", "splice"),
  ),
  step(({ array }, args) => array.splice(...args), fc.array(small, { maxLength: 5 })),
  step(({ array }, index, value) => void (array[index] = value), fc.nat(12), values),
  step(({ array }, index) => delete array[index], fc.nat(12)),
  step(({ array }, length) => (array.length = length), fc.nat(12)),
  step(
    ({ array }, method, a, b) => array[method](a, b),
    fc.constantFrom("copyWithin", "fill", "slice", "concat"),
    small,
    small,
  ),
  step(({ array }) => array.sort((a, b) => (typeof a).localeCompare(typeof b))),
  step(
    ({ array }, index) => [
      array.indexOf(array.at(index)),
      [...array],
      array.filter(Boolean),
      array.map((x) => [x]),
    ],
    small,
  ),
  step(({ map }, key, value) => map.set(key, value), mapKeys, values),
  step(
    ({ map, set }, method, key) => [map[method](key), set[method](key)],
    fc.constantFrom("has", "delete"),
    mapKeys,
  ),
  step(({ map }, key) => [map.get(key), map.size, [...map.keys()], [...map.values()]], mapKeys),
  step(({ map, set, array }) => [
    map.get(array),
    map.set(array, set),
    set.has(map),
    set.add(map),
    set.has({}),
  ]),
  step(({ set }, key) => [set.add(key), set.size, [...set]], mapKeys),
  step(
    (root, name, method) => {
      const iterator = root[name][method]();
      const [first] = iterator;
      return [first, [...iterator], iterator.next().done];
    },
    fc.constantFrom("array", "map", "set", "typed"),
    fc.constantFrom("keys", "values", "entries"),
  ),
  step((root, name) => root[name].clear(), fc.constantFrom("map", "set")),
  step(
    ({ date }, method, n) => [date[method](n), date.toJSON(), +date],
    fc.constantFrom("setUTCMonth", "setTime"),
    small,
  ),
  step(({ typed }, index, n) => void (typed[index] = n), fc.nat(6), fc.double()),
  step(
    ({ typed }, method, a, b) => typed[method](a, b),
    fc.constantFrom("copyWithin", "fill", "slice", "indexOf"),
    small,
    small,
  ),
  step(
    ({ typed }, method) => typed[method](),
    fc.constantFrom("sort", "reverse", "toSorted", "join", "toString"),
  ),
  step(
    ({ typed }, n) => [typed.set([n, 300], 2), typed.map((x) => x * 2), [...typed], typed.byteLength],
    small,
  ),
);

describe.each(Object.entries(MODES))("%s", (_, options) => {
  test("views do what plain objects do", () => {
    const { heap, store } = open(options);
    const property = fc.property(fc.array(steps, { maxLength: 25, size: "max" }), (program) => {
      const plain = {
        object: { b: 1, a: "x" },
        array: [1, "two", 3.5],
        map: new Map([["a", 1]]),
        set: new Set([1]),
        date: new Date(0),
        typed: Int16Array.of(5, 4, 3, 2, 1),
      };
      store.set("root", plain);
      store.use("root", (view) => {
        program.forEach(([run, args], i) => {
          if (i === 8) heap.collect({ concurrent: heap.traits.concurrentCompaction });
          const separately = () => args.map((arg) => structuredClone(arg));
          expect(outline(run(view, ...separately()))).toStrictEqual(outline(run(plain, ...separately())));
        });
        expect(outline(view)).toStrictEqual(outline(plain));
      });
      expect(outline(store.get("root"))).toStrictEqual(outline(plain));
    });
    check(property, 40);
  });

  test("a map that changes while it is iterated does what a Map does", () => {
    const { store } = open(options);
    const churn = (map) => {
      const visited = [];
      for (const [key] of map) {
        visited.push(key);
        map.delete(key + 1);
        if (key % 3 === 0) map.delete(key);
        if (key < 60) map.set(key + 7, "later").set(key + 10, "later");
        if (key === 41) map.clear();
        if (key === 41) map.set(100, "last");
      }
      return visited;
    };
    const map = new Map([0, 1, 2, 3].map((key) => [key, "first"]));
    store.set("map", map);
    expect(store.use("map", churn)).toEqual(churn(map));
  });
});

const sample = () => ({
  list: [1, { deep: { deeper: { deepest: [1] } } }],
  when: new Date(86_400_000),
  map: new Map([["k", { v: 1 }]]),
  set: new Set(["m"]),
  bytes: Uint8Array.of(1, 2),
});

test("views print and serialize as their values do", () => {
  const { store } = open();
  const plain = sample();
  store.set("sample", plain);
  store.use("sample", (view) => {
    expect(JSON.stringify(view)).toBe(JSON.stringify(plain));
    expect(inspect(view)).toBe(inspect(plain));
    expect(inspect({ ...view })).toBe(inspect(plain));
    expect(`${view.list} ${view.when} ${view.map} ${view.bytes.toString()}`).toBe(
      `${plain.list} ${plain.when} ${plain.map} ${plain.bytes}`,
    );
    expect(new Date(view.when)).toEqual(plain.when);
    expect(store.copy(view.map)).toStrictEqual(plain.map);
    view.self = view;
    plain.self = plain;
    expect(inspect(view, { depth: null })).toBe(inspect(plain, { depth: null }));
  });
});

test("an iterator goes on after a loop has left it, and stays done once it is", () => {
  const { store } = open();
  const plain = [[1, 2, 3], new Set([1, 2, 3]), new Map([1, 2, 3].map((n) => [n, n]))];
  const inTwoGoes = (collection) => {
    const iterator = collection.values();
    const [first] = iterator;
    const rest = [...iterator];
    (collection.push ?? collection.add ?? collection.set).call(collection, 4, 4);
    return [first, rest, [...iterator]];
  };
  store.set("all", plain);
  expect(store.use("all", (all) => all.map(inTwoGoes))).toEqual(plain.map(inTwoGoes));
});

test("going through a map's keys keeps none of its values", () => {
  const { heap, store } = open();
  const before = liveBytes(heap);
  store.set("cache", new Map([["big", new Uint8Array(1_000_000)]]));
  store.use("cache", (cache) => {
    for (const key of cache.keys()) cache.delete(key);
    expect(liveBytes(heap) - before).toBeLessThan(10_000);
  });
});

test("an object has one view in a scope, wherever it moves", () => {
  const { heap, store } = open(MODES.checked);
  const rows = Array.from({ length: 100 }, (_, id) => ({ id }));
  store.set("doc", { rows, best: rows[70] });
  store.use("doc", (doc) => {
    const { best } = doc;
    heap.collect();
    expect(doc.rows.indexOf(best)).toBe(70);
    expect(store.use("doc", (again) => again === doc)).toBe(true);
    store.set("best", best);
    store.use("best", (same) => (same.id = "changed"));
    expect(doc.rows[70].id).toBe("changed");
  });
});

test("views made inside a run of the user's own outlast it", () => {
  const { heap, store } = open(MODES.checked);
  store.set(
    "rows",
    Array.from({ length: 50 }, (_, id) => ({ id })),
  );
  store.use("rows", (rows) => {
    const views = heap.mutator.run(() => [...rows]);
    heap.collect();
    expect(views[49].id).toBe(49);
  });
});

test("every use of a view throws once its scope has ended", () => {
  const { store } = open();
  store.set("sample", sample());
  const view = store.use("sample", (live) => live);
  const { list, when, map, set, bytes, iterators } = store.use("sample", (live) => ({
    ...live,
    iterators: [live.list.values(), live.map.entries(), live.set.values()],
  }));
  const uses = [
    () => view.list,
    () => (view.x = 1),
    () => "list" in view,
    () => delete view.list,
    () => Object.keys(view),
    () => list.length,
    () => list.map(String),
    () => when.getTime(),
    () => map.get("k"),
    () => map.size,
    () => set.add(1),
    () => bytes[0],
    () => store.set("again", { view }),
    () => store.retain(view),
  ];
  for (const use of uses) expectError(use, "VIEW_EXPIRED");
  // Nor does a later scope, whose views have the same places, bring them back.
  store.use("sample", (live) => {
    expect(Object.values(live)).toHaveLength(5);
    for (const use of uses) expectError(use, "VIEW_EXPIRED");
    for (const iterator of [...iterators, ...iterators]) expectError(() => iterator.next(), "VIEW_EXPIRED");
  });
  expect(inspect(view)).toBe("[expired view]");
});

test("an inner scope ends its own views and lets go of their objects", () => {
  const { heap, store } = open();
  const before = liveBytes(heap);
  store.set("doc", { small: {}, big: new Uint8Array(1_000_000) });
  store.use("doc", (doc) => {
    const { small } = doc;
    const big = store.scope(() => (doc.small === small ? doc.big : undefined));
    expectError(() => big.length, "VIEW_EXPIRED");
    expect(store.scope(() => doc.big.length)).toBe(1_000_000);
    delete doc.big;
    expect(liveBytes(heap) - before).toBeLessThan(10_000);
    expect(doc.small).toBe(small);
  });
});

test("a scope that throws or overflows the stack ends its views, and leaves the store usable", () => {
  const { store } = open();
  store.set("doc", { list: [] });
  const views = [];
  const recurse = () => store.use("doc", (doc) => (views.push(doc.list), doc.list.push({}), recurse()));
  expect(recurse).toThrow(/stack/i);
  expectError(() => views[0].length, "VIEW_EXPIRED");
  expect(store.use("doc", ({ list }) => list.push(1))).toBeGreaterThan(100);
});

test("what a shared object cannot do is refused", () => {
  const { store } = open();
  const other = open().store;
  store.set("sample", sample());
  expectError(() => store.use("sample", async () => {}), "BAD_ARGUMENT", "async");
  store.use("sample", (view) => {
    expectError(() => (view[Symbol.iterator] = 1), "BAD_ARGUMENT", "a symbol");
    expectError(() => (view.list.name = 1), "BAD_ARGUMENT", '"name" is not an index');
    expectError(() => (view.list[-1] = 1), "BAD_ARGUMENT", "not an index");
    expect(() => (view.list.length = -1)).toThrow(RangeError);
    expect(() => (view.list[2 ** 32 - 2] = 1)).toThrow(
      expect.objectContaining({ name: expect.stringMatching(/Sgen|OutOfMemory/) }),
    );
    expect(() => view.bytes.set([1, 2], 1)).toThrow(RangeError);
    expectError(() => Object.defineProperty(view, "x", { get: () => 1 }), "UNSUPPORTED");
    expectError(() => Object.defineProperty(view, "hidden", { value: 1 }), "UNSUPPORTED", "enumerable");
    expectError(() => Object.defineProperty(view.bytes, 0, { get: () => 1 }), "UNSUPPORTED");
    for (const part of [view.when, view.map, view.set]) expect(() => (part.zone = "UTC")).toThrow(TypeError);
    expectError(() => Object.freeze(view), "UNSUPPORTED", "store.freeze");
    expectError(() => view.bytes.buffer, "UNSUPPORTED", "slice");
    expectError(() => other.set("x", [view]), "BAD_VALUE", "a view of another heap, at x[0]");
  });
  expect(store.get("sample")).toStrictEqual(sample());
});

test("a key and a value that are set together share what they shared", () => {
  const { store } = open(MODES["collecting at every allocation"]);
  const node = {};
  store.set("map", new Map());
  store.use("map", (map) => map.set(node, { node }));
  const [[key, value]] = store.get("map");
  expect(value.node).toBe(key);
});

test("a view can be written to through a proxy of the user's own", () => {
  const { store } = open();
  const edit = (root) => {
    const [object, list, bytes] = [root, root.list, root.bytes].map((part) => new Proxy(part, {}));
    list.push("a", "b");
    list.shift();
    bytes[1] = 7;
    Object.assign(object, { when: "changed", added: true });
    return root;
  };
  store.set("sample", sample());
  store.use("sample", edit);
  expect(store.get("sample")).toStrictEqual(edit(sample()));
});

test("items that are pushed together share what they shared", () => {
  const { store } = open(MODES["collecting at every allocation"]);
  const item = {};
  store.set("list", []);
  store.use("list", (list) => list.push(item, "text", { item }));
  const [first, text, last] = store.get("list");
  expect(text).toBe("text");
  expect(last.item).toBe(first);
});

test.each(["map", "filter"])("the callback of a typed array's %s works on the array itself", (method) => {
  const { store } = open();
  const runningTotals = (numbers) => numbers[method]((n, i, array) => ((array[i + 1] += n), n % 2));
  const plain = Int32Array.of(1, 2, 3, 4, 5);
  store.set("numbers", plain);
  expect(store.use("numbers", runningTotals)).toStrictEqual(runningTotals(plain));
  expect(store.get("numbers")).toStrictEqual(plain);
});

test("what would not change a plain object does not change a shared one", () => {
  const { store } = open();
  store.set("sample", sample());
  store.use("sample", (view) => {
    const heirs = [view, view.list, view.bytes].map((parent) =>
      Object.assign(Object.create(parent), { 0: 9 }),
    );
    expect(heirs.map((heir) => heir[0])).toEqual([9, 9, 9]);
    Object.create(view.list).length = 0;
    view.bytes.set(1, 1);
  });
  expect(store.get("sample")).toStrictEqual(sample());
});

describe("retained views", () => {
  test("keep their object until the last is disposed", () => {
    const { heap, store } = open();
    const before = liveBytes(heap);
    store.set("doc", { part: { bytes: new Uint8Array(1_000_000) } });
    const retained = store.use("doc", ({ part }) => store.retain(part));
    const token = structuredClone(retained.share());
    const adopted = store.adopt(token);
    store.delete("doc");
    retained.use((part) => (part.bytes[5] = 9));
    retained.dispose();
    retained.dispose();
    expectError(() => retained.get(), "VIEW_EXPIRED", "disposed");
    expectError(() => store.adopt(token), "VIEW_EXPIRED", "disposed");
    expect(liveBytes(heap) - before).toBeGreaterThan(1_000_000);
    expect(adopted.get().bytes[5]).toBe(9);
    adopted[Symbol.dispose]();
    expect(liveBytes(heap) - before).toBeLessThan(10_000);
  });

  test("refuse a token that is none, or of another heap", () => {
    const { store } = open();
    expectError(() => store.adopt(null), "BAD_ARGUMENT", "a token");
    expectError(() => store.adopt(open().store.retain({}).share()), "BAD_ARGUMENT", "another heap");
  });

  test("let go when they are collected, unless they were shared", () => {
    const script = `
      import { createHeap } from "sgen-gc";
      import { openStore } from "sgen-gc/objects";
      const heap = createHeap();
      const store = openStore(heap);
      const before = heap.stats().handles;
      const token = (() => (store.retain({}), store.retain("shared").share()))();
      while (heap.stats().handles > before + 1) {
        await new Promise((resolve) => setTimeout(resolve));
        gc();
      }
      console.log(store.adopt(token).get());`;
    const flags = ["--expose-gc", "--input-type=module", "--eval", script];
    expect(execFileSync(process.execPath, flags, { encoding: "utf8", timeout: 60_000 })).toBe("shared\n");
  });
});

describe("frozen data", () => {
  test("refuses every write", () => {
    const { store } = open();
    store.freeze("sample", sample());
    store.use("sample", (view) => {
      const writes = [
        () => (view.list = 1),
        () => delete view.list,
        () => view.list.push(1),
        () => (view.list.length = 0),
        () => (view.list[1].deep.x = 1),
        () => view.when.setTime(0),
        () => view.map.clear(),
        () => view.set.delete("m"),
        () => (view.bytes[0] = 0),
        () => view.bytes.sort(),
      ];
      for (const write of writes) expectError(write, "FROZEN");
      expect(store.isFrozen(view.map.get("k"))).toBe(true);
    });
    expect(store.get("sample")).toStrictEqual(sample());
  });

  test("finds object keys, and is a copy of a view", () => {
    const { store } = open({ checked: true });
    const key = {};
    store.set("live", { key, map: new Map([[key, "found"]]) });
    store.use("live", (live) => {
      store.freeze("frozen", live);
      live.map.clear();
      expect(store.isFrozen(live)).toBe(false);
    });
    expect(store.use("frozen", (frozen) => frozen.map.get(frozen.key))).toBe("found");
    expectError(() => store.freeze("number", 1), "BAD_ARGUMENT");
    expectError(() => store.use("frozen", (frozen) => store.freeze("twice", frozen)), "FROZEN");
  });

  test.each(Object.entries(MODES))(
    "refers to what is frozen already, and copies the rest (%s)",
    (_, options) => {
      const { store } = open(options);
      store.freeze("units", sample());
      store.use("units", (units) => {
        store.set("live", { ...sample(), units, parts: Object.values(units) });
        store.use("live", (live) => {
          store.freeze("frozen", [live, live.map]);
          store.use("frozen", (frozen) => {
            expect(outline(frozen)).toStrictEqual(outline([live, live.map]));
            expect([frozen[0].units === units, store.isFrozen(frozen[1])]).toEqual([true, true]);
          });
        });
      });
    },
  );

  test("leaves the collected heap, and cannot be unregistered while anything refers to it", () => {
    const { heap, store } = open();
    const before = liveBytes(heap);
    const segment = store.freeze(
      "rows",
      Array.from({ length: 10_000 }, (_, id) => ({ id })),
    );
    expect(liveBytes(heap) - heap.stats().frozenBytes - before).toBeLessThan(2000);
    const expectInUse = () => expectError(() => heap.unregisterFrozen(segment), "FROZEN");
    expectInUse();
    store.use("rows", (rows) => {
      store.delete("rows");
      expectInUse();
      store.set("pick", { row: rows[77] });
    });
    expectInUse();
    expect(store.get("pick")).toEqual({ row: { id: 77 } });
    store.set("pick", { id: 1 });
    heap.unregisterFrozen(segment);
    expect(heap.stats().frozenBytes).toBe(0);
    expect(store.get("pick")).toEqual({ id: 1 });
  });
});

test("a view that was only read expires too, although another object takes its place in the scope", () => {
  const { store } = open(MODES.checked);
  store.set("rows", [{ n: 0 }, { n: 1 }, { n: 2 }]);
  const outer = store.use("rows", (rows) => {
    const first = rows[0];
    const inner = store.scope(() => ((first.n = 5), rows[1]));
    expect([first.n, rows[2].n]).toEqual([5, 2]);
    expectError(() => inner.n, "VIEW_EXPIRED");
    return rows[2];
  });
  store.use("rows", (rows) => {
    expect(rows.map(({ n }) => n)).toEqual([5, 1, 2]);
    expectError(() => (outer.n = 0), "VIEW_EXPIRED");
  });
});

test("an object of any size has one view, by whichever way it is reached", () => {
  const { store } = open();
  const sized = (count) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`key${i}`, i]));
  const list = Array.from({ length: 70 }, (_, count) => sized(count));
  store.set("ways", { list, set: new Set(list) });
  store.use("ways", ({ list, set }) => {
    const members = [...set];
    expect(list.map((view) => members.indexOf(view))).toEqual([...list.keys()]);
  });
});
