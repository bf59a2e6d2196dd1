import { parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";
import { client, defineTypes, runProgram } from "./program.js";

const { token, staysOpen, ...options } = workerData;
const heap = attachHeap(token, { client });
const m = heap.mutator;
runProgram(heap, options);
if (staysOpen) {
  // Only the shared vector keeps the pair, so replay must learn of this store.
  m.run(() => {
    const pair = m.alloc(defineTypes(heap).Pair);
    m.setRef(m.deref(options.shared), 0, pair);
  });
  parentPort.postMessage("stopped");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}
heap.close();
