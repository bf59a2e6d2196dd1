// What mutator threads and collector threads gain, and what they cost a program that has one.

import type { Contender, Suite } from "../harness/suite.js";
import { allocateOn, startWorker } from "../scenarios/allocating-threads.js";
import { BINARY_TREES, onSgen, SPLAY } from "../workloads/contenders.js";

const TREES = 500_000;
const MAJORS = ["marksweep-conc", "marksweep", "marksweep-conc-par"] as const;

function allocating(name: string, threads: number, heapCount: number): Contender {
  return {
    name,
    async run() {
      const { createHeap } = await import("sgen-gc");
      const heaps = Array.from({ length: heapCount }, () => createHeap());
      const heapOfThread = Array.from({ length: threads }, (_, thread) => heaps[thread % heapCount]);
      return allocateOn(heapOfThread, TREES);
    },
  };
}

export default {
  benchmarks: [
    {
      name: "two-threads",
      summary:
        "64 million short-lived objects; with a heap for each thread, the most that the machine allows",
      contenders: [allocating("one", 1, 1), allocating("two", 2, 1), allocating("two-unshared", 2, 2)],
      figures: [
        { metric: "ms", of: "one", over: "two", atLeast: 1.5 },
        { metric: "ms", of: "one", over: "two-unshared" },
      ],
    },
    {
      name: "idle-thread",
      summary: "binary-trees with and without a second thread attached",
      contenders: [
        onSgen(BINARY_TREES, { name: "attached", prepare: (heap) => startWorker(heap, 1) }),
        onSgen(BINARY_TREES, { name: "alone" }),
      ],
      figures: [{ metric: "ms", of: "attached", over: "alone", atMost: 1.05 }],
    },
    {
      name: "majors",
      summary: "the splay tree under each major collector",
      contenders: MAJORS.map((major) => onSgen(SPLAY, { name: major, options: { major } })),
      figures: [{ metric: "pausedMs", of: "marksweep-conc", over: "marksweep" }],
    },
  ],
} satisfies Suite;
