import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { createHeap } from "sgen-gc";
import { onTestFinished } from "vitest";

/** A small heap that is closed after the test. `errors` gets what it reports. */
export function open(options) {
  const errors = [];
  const heap = createHeap({
    maxHeapSize: "64m",
    nurserySize: "1m",
    major: "marksweep",
    onError: (error) => errors.push(error),
    ...options,
  });
  onTestFinished(() => heap.close());
  const Pair = heap.defineType({ namespace: "Test", name: "Pair", size: 8, refs: [0, 4] });
  return { heap, probes: heap.probes, m: heap.mutator, Pair, errors };
}

/** Pushes a list of `length` pairs. */
export function pushList(m, Pair, length) {
  const slot = m.push(0);
  for (let i = 0; i < length; i++) {
    const pair = m.alloc(Pair);
    m.setRef(pair, 0, m.getRoot(slot));
    m.setRoot(slot, pair);
  }
  return slot;
}

/** Starts a task of worker.js. `next` gives its next message; `join` blocks this thread until it is done. */
export function start(heap, task, data) {
  const gate = new Int32Array(new SharedArrayBuffer(8));
  const worker = new Worker(new URL("worker.js", import.meta.url), {
    workerData: { token: heap.share(), task, data, gate },
  });
  onTestFinished(() => worker.terminate());
  return {
    worker,
    next: async () => (await once(worker, "message"))[0],
    join: () => Atomics.wait(gate, 0, 0, 60_000),
    release() {
      Atomics.store(gate, 1, 1);
      Atomics.notify(gate, 1);
    },
  };
}
