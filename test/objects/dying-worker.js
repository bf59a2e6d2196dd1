// A thread that dies in the middle of writes. Each stops after a given number of its stores, and keeps its lock.

import { parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";
import { openStore, struct } from "sgen-gc/objects";

const heap = attachHeap(workerData.token);
const store = openStore(heap);
const m = heap.mutator;
const CUT = new Error("cut short");

let locked = false;
let storesLeft = Infinity;

for (const name of ["setRef", "storeRef", "setI32", "storeI32", "setF64"]) {
  const write = m[name];
  m[name] = (...args) => {
    if (locked && storesLeft-- === 0) throw CUT;
    write(...args);
  };
}
const { lock } = m;
m.lock = (...args) => {
  locked = true;
  return lock(...args);
};
m.unlock = () => (locked = false);

/** Whether `write` came to its end. */
function cut(stores, write) {
  storesLeft = stores;
  try {
    write();
    return true;
  } catch (error) {
    if (error !== CUT) throw error;
    return false;
  }
}

/** Stops one map after no store, the next after one, and so on until a write is whole. Returns how many it took. */
function cutEverywhere(maps, write) {
  return maps.findIndex((map, stores) => cut(stores, () => write(map))) + 1;
}

const tasks = {
  concurrentMaps: () =>
    store.use("maps", ({ adding, deleting }) => [
      cutEverywhere(adding, (map) => map.set("key", "theirs")),
      cutEverywhere(deleting, (map) => map.delete("key")),
    ]),

  names() {
    const Theirs = struct("Theirs", { n: "i32" });
    cut(3, () => store.set("struct", new Theirs()));
    cut(3, () => store.set("theirs", 1));
  },

  containers: () =>
    store.use("all", ({ object, array, map, set, queue, lock }) => {
      cut(3, () => (object.added = 1));
      cut(0, () => array.push(3));
      cut(3, () => map.set("added", 1));
      cut(3, () => set.add("added"));
      cut(0, () => queue.put("added"));
      lock.hold(() => {});
    }),

  /** The other thread holds the lock until it waits for an item, so that comes first. */
  wakeTaker: () =>
    store.use("all", (all) => {
      while (!all.taking);
      all.queue.put("item");
    }),
};

parentPort.postMessage(tasks[workerData.task]());
