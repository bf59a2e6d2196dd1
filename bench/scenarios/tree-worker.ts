import { parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";
import { managedTrees } from "../workloads/trees.js";
import type { Assignment } from "./allocating-threads.js";

const DEPTH = 6;

const { token, warmUpTrees } = workerData as Assignment;
const heap = attachHeap(token);
const { make, count } = managedTrees(heap);

function churn(trees: number): number {
  let nodes = 0;
  for (let i = 0; i < trees; i++) nodes += count(make(DEPTH));
  return nodes;
}

parentPort?.postMessage(heap.mutator.run(() => churn(warmUpTrees)));
parentPort?.once("message", (trees: number) => {
  parentPort?.postMessage(heap.mutator.run(() => churn(trees)));
  heap.close();
});
