// Edits the shared document in place until the time is up, and reports how many edits it made.

import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { attachHeap, type HeapToken } from "sgen-gc";
import { atomic, openStore } from "sgen-gc/objects";
import { edit, type Job } from "./job.js";

export interface Assignment {
  readonly token: HeapToken;
  readonly worker: number;
  readonly durationMs: number;
}

const BATCH = 100;
/** Every allocation and store is logged. The rests keep the log small enough to replay in a moment. */
const REST_MS = 5;

const { token, worker, durationMs } = workerData as Assignment;
const heap = attachHeap(token);
const store = openStore(heap);

const deadline = performance.now() + durationMs;
let step = 0;
do {
  store.use("job", (job: Job) => {
    for (let i = 0; i < BATCH; i++) edit(job, worker, step++);
    atomic.add(job, "edits", BATCH);
  });
  await sleep(REST_MS);
} while (performance.now() < deadline);

heap.close();
parentPort?.postMessage(step);
