// Short-lived trees of several depths beside one long-lived tree. The check is the number of nodes made.

import type { Heap } from "sgen-gc";
import { managedTrees, plainTrees, type Trees } from "./trees.js";
import type { Outcome } from "./workload.js";

const MIN_DEPTH = 4;
const DEPTH_STEP = 4;

function churn<Tree>({ make, count }: Trees<Tree>, maxDepth: number): number {
  let nodes = 0;
  for (let depth = MIN_DEPTH; depth <= maxDepth; depth += DEPTH_STEP) {
    for (let i = 1 << (maxDepth - depth + MIN_DEPTH); i > 0; i--) nodes += count(make(depth));
  }
  return nodes;
}

export function plain(depth: number): Outcome {
  const trees = plainTrees();
  const stretch = trees.count(trees.make(depth + 1));
  const longLived = trees.make(depth);
  return { check: stretch + churn(trees, depth) + trees.count(longLived) };
}

export function managed(heap: Heap, depth: number): Outcome {
  const { push, pop } = heap.mutator;
  const trees = managedTrees(heap);
  const stretch = trees.count(trees.make(depth + 1));
  push(trees.make(depth));
  return { check: stretch + churn(trees, depth) + trees.count(pop()) };
}
