// What the tests' workers can be asked to do.

import { attachHeap, createHeap } from "sgen-gc";
import { BUILDS } from "../support/builds.js";
import client from "./client.js";
import { block, raise } from "./pool.js";
import { defineTypes, work } from "./shared-model.js";

export const READY = 0;
export const GO = 1;
export const DONE = 2;
export const FINALIZED = 3;

export const CELL = { name: "Cell", size: 16, refs: [0] };
export const [NEXT, VALUE, MUTEX, CONDITION] = [0, 4, 8, 12];

function using(token, task, options, build = "asserting") {
  const heap = BUILDS[build].attachHeap(token, options);
  try {
    return task(heap, heap.mutator, heap.defineType(CELL));
  } finally {
    heap.close();
  }
}

export function model(token, table, seed, steps, signals, build) {
  const run = (heap) => {
    const types = defineTypes(heap, () => Atomics.add(signals, FINALIZED, 1));
    return work(heap, types, table, seed, steps, () => Atomics.load(signals, DONE) > 0);
  };
  return using(token, run, { client }, build);
}

/** Runs source text as `(heap, m, Cell, signals, argument) => …`, so that a test can say what its worker does. */
export function run(token, source, signals, argument) {
  return using(token, (heap, m, Cell) => compile(source)(heap, m, Cell, signals, argument));
}

/** As `run`, but the heap stays open. */
export function runAndStay(token, source, signals, argument) {
  const heap = attachHeap(token);
  return compile(source)(heap, heap.mutator, heap.defineType(CELL), signals, argument);
}

/** Makes a heap here, with a collector worker that belongs to this thread. */
export async function makeHeap(options) {
  const heap = createHeap(options);
  const m = heap.mutator;
  const Cell = heap.defineType(CELL);
  const list = m.run(() => {
    const head = m.push(0);
    for (let i = 0; i < 300_000; i++) {
      const cell = m.alloc(Cell);
      m.setRef(cell, NEXT, m.getRoot(head));
      m.setRoot(head, cell);
    }
    return m.createHandle(m.getRoot(head));
  });
  heap.collect();
  while (heap.stats().threads.collectors === 0) await new Promise((resolve) => setTimeout(resolve, 2));
  return { token: heap.share(), list };
}

/** Takes a slot and goes no further, as a thread that is killed while it attaches. */
export function joinOnly(token, signals) {
  globalThis.sgenGcSeam = (name) => name === "joined" && (raise(signals, READY), block(signals, GO));
  attachHeap(token);
}

/** Has this worker prove its death as it would on another system, with `folder` for its temporary files. */
export function leaveLinux(folder) {
  Object.defineProperty(process, "platform", { value: "darwin" });
  process.getBuiltinModule("node:os").tmpdir = () => folder;
}

export function exit() {
  process.exit(0);
}

// Globals, so that a test's function reads the same in its own thread and as text in a worker.
Object.assign(globalThis, { block, raise, READY, GO, DONE, FINALIZED, NEXT, VALUE, MUTEX, CONDITION });

function compile(source) {
  return new Function(`return ${source}`)();
}
