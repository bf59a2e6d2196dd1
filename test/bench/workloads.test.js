import { createHeap } from "sgen-gc";
import { expect, it } from "vitest";
import { loadWorkload } from "../../build/bench/workloads/contenders.js";

// A missing root in a workload could go unseen at full size, so here collections are frequent and refs are checked.
it.each([
  ["binary-trees", [7]],
  ["gcbench", [6, 1]],
  ["splay", [20, 60]],
  ["lru", [64, 2000]],
  ["old-array", [3000, 3000]],
  ["pinning", [20, 60]],
  ["stall", [3, 4]],
])("%s computes the same on sgen-gc as on plain objects", async (name, sizes) => {
  const { plain, managed } = await loadWorkload(name);
  const heap = createHeap({ maxHeapSize: "32m", checked: true, debug: { collectEvery: 13, poison: true } });
  expect(heap.mutator.run(() => managed(heap, ...sizes)).check).toBe(plain(...sizes).check);
  expect(heap.stats().collections.minor).toBeGreaterThan(100);
  heap.close();
});
