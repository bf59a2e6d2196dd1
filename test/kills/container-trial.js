// One death in the middle of a write to a shared object. The write is then done or not done, and the object is sound.

import assert from "node:assert/strict";
import { inspect, isDeepStrictEqual } from "node:util";
import * as objects from "sgen-gc/objects";
import { BUILDS } from "../support/builds.js";
import { Victim } from "./victim.js";

const MODES = {
  default: {},
  checked: { debug: "checked,poison" },
  sticky: { params: "minor=sticky", debug: "poison" },
  compaction: { params: "major=marksweep-conc,compaction=concurrent", debug: "poison" },
};

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const entries = (count) => times(count, (i) => [`key ${i}`, { i }]);
const sorted = (map) => [...map].map(([key, value]) => [key, value.i]).sort();

const MAP_WRITES = {
  set: (map) => map.set("new", { i: -1 }),
  replace: (map) => map.set("key 1", { i: -1 }),
  delete: (map) => map.delete("key 1"),
};
const UPDATES = {
  update: (map) => map.update("key 2", ({ i }) => ({ i: i + 10 })),
  getOrCreate: (map) => map.getOrCreate("new", () => ({ i: -1 })),
};
const clear = (container) => container.clear();

const useMap = (map) => {
  const keysOf = () => Array.from(map, ([key]) => key);
  const keys = keysOf();
  assert.deepEqual([map.size, keys.filter((key) => map.has(key))], [keys.length, keys]);
  for (let i = 0; i < 20; i++) map.set(`later ${i}`, { i });
  assert.equal(map.get("later 19").i, 19);
  for (const key of keysOf()) map.delete(key);
  assert.equal(map.size, 0);
};
const useObject = (object) => {
  for (const key of Object.keys(object)) delete object[key];
  object.later = 1;
  assert.deepEqual(Object.entries(object), [["later", 1]]);
};
const OBJECT_WRITES = {
  add: (object) => (object.added = { text: "new" }),
  replace: (object) => (object["key 1"] = 1.5),
  delete: (object) => delete object["key 1"],
  "atomic.add": (object, { atomic }) => atomic.add(object, "count", 2),
  "atomic.update": (object, { atomic }) => atomic.update(object, "key 0", ({ i }) => [i]),
};

/** `make` has each of `sizes`, so that some write has to grow or shrink it. `use` is the survivor's. */
const CONTAINERS = {
  object: {
    sizes: [2, 4, 200],
    make: (n) => Object.fromEntries(entries(n)),
    writes: OBJECT_WRITES,
    use: useObject,
  },
  array: {
    sizes: [4, 9],
    make: (n) => times(n, (i) => ({ i })),
    writes: {
      set: (array) => (array[1] = "new"),
      extend: (array) => (array[array.length + 2] = "new"),
      push: (array) => array.push("a", { b: 1 }),
      pop: (array) => array.pop(),
      shift: (array) => array.shift(),
      unshift: (array) => array.unshift("a", { b: 1 }),
      insert: (array) => array.splice(1, 1, "a", "b", "c"),
      remove: (array) => array.splice(1, 2),
      overwrite: (array) => array.splice(1, 2, "a", "b"),
      truncate: (array) => (array.length = 1),
    },
    use(array) {
      const expected = [0, ...array, 1];
      array.unshift(0);
      array.push(1);
      assert.deepEqual([...array], expected);
    },
  },
  Map: { sizes: [3, 4, 8], make: (n) => new Map(entries(n)), writes: { ...MAP_WRITES, clear }, use: useMap },
  Set: {
    sizes: [3, 4, 8],
    make: (n) => new Set(times(n, (i) => i)),
    writes: { add: (set) => set.add("new"), delete: (set) => set.delete(1), clear },
    use(set) {
      assert.equal(set.add("later").size, [...set].length);
      assert.ok(set.delete("later"));
    },
  },
  ConcurrentMap: {
    sizes: [3, 64],
    make: (n) => new objects.ConcurrentMap(entries(n)),
    look: sorted,
    writes: { ...MAP_WRITES, ...UPDATES },
    use: useMap,
  },
  LruCache: {
    sizes: [3, 8],
    make: () => new objects.LruCache({ maxEntries: 8, maxBytes: 100_000 }),
    fill: (cache, n) => entries(n).forEach(([key, value]) => cache.set(key, value)),
    // An eviction is a write of its own, so this looks only at the keys that victims write.
    look: (cache) => sorted(cache).filter(([key]) => ["new", "key 1", "key 2"].includes(key)),
    writes: { ...MAP_WRITES, ...UPDATES },
    use: useMap,
  },
  BlockingQueue: {
    sizes: [1, 4, 8],
    make: (n) => new objects.BlockingQueue({ capacity: 100, items: times(n, (i) => ({ i })) }),
    look: (queue) => [queue.closed, queue.items.map(({ i }) => i)],
    writes: {
      put: (queue) => queue.put({ i: -1 }),
      take: (queue) => queue.take(),
      close: (queue) => queue.close(),
    },
    use(queue) {
      if (!queue.closed) queue.put({ i: -2 });
      const expected = queue.items.map(({ i }) => i);
      assert.deepEqual(
        times(queue.size, () => queue.take({ timeoutMs: 0 }).i),
        expected,
      );
      assert.equal(queue.take({ timeoutMs: 0 }), undefined);
    },
  },
  Lock: {
    sizes: [1],
    make: () => ({ lock: new objects.Lock(), count: 0 }),
    look: ({ count }) => count,
    writes: { hold: (guarded) => guarded.lock.hold(() => guarded.count++) },
    use({ lock }) {
      lock.recover(() => undefined);
      assert.equal(
        lock.hold(() => 1),
        1,
      );
    },
  },
  store: {
    sizes: [3],
    make: entries,
    writes: {
      set: (_, { store }) =>
        store.set("it", { list: [1, "two", new Map([[3, new Date(4)]])], bytes: new Uint8Array(5) }),
      struct: (_, { store, struct }) =>
        store.set("it", [new (struct("Point", { x: "f64", label: "string" }))({ label: "a" })]),
      freeze: (_, { store }) => store.freeze("it", { frozen: [1] }),
      name: (_, { store }) => store.set("other", 1),
      retain: (view, { store }) => [store.retain(view), store.retain(view[0]).dispose()],
    },
    use() {},
  },
};

export const CONTAINER_TRIALS = Object.entries(CONTAINERS).flatMap(([name, container]) =>
  Object.entries(container.writes).flatMap(([writeName, write]) =>
    container.sizes.flatMap((size) =>
      Object.entries(MODES).map(([mode, options]) => {
        // The run in which the victim is not stopped comes first, and finds what the write leads to.
        const outcome = {};
        return {
          scenario: `${name} ${writeName} at ${size}`,
          mode,
          run: ([point]) => trial(container, size, write, options, point, outcome),
        };
      }),
    ),
  ),
);

function trial({ make, fill, look, use }, size, write, options, point, outcome) {
  const heap = BUILDS.asserting.createHeap({
    maxHeapSize: "8m",
    nurserySize: "128k",
    workers: 0,
    stopTimeout: 1000,
    attachable: false,
    ...options,
  });
  const victim = new Victim(point, heap.share());
  try {
    const store = objects.openStore(heap);
    const state = () =>
      look ? store.use("it", look) : inspect(store.get("it"), { depth: 9, maxArrayLength: null });
    store.set("it", make(size));
    if (fill) store.use("it", (view) => fill(view, size));
    heap.collect();
    const [before, { handles }] = [state(), heap.stats()];

    const { library } = victim;
    const attached = library.attachHeap(heap.share());
    const tools = { ...library.objects, store: library.objects.openStore(attached) };
    victim.live(() => tools.store.use("it", (view) => (victim.begin(), void write(view, tools))));
    victim.bury(heap, attached.threadId);

    if (point % 2 === 0) heap.collect({ generation: 0 });
    const seen = state();
    if (point < 0) outcome.after = seen;
    if (!isDeepStrictEqual(seen, before)) assert.deepEqual(seen, outcome.after);
    heap.verify();
    assert.deepEqual(state(), seen);
    store.use("it", use);
    for (const name of store.names()) store.delete(name);
    heap.collect();
    heap.verify();
    assert.equal(heap.stats().handles, handles);
  } finally {
    heap.close();
  }
  return { victim };
}
