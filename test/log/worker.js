import { parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";
import { client, defineTypes, runProgram } from "./program.js";

const { token, stay, spin, ...options } = workerData;
const heap = attachHeap(token, { client });
runProgram(heap, options);
if (spin) storeForEver();
if (stay) parentPort.on("message", () => heap.close());
else heap.close();
parentPort.postMessage("done");

function storeForEver() {
  const m = heap.mutator;
  const { Pair } = defineTypes(heap);
  m.run(() => {
    const pairs = [m.allocPinned(Pair), m.allocPinned(Pair)];
    const vector = m.deref(options.shared);
    parentPort.postMessage("storing");
    for (let i = 0; ; i ^= 1) m.setRef(vector, 0, pairs[i]);
  });
}
