import { workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";

const heap = attachHeap(workerData);
heap.collect({ generation: 0 });
heap.close();
