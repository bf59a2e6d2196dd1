// A real worker that does a bit of everything to a heap, until it is terminated.

/* global ready */
import { workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";
import { openStore } from "sgen-gc/objects";
import { seeded } from "../support/random.js";
import { clientOf, defineTypes, LEFT, replaceLeaves, slotAt } from "./types.js";

const { token, root, seed, gate, cachedData } = workerData;
const random = seeded(seed);
const client = clientOf([], () => m);

const awaitVolley = () => (ready(), Atomics.wait(gate, 0, 0));
const diesAttaching = cachedData && random(8) === 0;
if (diesAttaching) awaitVolley();
const heap = attachHeap(token, { client });
const m = heap.mutator;
const types = defineTypes(heap);
const store = openStore(heap);
const kept = m.run(() => m.createLocalHandle(m.allocArray(types.Vector, 8)));

function buildList(length, allocate, type) {
  m.run(() => {
    const list = m.push(0);
    for (let i = 0; i < length; i++) {
      const cell = allocate(type);
      if (random(4) !== 0) continue;
      m.setRef(cell, LEFT, m.getRoot(list));
      m.setRoot(list, cell);
    }
    m.setRef(m.deref(kept), slotAt(random(8)), m.getRoot(list));
  });
}

function writeContainers({ map, concurrent, cache, list, queue, object }) {
  const key = `key ${random(40)}`;
  for (const each of [map, concurrent, cache]) {
    if (random(3) === 0) each.delete(key);
    else each.set(key, { key });
  }
  if (random(3) === 0) delete object[key];
  else object[key] = { key };
  if (list.length > 30) list.splice(random(20), 3);
  else list[random(2) ? "push" : "unshift"]({ key });
  if (random(2) === 0) queue.put({ key }, { timeoutMs: 0 });
  else queue.take({ timeoutMs: 0 });
}

const TASKS = [
  () => replaceLeaves({ m, types, root }),
  () => buildList(4000, m.alloc, types.Node),
  () => buildList(100, m.allocMature, types.Wide),
  () => buildList(50, m.alloc, types.Mortal),
  () => m.run(() => m.allocArray(types.Bytes, random(100_000))),
  () => m.critical(() => buildList(200, m.alloc, types.Node)),
  () => heap.collect({ generation: 0 }),
  () => heap.collect({ concurrent: random(4) !== 0 }),
  () => heap.runFinalizers(),
  () => store.use("containers", (containers) => [1, 2, 3].forEach(() => writeContainers(containers))),
  () => store.set("document", { seed, rows: Array.from({ length: 20 }, (_, i) => ({ i })) }),
  () => random(20) === 0 && heap.unregisterFrozen(m.run(() => m.freeze(m.alloc(types.Node)))),
  () => random(10) === 0 && attachHeap(token, { client }).close(),
];

// The first worker runs everything once, for the code cache.
if (!cachedData) for (const task of TASKS) task();
if (!diesAttaching) awaitVolley();
// Each keeps to a few tasks, so that the quick ones get their share of the deaths.
const own = Array.from({ length: 3 }, () => TASKS[random(TASKS.length)]);
for (;;) own[random(own.length)]();
