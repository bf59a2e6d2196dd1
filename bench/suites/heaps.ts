// What it costs to make a heap, and to have two.

import type { Contender, Suite } from "../harness/suite.js";
import { BINARY_TREES, loadWorkload, onSgen, onV8, type Job } from "../workloads/contenders.js";

const MAX_HEAP_SIZES = ["16m", "256m", "1g", "4g"];

/** The first heap of a process, which also pays for compiling the library's code. */
function creating(maxHeapSize: string): Contender {
  return {
    name: maxHeapSize,
    async run() {
      const { createHeap } = await import("sgen-gc");
      const rssBefore = process.memoryUsage.rss();
      const start = performance.now();
      const heap = createHeap({ maxHeapSize });
      const ms = performance.now() - start;
      const touchedMb = (process.memoryUsage.rss() - rssBefore) / 2 ** 20;
      return { check: heap.stats().usedBytes, metrics: { ms, touchedMb } };
    },
  };
}

/** V8 specialises a closure only while it is the sole instance of its function, which a second heap can undo. */
function besideHeap(name: string, [workload, ...sizes]: Job): Contender {
  async function prepare(): Promise<void> {
    const { createHeap } = await import("sgen-gc");
    const { managed } = await loadWorkload(workload);
    const other = createHeap();
    other.mutator.run(() => managed(other, ...sizes));
  }
  return onSgen(BINARY_TREES, { name, prepare });
}

export default {
  benchmarks: [
    {
      name: "create-heap",
      summary: "createHeap at each maxHeapSize",
      contenders: MAX_HEAP_SIZES.map(creating),
      figures: MAX_HEAP_SIZES.flatMap((of) => [
        { metric: "ms", of, atMost: 10 },
        { metric: "touchedMb", of, atMost: 10 },
      ]),
    },
    {
      name: "two-heaps",
      summary: "binary-trees after a second heap, still open, has run other code or the same code",
      contenders: [
        besideHeap("other-code", ["splay", 1000, 5000]),
        besideHeap("same-code", ["binary-trees", 14]),
        onSgen(BINARY_TREES, { name: "one-heap" }),
        onV8(BINARY_TREES),
      ],
      figures: [
        { metric: "ms", of: "other-code", over: "v8", atMost: 0.8 },
        { metric: "ms", of: "other-code", over: "one-heap" },
        { metric: "ms", of: "same-code", over: "one-heap", atMost: 1.3 },
      ],
    },
  ],
} satisfies Suite;
