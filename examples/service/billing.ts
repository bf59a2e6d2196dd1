// Signs receipts. It waits for the signature inside `run`, where every other thread's collection has to wait for it:
// that is the stall.

import { parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";

const SIGNING_MS = 200;
const heap = attachHeap(workerData);
const m = heap.mutator;
const Receipt = heap.defineStringType({ name: "Receipt" });

/** Stands for a slow synchronous call, such as one to a hardware key. */
function fetchSignature(): string {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SIGNING_MS);
  return crypto.randomUUID();
}

function signReceipt(): void {
  m.run(() => void m.allocString(Receipt, fetchSignature()));
}

setInterval(signReceipt, 2 * SIGNING_MS);
parentPort?.postMessage("ready");
