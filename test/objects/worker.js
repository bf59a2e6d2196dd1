// The tasks that the tests run on other threads.

import { parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";
import { atomic, openStore } from "sgen-gc/objects";

let heap;
let store;

/** Holds each worker until all have started, so that they do race. */
function meet(shared) {
  atomic.add(shared, "waitingFor", -1);
  while (shared.waitingFor > 0);
}

function repeat(rounds, round) {
  store.use("shared", (shared) => {
    meet(shared);
    for (let i = 0; i < rounds; i++) store.scope(() => round(shared, i));
  });
}

function isWhole(value) {
  if (typeof value === "string") return value === value[0].repeat(40);
  if (typeof value === "object") return value.twice === value.once * 2 && value.list[0] === `${value.once}`;
  return value === undefined || value === Math.PI || value === -Math.E;
}

const tasks = {
  count({ id, rounds }) {
    const winners = [];
    repeat(rounds, (shared, i) => {
      atomic.add(shared, "count", 1);
      atomic.add(shared.counter, "whole", 1);
      atomic.add(shared.counter, "half", 0.5);
      atomic.add(shared.counter, "big", 1n << 32n);
      atomic.update(shared.counter, "chain", (next) => ({ length: (next?.length ?? 0) + 1 }));
      atomic.add(shared.typed, 1, 1);
      shared.lock.hold(() => shared.guarded++);
      shared.list.push(`${id}:${i}`);
      shared.keys[`${id}:${i}`] = i;
      shared.map.update(`word ${i % 50}`, (count = 0) => count + 1);
      winners.push(shared.map.getOrCreate(i, () => ({ id })).id);
    });
    return winners;
  },

  scramble({ id, rounds }) {
    const torn = [];
    repeat(rounds, (shared, i) => {
      const { object, array, map } = shared;
      const key = `key${(i * 7) % 5}`;
      const options = [
        `${id}`.repeat(40),
        id % 2 ? Math.PI : -Math.E,
        { once: i, twice: i * 2, list: [`${i}`] },
      ];
      const value = options[i % 3];
      if (i % 16 === id) shared.object = { key0: value, key1: value };
      if (i % 4 === 0) {
        delete object[key];
        array.shift();
        map.delete(key);
      } else {
        object[key] = value;
        array.splice(i % 3, 0, value);
        map.set(key, value);
      }
      if (array.length > 8) array.length = 2;
      if (i % 200 === 100) heap.collect({ concurrent: heap.traits.concurrentCompaction });
      const seen = [...Object.values(object), ...array, ...map.values(), ...store.copy(array)];
      torn.push(...seen.filter((each) => !isWhole(each)).map(store.copy));
    });
    return torn;
  },

  churn() {
    repeat(1, (shared) => {
      const { map } = shared.data;
      const { size } = map;
      for (let key = size; !shared.done; key++) map.set(key, key).delete(key - size);
    });
  },

  freeze(rounds) {
    const faults = new Set();
    repeat(rounds, (shared, i) => {
      store.freeze("frozen", i % 2 ? shared.data : { map: shared.data.map });
      store.use("frozen", ({ map }) => {
        const keys = [...map.keys()];
        if (keys.length !== map.size) faults.add("a wrong size");
        if (!keys.every((key) => map.has(key))) faults.add("a key that is listed but not found");
      });
      shared.done = i === rounds - 1;
    });
    return [...faults];
  },

  produce({ id, rounds }) {
    store.use("jobs", (jobs) => {
      for (let n = 0; n < rounds; n++) jobs.put({ id, n });
    });
  },

  consume() {
    const taken = [];
    for (let job; (job = store.use("jobs", (jobs) => store.copy(jobs.take())));) taken.push(job);
    return taken;
  },

  async awaitJob() {
    const job = store.use("jobs", (jobs) => jobs.takeAsync());
    store.use("ready", (ready) => ready.put(true));
    return job;
  },

  edit(token) {
    const retained = store.adopt(token);
    const label = retained.use((point) => {
      point.x *= 2;
      return `${point.constructor.name} ${point.label}`;
    });
    retained.dispose();
    return label;
  },

  postpone(time) {
    store.use("event", ({ when, done }) => done.put(when.setTime(time)));
  },

  echo() {
    store.use("state", ({ jobs, replies }) => replies.put(JSON.stringify(jobs.take())));
  },

  writeToLinked(rounds) {
    repeat(rounds, ({ lock, linked, list, keys }, i) => {
      lock.hold(() => linked.guarded++);
      atomic.add(linked, "counted", 1);
      list.push(`theirs ${i}`);
      keys[`theirs ${i}`] = i;
      linked.done = i === rounds - 1;
    });
  },

  addToLinked() {
    repeat(1, (shared) => {
      atomic.add(shared.counts, "count", 10);
      shared.done = true;
    });
  },

  pushAndPop() {
    repeat(1, (shared) => {
      for (const { list } = shared; !shared.done; shared.rounds++) (list.push(1), list.pop());
    });
  },

  useCaches(rounds) {
    let wrong = 0;
    repeat(rounds, ({ small, large }, i) => {
      const key = (i * i) % 47;
      if (small.getOrCreate(key, () => ({ text: `${key}` })).text !== `${key}`) wrong++;
      large.update("count", (count = 0) => count + 1);
    });
    return wrong;
  },

  slideWindows() {
    repeat(1, (shared) => {
      const { short, long, map, striped, pair } = shared;
      for (let i = 0; !shared.done; i++) {
        for (const list of [short, long]) (list.push(list.at(-1) + 1), list.shift());
        for (const each of [map, striped]) each.set(i + 100, i + 100).delete(i);
        pair.first++;
        pair.second++;
      }
    });
  },

  spinInTransfer() {
    store.use("bank", (bank) =>
      bank.lock.hold(() => {
        bank.from -= 3;
        parentPort.postMessage("half done");
        for (;;);
      }),
    );
  },

  keepThings() {
    globalThis.kept = store.retain(new Uint8Array(1_000_000));
    store.use("full", (queue) => queue.putAsync(new Uint8Array(1_000_000))).catch(() => {});
    return store.retain("shared").share();
  },

  register(name) {
    store.set(name, { name });
  },
};

async function perform({ token, task, argument }) {
  heap = attachHeap(token);
  store = openStore(heap);
  const result = await tasks[task](argument);
  heap.close();
  parentPort.postMessage(result);
}

if (workerData) await perform(workerData);
else parentPort.on("message", perform);
