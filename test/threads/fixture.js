import { createHeap } from "sgen-gc";
import { onTestFinished } from "vitest";
import { CELL, NEXT, VALUE } from "./jobs.js";
import { newSignals, startWorker } from "./pool.js";

/** A shared heap with one cell behind a handle, and workers that end with the test. */
export function sharedHeap(options) {
  const heap = createHeap({ nurserySize: "256k", debug: { poison: true }, ...options });
  onTestFinished(() => heap.close());
  const m = heap.mutator;
  const Cell = heap.defineType(CELL);
  const cell = m.run(() => m.createHandle(m.alloc(Cell)));
  const token = heap.share();
  const signals = newSignals();
  const on =
    (job) =>
    (worker, fn, argument = cell) =>
      worker.call(job, token, String(fn), signals, argument);
  return {
    heap,
    m,
    Cell,
    cell,
    token,
    signals,
    /** `fn` is sent as text, so it can use only its arguments and the names that `jobs.js` puts in scope. */
    run: on("run"),
    runAndStay: on("runAndStay"),
    start: (worker, fn) => worker.start("runAndStay", token, String(fn), signals, cell),
    value: () => m.run(() => m.getI32(m.deref(cell), VALUE)),
  };
}

export function newWorker() {
  const worker = startWorker();
  onTestFinished(() => worker.terminate());
  return worker;
}

export function lengthOf(m, handle) {
  return m.run(() => {
    let length = 0;
    for (let cell = m.deref(handle); cell !== 0; cell = m.getRef(cell, NEXT)) length++;
    return length;
  });
}

export function codeOf(fn) {
  try {
    fn();
  } catch (error) {
    return error.code;
  }
  return "no error";
}
