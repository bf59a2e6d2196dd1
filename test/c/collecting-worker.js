import { parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";

const heap = attachHeap(workerData.token);
parentPort.postMessage("attached");
while (Atomics.wait(workerData.stop, 0, 0, 5) === "timed-out") heap.collect({ generation: 0 });
heap.close();
