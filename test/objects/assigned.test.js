// An assigned object stays the same object until its scope ends.

import fc from "fast-check";
import { atomic, BlockingQueue, ConcurrentMap, Lock, LruCache, struct } from "sgen-gc/objects";
import { describe, expect, test } from "vitest";
import { check, expectError, MODES, open, outline, workerPool } from "./support.js";

const inPool = workerPool();
const Pair = struct("Pair", { n: "f64", other: "ref" });

const MAKERS = [
  () => ({ n: 0 }),
  () => Object.create(null),
  () => [],
  () => [1, { n: 1 }, 2],
  () => new Map([["a", []]]),
  () => new Set([1]),
  () => new Date(0),
  () => new Uint8Array(4),
  () => new Pair(),
];
const NAMES = ["a", "b", "c", "1", "0"];

/** Reading one of these publishes single keys of the linked objects on its way. */
const PATHS = [
  ["b", "c"],
  ["a", 1],
  ["list", 1, "b"],
  ["map", "a", 0],
];

function child(parent, key) {
  if (parent instanceof Map) return parent.get(key);
  return isObject(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
}

function isObject(value) {
  return typeof value === "object" && value !== null;
}

/**
 * An idiom for each kind of object. A program keeps the objects that it has made or met in variables, and each step
 * applies an idiom to one of them, with another as the operand `x`. So the same object is reached in many ways.
 */
function idiomsFor(target) {
  if (Array.isArray(target)) {
    return [
      (list, x) => list.push(x, x),
      (list, x) => list.unshift(x),
      (list, x) => list.splice(list.indexOf(x), 1),
      (list, x, n) => list.splice(n, n % 2, x),
      (list, x, n) => (list[n] = x),
      (list, x, n) => (list[n] ??= []),
      (list, x) => [list.includes(x), list.lastIndexOf(x), list.filter((each) => each !== x)],
      (list, x, n) => list.fill(x, n),
      (list, x, n) => delete list[n],
      (list, x, n) => (list.length = n),
      (list) => list.reverse(),
      (list) => list.pop(),
      (list) => list.shift(),
    ];
  }
  if (target instanceof Map) {
    return [
      (map, x, n) => map.set(NAMES[n], x),
      (map, x, n) => map.set(x, n),
      (map, x) => map.get(x),
      (map, x, n) => [map.delete(x), map.delete(NAMES[n]), map.size],
      (map, x, n) => (map.has(NAMES[n]) || map.set(NAMES[n], (x = [])), map.get(NAMES[n]).push?.(n), x),
      (map, x, n) => map.delete(NAMES[n]) && map.set(NAMES[n], x),
      (map) => map.keys().next().value,
    ];
  }
  if (target instanceof Set) {
    return [
      (set, x) => set.add(x).add(x).size,
      (set, x) => [set.has(x), set.delete(x)],
      (set) => [...set][0],
    ];
  }
  if (target instanceof Date) return [(date, x, n) => date.setTime(date.getTime() + n)];
  if (target instanceof Uint8Array) return [(bytes, x, n) => (bytes[n % 4] += n), (bytes) => bytes.reverse()];
  if (target instanceof Pair)
    return [(pair, x) => (pair.other = x), (pair, x, n) => (pair.n += n), (pair) => pair.other];
  return [
    (object, x, n) => (object[NAMES[n]] = x),
    (object, x, n) => object[NAMES[n]],
    (object, x, n) => (object[NAMES[n]] = { inner: x }),
    (object, x, n) => (object[NAMES[n]] ??= []).push?.(x),
    (object, x, n) => delete object[NAMES[n]],
    (object, x, n) => (delete object[NAMES[n]], (object[NAMES[n]] = n)),
    (object, x) => Object.values(object).indexOf(x),
  ];
}

/** Runs a program, and returns what each step gave. `between` is called after each with a number from the step. */
function run(root, program, between) {
  const variables = [root, root.list, root.map, root.set];
  return program.map(([target, idiom, operand, n, pause]) => {
    const object = variables[target % variables.length];
    const x =
      operand < MAKERS.length ? MAKERS[operand]() : operand % 7 ? variables[operand % variables.length] : n;
    const idioms = idiomsFor(object);
    const result = idioms[idiom % idioms.length](object, x, n);
    for (const value of [x, result]) if (isObject(value) && !variables.includes(value)) variables.push(value);
    return [outline(result), between(pause)];
  });
}

const steps = fc.tuple(fc.nat(1000), fc.nat(1000), fc.nat(25), fc.nat(NAMES.length - 1), fc.nat(11));
const scopes = fc.array(fc.array(fc.noBias(steps), { maxLength: 40, size: "max" }), {
  minLength: 1,
  maxLength: 3,
});

describe.each(Object.entries(MODES))("%s", (_, options) => {
  test("random programs give on views what they give on plain data", () => {
    const { heap, store } = open(options);
    store.set("lock", new Lock());
    const property = fc.property(scopes, (programs) => {
      const plain = { list: [{ n: 1 }], map: new Map(), set: new Set() };
      store.set("root", plain);
      const between = (pause) => {
        if (pause === 0) heap.collect({ generation: 0 });
        if (pause === 1) store.use("lock", (lock) => lock.hold(() => {}));
        if (pause === 2) store.scope(() => {});
        if (pause > 7) return outline(store.read("root", ...PATHS[pause - 8]));
        return pause === 3 && outline(store.get("root"));
      };
      for (const program of programs) {
        const expected = run(plain, program, (pause) =>
          pause > 7 ? outline(PATHS[pause - 8].reduce(child, plain)) : pause === 3 && outline(plain),
        );
        expect(store.use("root", (view) => run(view, program, between))).toStrictEqual(expected);
        expect(outline(store.get("root"))).toStrictEqual(outline(plain));
      }
    });
    check(property, options.debug ? 15 : 150);
  });
});

function withState(state, options = MODES.checked) {
  const { heap, store } = open(options);
  store.set("state", state);
  return { heap, store, use: (fn) => store.use("state", fn), get: () => store.get("state") };
}

test("after its scope the plain object is independent, and store.set never links", () => {
  const { store, use, get } = withState({});
  const [assigned, named] = [{ n: 1 }, { n: 1 }];
  use((state) => {
    state.assigned = assigned;
    store.set("named", named);
    assigned.n = named.n = 2;
    expect(state.assigned).toBe(assigned);
  });
  assigned.n = 3;
  use((state) => (state.assigned.m = 1));
  expect([get(), store.get("named"), assigned]).toEqual([{ assigned: { n: 2, m: 1 } }, { n: 1 }, { n: 3 }]);
});

test("a linked object is the stored one to the store's own methods", () => {
  const { store, use } = withState({});
  const kept = use((state) => {
    const row = (state.row = { tags: [] });
    store.set("alias", row);
    row.tags.push("a");
    expect([store.read("alias", "tags", 0), store.copy(row)]).toEqual(["a", { tags: ["a"] }]);
    return store.retain(row);
  });
  kept.use((row) => row.tags.push("b"));
  expect([store.read("state", "row"), store.get("alias")]).toEqual(new Array(2).fill({ tags: ["a", "b"] }));
});

test("writes made before an exception stay, and one that cannot be stored is reported without losing others", () => {
  const { use, get } = withState({});
  const failing = (state) => {
    (state.a = []).push(1);
    throw new Error("mine");
  };
  expect(() => use(failing)).toThrow("mine");
  const unstorable = (state) => {
    (state.b = {}).format = () => {};
    (state.c = []).push(2);
  };
  expectError(() => use(unstorable), "BAD_VALUE", "a function, at format");
  expectError(() => use((state) => void ((state.d = []).total = 1)), "BAD_VALUE", 'the property "total"');
  expect(get()).toEqual({ a: [1], b: {}, c: [2], d: [] });
});

test("views of inner scopes last as long as the linked object that they are put in", () => {
  const rows = Array.from({ length: 600 }, (_, n) => new Pair({ n }));
  const { store, use, get } = withState(
    { rows },
    { nurserySize: "256k", debug: { collectEvery: 50, poison: true } },
  );
  use((state) => {
    Pair.each(state.rows, (row) => row.n % 100 || (state.hundreds ??= []).push(row));
    const picked = (state.picked = []);
    for (let i = 0; i < rows.length; i++) store.scope(() => picked.push({ row: state.rows.pop() }));
    expect([picked[0].row.n, picked.at(-1).row === state.hundreds[0]]).toEqual([599, true]);
  });
  expect(get().picked.map(({ row }) => row)).toEqual(rows.toReversed());
  expect(get().hundreds.map(({ n }) => n)).toEqual([0, 100, 200, 300, 400, 500]);
});

test("store.read looks at no more of a linked object than its path", () => {
  const { store, use } = withState({});
  let looks = 0;
  const watched = Object.defineProperty({ n: 1 }, "other", { get: () => ++looks && 0, enumerable: true });
  use((state) => {
    state.watched = watched;
    looks = 0;
    expect([store.read("state", "watched", "n"), looks]).toEqual([1, 0]);
    watched.n = 2;
    expect(store.read("state", "watched", "n")).toBe(2);
  });
});

test("what a struct's each assigns or views lasts for the caller's scope, but its own views do not pile up", () => {
  const { use, get } = withState({
    pairs: [0, 1, 2].map((n) => new Pair({ n })),
    rows: [{ n: 4 }, { n: 5 }, { n: 6 }],
  });
  use((state) => {
    const [made, rows, lent] = [[], [], []];
    const first = state.pairs[0];
    Pair.each(state.pairs, (pair) => {
      made.push((pair.other = {}));
      rows.push(state.rows[pair.n]);
    });
    made.forEach((object, i) => (object.n = rows[i].n));
    Pair.each(state.pairs, (pair, i) => lent.push(i === 2 ? state.pairs[i] : pair));
    expectError(() => lent[1].n, "VIEW_EXPIRED");
    expect([first.n, lent[2].n]).toEqual([0, 2]);
  });
  expect(get().pairs.map(({ other }) => other)).toEqual([{ n: 4 }, { n: 5 }, { n: 6 }]);
});

test("an atomic call on a new key of a linked object looks at no other key, and the order stays right", () => {
  const { use, get } = withState({});
  let looks = 0;
  const watch = (object, key) =>
    Object.defineProperty(object, key, { get: () => ++looks && 0, enumerable: true });
  const [counts, list] = [watch({}, "watched"), watch([0, 0], 0)];
  use((state) => {
    Object.assign(state, { counts, list, map: new Map() });
    looks = 0;
    for (let i = 2; i < 5; i++) {
      state.counts[`plain ${i}`] = state.counts[`atomic ${i}`] = i;
      state.map.set(-i, i).set(i, i);
      state.list.push(i);
      atomic.add(state.counts, `plain ${i}`, 1);
      atomic.add(state.map, i, 1);
      atomic.add(state.list, i, 1);
    }
    expect(looks).toBe(0);
  });
  expect(Object.entries(get().counts)).toEqual(Object.entries(counts));
  expect([counts["plain 4"], get().list]).toEqual([5, [0, 0, 3, 4, 5]]);
  expect([...get().map].flat()).toEqual([-2, 2, 2, 3, -3, 3, 3, 4, -4, 4, 4, 5]);
});

test("putting a linked object's keys in order loses no atomic update of another thread", async () => {
  const { heap, store } = open();
  store.set("shared", { waitingFor: 2 });
  const finished = inPool(heap, "addToLinked");
  store.use("shared", (shared) => {
    const counts = (shared.counts = {});
    counts.earlier = 0;
    atomic.add(counts, "count", 1);
    atomic.add(shared, "waitingFor", -1);
    while (!shared.done);
  });
  await finished;
  expect(Object.entries(store.get("shared").counts)).toEqual([
    ["earlier", 0],
    ["count", 11],
  ]);
});

test("atomics work on a linked object", () => {
  const { use, get } = withState({});
  use((state) => {
    const parts = (state.parts = [{ n: 1 }, [1], new Map([["n", 1]]), Int32Array.of(1), new Pair({ n: 1 })]);
    const [object, list, map, ints, pair] = parts;
    object.n = list[0] = ints[0] = pair.n = 2;
    map.set("n", 2);
    expect(["n", 0, "n", 0, "n"].map((key, i) => atomic.add(parts[i], key, 10))).toEqual([2, 2, 2, 2, 2]);
    expect([object.n, list[0], map.get("n"), ints[0], pair.n]).toEqual([12, 12, 12, 12, 12]);
    atomic.update(object, "list", () => []).push(object.n++);
  });
  expect(get().parts[0]).toEqual({ n: 13, list: [12] });
});

test("an assigned queue, lock, cache or concurrent map works at once, and keeps its contents afterwards", () => {
  const { use, get } = withState({});
  const made = {
    queue: new BlockingQueue(),
    lock: new Lock(),
    cache: new LruCache({ maxEntries: 2 }),
    map: new ConcurrentMap(),
  };
  use((state) => {
    Object.assign(state, made);
    made.lock.hold(() => made.queue.put("item"));
    made.cache.set(1, "one");
    state.map.getOrCreate("list", () => []).push(1);
    expect(Object.keys(made).filter((name) => state[name] !== made[name])).toEqual([]);
  });
  for (const { queue, cache, map } of [get(), made]) {
    expect([queue.items, [...cache], [...map]]).toEqual([["item"], [[1, "one"]], [["list", [1]]]]);
  }
  expectError(() => made.queue.take(), "UNSUPPORTED", "not in a store");
});

test("an item goes into a queue as it is at the time of the put", async () => {
  const { heap, use } = withState({ jobs: new BlockingQueue(), replies: new BlockingQueue() }, {});
  const finished = inPool(heap, "echo");
  use((state) => {
    const job = (state.job = { parts: [] });
    job.parts.push("late");
    state.jobs.put({ job });
    expect(state.replies.take()).toBe('{"job":{"parts":["late"]}}');
  });
  await finished;
});

test("threads that write to an object that one of them has linked lose nothing", async () => {
  const { heap, store } = open();
  const rounds = 200;
  store.set("shared", { waitingFor: 2, lock: new Lock() });
  const finished = inPool(heap, "writeToLinked", rounds);
  store.use("shared", (shared) => {
    const mine = (shared.linked = { guarded: 0, counted: 0, done: false });
    const [list, keys] = [(shared.list = []), (shared.keys = {})];
    atomic.add(shared, "waitingFor", -1);
    while (shared.waitingFor > 0);
    for (let i = 0; i < rounds; i++) {
      shared.lock.hold(() => mine.guarded++);
      atomic.add(mine, "counted", 1);
      list.push(`mine ${i}`);
      keys[`mine ${i}`] = i;
    }
    while (!shared.linked.done);
  });
  await finished;
  const { linked, list, keys } = store.get("shared");
  const counts = [linked.guarded, linked.counted, list.length, new Set(list).size, Object.keys(keys).length];
  expect(counts).toEqual(counts.map(() => 2 * rounds));
});
