import { parentPort, workerData } from "node:worker_threads";
import { Events } from "../../dist/sgen/events.js";
// The modules themselves, whose classes can be patched, and not the bundle of them.
import { attachHeap } from "../../dist/sgen/heap/create.js";
import { client, defineTypes, runProgram } from "./program.js";

const { token, stopBefore, stopOutside, ...options } = workerData;
const heap = attachHeap(token, { client });
runProgram(heap, options);
if (stopBefore) stopBeforeEvent(stopBefore);
if (stopBefore || stopOutside) storeYoungPair();
if (stopOutside) stop();
heap.close();

/** Waits to be terminated. Left running, it could be caught writing the log, under a lock. */
function stop() {
  parentPort.postMessage("stopped");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
}

function stopBeforeEvent(name) {
  const { emit } = Events.prototype;
  Events.prototype.emit = function (event, ...values) {
    if (event.name === name) stop();
    emit.call(this, event, ...values);
  };
}

/** Only the shared vector keeps the pair, so replay must learn of this store. */
function storeYoungPair() {
  const m = heap.mutator;
  const { Pair } = defineTypes(heap);
  m.run(() => {
    const pair = m.alloc(Pair);
    m.setRef(m.deref(options.shared), 0, pair);
  });
}
