// Workers that make short-lived trees on one shared heap. The same work is split between however many there are.

import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { Heap, HeapToken } from "sgen-gc";
import type { Sample } from "../harness/suite.js";

export interface Assignment {
  readonly token: HeapToken;
  readonly warmUpTrees: number;
}

/** Resolves when the worker has attached and warmed up. It then waits, outside `run`, to be sent a count of trees. */
export async function startWorker(heap: Heap, warmUpTrees: number): Promise<Worker> {
  const workerData: Assignment = { token: heap.share(), warmUpTrees };
  const worker = new Worker(new URL("./tree-worker.js", import.meta.url), { workerData });
  await once(worker, "message");
  worker.unref();
  return worker;
}

/** Starts one worker for each entry, which may be the same heap. */
export async function allocateOn(heaps: readonly Heap[], trees: number): Promise<Sample> {
  const workers = await Promise.all(heaps.map((heap) => startWorker(heap, trees / 50)));
  const start = performance.now();
  const replies = workers.map((worker) => once(worker, "message") as Promise<[number]>);
  for (const worker of workers) worker.postMessage(trees / workers.length);
  const nodes = (await Promise.all(replies)).reduce((sum, [count]) => sum + count, 0);
  return { check: nodes, metrics: { ms: performance.now() - start } };
}
