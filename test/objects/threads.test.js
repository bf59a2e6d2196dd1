import { createHeap } from "sgen-gc";
import { atomic, BlockingQueue, ConcurrentMap, Lock, openStore, struct } from "sgen-gc/objects";
import { describe, expect, test } from "vitest";
import { expectError, inWorker, MODES, open, workerPool } from "./support.js";

const inPool = workerPool();

const IDS = [0, 1, 2];
const Counter = struct("Counter", { whole: "i32", half: "f64", big: "i64", small: "u8", chain: "ref" });
const RACING_MODES = {
  "a small nursery": { nurserySize: "256k", debug: { poison: true } },
  checked: { ...MODES.checked, debug: { collectEvery: 500, poison: true } },
  "concurrent compaction": {
    ...MODES["concurrent compaction"],
    workers: 1,
    debug: { collectEvery: 500, poison: true },
  },
};

describe.each(Object.entries(RACING_MODES))("workers, with %s", (_, options) => {
  const race = (heap, task, rounds) => Promise.all(IDS.map((id) => inPool(heap, task, { id, rounds })));

  test("lose no atomic update", async () => {
    const { heap, store } = open(options);
    const rounds = 600;
    const total = rounds * IDS.length;
    store.set("shared", {
      waitingFor: IDS.length,
      count: 0,
      guarded: 0,
      counter: new Counter(),
      typed: new Float32Array(2),
      lock: new Lock(),
      list: [],
      keys: {},
      map: new ConcurrentMap(),
    });
    const winners = await race(heap, "count", rounds);
    const { count, guarded, counter, typed, list, keys, map } = store.get("shared");
    const counts = [
      count,
      guarded,
      counter.whole,
      counter.half * 2,
      Number(counter.big >> 32n),
      counter.chain.length,
    ];
    counts.push(typed[1], new Set(list).size, Object.keys(keys).length, map.get("word 7") * 50);
    expect(counts).toEqual(counts.map(() => total));
    for (const seen of winners) expect(seen).toEqual(Array.from({ length: rounds }, (_, i) => map.get(i).id));
  });

  test("never see a torn value, however they race", async () => {
    const { heap, store } = open(options);
    store.set("shared", { waitingFor: IDS.length, object: {}, array: [], map: new Map() });
    expect(await race(heap, "scramble", 800)).toEqual([[], [], []]);
    expect(heap.stats().collections.major).toBeGreaterThan(0);
  });

  test("pass every item through a queue once, and in order", async () => {
    const { heap, store } = open(options);
    const rounds = 300;
    store.set("jobs", new BlockingQueue({ capacity: 4 }));
    const consumeHere = async () => {
      const taken = [];
      for (let job; (job = await store.use("jobs", (jobs) => jobs.takeAsync()));) taken.push(job);
      return taken;
    };
    const consumers = [inPool(heap, "consume"), consumeHere()];
    const producer = inPool(heap, "produce", { id: 0, rounds });
    for (let n = 0; n < rounds; n++) await store.use("jobs", (jobs) => jobs.putAsync({ id: 1, n }));
    await producer;
    store.use("jobs", (jobs) => jobs.close());
    const lists = await Promise.all(consumers);
    for (const id of [0, 1]) {
      const numbers = lists.map((list) => list.filter((job) => job.id === id).map(({ n }) => n));
      for (const each of numbers) expect(each).toEqual(each.toSorted((a, b) => a - b));
      expect(numbers.flat().sort((a, b) => a - b)).toEqual([...Array(rounds).keys()]);
    }
  });
});

test("threads that open the store at once get the same one", async () => {
  const heap = createHeap();
  await Promise.all(["a", "b", "c"].map((name) => inPool(heap, "register", name)));
  expect(openStore(heap).names().sort()).toEqual(["a", "b", "c"]);
  heap.close();
});

test("a map that is frozen while another thread writes to it is a sound map", async () => {
  const { heap, store } = open();
  const map = new Map(Array.from({ length: 100 }, (_, key) => [key, key]));
  store.set("shared", { waitingFor: 2, done: false, data: { map } });
  const [faults] = await Promise.all([inPool(heap, "freeze", 100), inPool(heap, "churn")]);
  expect(faults).toEqual([]);
});

test("a date that is read again shows another thread's write, even to native code", async () => {
  const { heap, store } = open();
  store.set("event", { when: new Date(0), done: new BlockingQueue() });
  await store.use("event", (event) => {
    expect(new Date(event.when)).toEqual(new Date(0));
    const finished = inPool(heap, "postpone", 5000);
    event.done.take({ timeoutMs: 60_000 });
    expect(new Date(event.when)).toEqual(new Date(5000));
    return finished;
  });
});

test("a worker adopts a token, and writes to a struct that it never declared", async () => {
  const { heap, store } = open();
  const Point = struct("Point", { x: "f64", label: "string" });
  const point = store.retain(new Point({ x: 21, label: "here" }));
  expect(JSON.stringify(point.share()).length).toBeLessThan(120);
  expect(await inPool(heap, "edit", point.share())).toBe("Point here");
  expect(point.get().x).toBe(42);
});

test("a pending takeAsync keeps its worker alive, and holds up no collection", async () => {
  const { heap, store } = open();
  store.set("jobs", new BlockingQueue());
  store.set("ready", new BlockingQueue());
  const job = inWorker(heap, "awaitJob");
  await store.use("ready", (ready) => ready.takeAsync());
  heap.collect();
  store.use("jobs", (jobs) => jobs.put({ n: 1 }));
  expect(await job).toEqual({ n: 1 });
});

describe("on one thread", () => {
  const stress = MODES["collecting at every allocation"];

  test("atomics return the value before, and compare as a map does", () => {
    const { store } = open(stress);
    store.set("all", [{ k: NaN }, [NaN], new Map([["k", NaN]]), new Counter({ chain: NaN })]);
    store.use("all", (all) => {
      ["k", 0, "k", "chain"].forEach((key, i) => {
        const view = all[i];
        expect(atomic.compareExchange(view, key, 1, "no")).toBeNaN();
        expect(atomic.compareExchange(view, key, NaN, "yes")).toBeNaN();
        expect(atomic.exchange(view, key, all)).toBe("yes");
        expect(atomic.compareExchange(view, key, [], "no")).toBe(all);
        expect(atomic.compareExchange(view, key, all, undefined)).toBe(all);
        expect([atomic.add(view, key, 2n), atomic.add(view, key, 1n)]).toEqual([0n, 2n]);
        expectError(() => atomic.add(view, key, 1), "BAD_VALUE", "Cannot add 1 to 3n");
        expect(atomic.update(view, key, (n) => ({ n }))).toBe(atomic.load(view, key));
      });
      expectError(() => atomic.add(all[3], "small", 1), "UNSUPPORTED", "32 or 64 bits");
      expectError(() => atomic.add(all[3], "nothing", 1), "BAD_VALUE", "no field");
      expectError(() => atomic.add({ n: 1 }, "n", 1), "BAD_ARGUMENT", "the view of");
    });
  });

  test("a concurrent map is a map", () => {
    const { store } = open(stress);
    const entries = Array.from({ length: 50 }, (_, i) => [`key ${i}`, { i }]);
    store.set("map", new ConcurrentMap(entries));
    store.use("map", (map) => {
      expect(map).toBeInstanceOf(ConcurrentMap);
      expect([map.size, map.delete("key 49"), map.getOrCreate("key 3", () => 0).i]).toEqual([50, true, 3]);
    });
    const copy = store.get("map");
    expect(copy).toEqual(new ConcurrentMap(entries.slice(0, 49)));
    expect([copy.getOrCreate("new", () => 1), copy.update("new", (n) => n + 1)]).toEqual([1, 2]);
    expect(store.use("map", (map) => (map.clear(), [...map]))).toEqual([]);
  });

  test("a queue times out, closes, and leaves no handle behind", async () => {
    const { heap, store } = open(stress);
    store.set("queue", new BlockingQueue({ capacity: 2, items: [{ n: 1 }] }));
    const { handles } = heap.stats();
    const use = (fn) => store.use("queue", fn);
    expect(use((queue) => [queue.put(null), queue.put(3, { timeoutMs: 5 }), queue.size])).toEqual([
      true,
      false,
      2,
    ]);
    expect(await use((queue) => queue.putAsync(3, { timeoutMs: 5 }))).toBe(false);
    expect(store.get("queue")).toEqual(new BlockingQueue({ capacity: 2, items: [{ n: 1 }, null] }));
    expect(use((queue) => [queue.items[0].n, queue.capacity, queue.closed])).toEqual([1, 2, false]);

    const refused = use((queue) => queue.putAsync(4));
    use((queue) => queue.close());
    await expect(refused).rejects.toMatchObject({ code: "QUEUE_CLOSED" });
    expect(await use((queue) => queue.takeAsync({ use: (item) => item.n }))).toBe(1);
    expect(use((queue) => [queue.take(), queue.take()])).toEqual([null, undefined]);

    store.set("queue", new BlockingQueue());
    expect(use((queue) => queue.take({ timeoutMs: 0 }))).toBeUndefined();
    expect(await use((queue) => queue.takeAsync({ timeoutMs: 5 }))).toBeUndefined();
    expect(heap.stats().handles).toBe(handles);
    expectError(() => use((queue) => queue.put(undefined)), "BAD_ARGUMENT");
    expectError(() => use((queue) => queue.take({ timeoutMs: -1 })), "BAD_ARGUMENT", "timeoutMs");
    expectError(() => new BlockingQueue({ capacity: 0 }), "BAD_ARGUMENT", "capacity");
    expectError(() => new BlockingQueue().put(1), "UNSUPPORTED", "not in a store");
  });

  test("a lock is released by an exception, and follows a move", () => {
    const { heap, store } = open();
    store.set("lock", new Lock());
    store.use("lock", (lock) => {
      expect(() => lock.hold(() => JSON.parse("{"))).toThrow(SyntaxError);
      lock.hold(() => {
        heap.collect();
        expect(lock.tryHold(() => {})).toBe(false);
        expectError(() => lock.hold(() => {}), "LOCK_MISUSE");
      });
      expect(lock.tryHold(() => {})).toBe(true);
    });
  });
});

test.each(["take", "takeAsync"])("%s delivers a string that the heap has no room to copy", async (take) => {
  const { store } = open({ maxHeapSize: "4m" });
  const text = "x".repeat(2_000_000);
  // Among so many strings, equal ones share their bytes. So taking the first long one frees nothing.
  const items = [...new Array(40).fill("short"), text, text];
  store.set("queue", new BlockingQueue({ items }));
  for (const item of items) expect((await store.use("queue", (queue) => queue[take]())) === item).toBe(true);
});

test("an item that takeAsync has no room to copy stays first in its queue", async () => {
  const { store } = open({ maxHeapSize: "4m" });
  const item = Array.from({ length: 20_000 }, () => []);
  store.set("queue", new BlockingQueue({ items: [item, "next"] }));
  store.set("filler", []);
  const fill = (filler) => {
    for (;;) filler.push(new Uint8Array(50_000));
  };
  expectError(() => store.use("filler", fill), "OUT_OF_MEMORY");
  const take = () => store.use("queue", (queue) => queue.takeAsync({ timeoutMs: 0 }));
  await expect(take()).rejects.toMatchObject({ code: "OUT_OF_MEMORY" });
  store.delete("filler");
  expect([await take(), await take()]).toEqual([item, "next"]);
});

test("a queue refuses an option that it does not know, and so keeps its bound and its timeouts", () => {
  expectError(() => new BlockingQueue(10), "BAD_ARGUMENT", "options such as { capacity");
  expectError(() => new BlockingQueue({ size: 10 }), "BAD_ARGUMENT", 'not "size"');
  const { store } = open();
  store.set("queue", new BlockingQueue({ items: [1, 2] }));
  store.use("queue", (queue) => {
    const options = { timeout: 5 };
    for (const method of ["take", "takeAsync"])
      expectError(() => queue[method](options), "BAD_ARGUMENT", "the option timeoutMs");
    for (const method of ["put", "putAsync"])
      expectError(() => queue[method](3, options), "BAD_ARGUMENT", "the option timeoutMs");
    expect(queue.items).toEqual([1, 2]);
  });
});

test.each(["consume", "consumeAsync", "takeAsync"])(
  "an item stays first if the callback of %s throws",
  async (method) => {
    const { heap, store } = open(MODES["collecting at every allocation"]);
    store.set("queue", new BlockingQueue({ items: [{ n: 1 }, "next"], closed: true }));
    const { handles } = heap.stats();
    const use = () => JSON.parse("{");
    const failing = async () =>
      store.use("queue", (queue) => queue[method](method === "takeAsync" ? { use } : use));
    await expect(failing).rejects.toThrow(SyntaxError);
    const items = [];
    expect(store.use("queue", (queue) => queue.consume((item) => items.push(store.copy(item))))).toBe(2);
    expect([items, heap.stats().handles]).toEqual([[{ n: 1 }, "next"], handles]);
  },
);

test("a consumer stops when a wait times out", async () => {
  const { store } = open();
  store.set("queue", new BlockingQueue({ items: [1] }));
  expect(store.use("queue", (queue) => queue.consume(String, { timeoutMs: 5 }))).toBe(1);
  const count = store.use("queue", (queue) => queue.consumeAsync(String, { timeoutMs: 50 }));
  store.use("queue", (queue) => queue.put(2));
  expect(await count).toBe(1);
});

test("a loop over an array that is shrinking meets no element that was never there", async () => {
  const { heap, store } = open();
  store.set("shared", { waitingFor: 2, done: false, rounds: 0, list: [] });
  const finished = inPool(heap, "pushAndPop");
  const seen = new Set();
  store.use("shared", (shared) => {
    atomic.add(shared, "waitingFor", -1);
    for (const { list } = shared; shared.rounds < 5000;) for (const each of list) seen.add(each);
    shared.done = true;
  });
  await finished;
  expect(seen.has(undefined)).toBe(false);
});

test("the copy of a container is a state that it has had", async () => {
  const { heap, store } = open();
  const window = (length) => Array.from({ length }, (_, i) => i);
  const entries = window(100).map((i) => [i, i]);
  const lists = {
    short: window(100),
    long: window(1000),
    map: new Map(entries),
    striped: new ConcurrentMap(entries),
  };
  store.set("shared", { waitingFor: 2, done: false, pair: { first: 0, second: 0 }, ...lists });
  const finished = inPool(heap, "slideWindows");
  store.use("shared", (shared) => {
    atomic.add(shared, "waitingFor", -1);
    while (shared.pair.second === 0);
  });
  const torn = new Set();
  for (let round = 0; round < 400; round++) {
    const { pair, ...copies } = store.get("shared");
    // A small value by itself is copied in another way.
    for (let i = 0; i < 20; i++) {
      const { first, second } = store.read("shared", "pair");
      const short = store.read("shared", "short");
      if (first < second || first > second + 1) torn.add("pair alone");
      if (short.length < 100 || [...short].some((value, j) => value !== short[0] + j))
        torn.add("short alone");
    }
    if (![0, 1].includes(pair.first - pair.second)) torn.add("pair");
    for (const name of Object.keys(lists)) {
      const values = [...copies[name].values()];
      if (name === "striped") values.sort((a, b) => a - b);
      if (values.length < 100 || values.some((value, i) => value !== values[0] + i)) torn.add(name);
    }
  }
  store.use("shared", (shared) => (shared.done = true));
  await finished;
  expect([...torn]).toEqual([]);
});
