// How long the program is kept waiting. Each "gap" is what the program itself sees on the clock.

import type { Benchmark, Contender, Suite } from "../harness/suite.js";
import { onMono, onSgen, onV8, type Job } from "../workloads/contenders.js";

/** Replacing every tree twice over, on average, takes each contender through at least one major collection. */
function stall(millions: number, runs: number): Benchmark {
  const trees = millions * 1000;
  const job: Job = ["stall", trees, 2 * trees];
  return {
    name: `stall-${millions}m`,
    summary: `the longest gap at ${millions} million live objects, while they are built and afterwards`,
    contenders: [
      // These two are given more room only where the default limit is too low, since that changes their pacing.
      onSgen(job, { options: millions > 8 ? { maxHeapSize: "3g" } : {} }),
      { ...onV8(job), nodeFlags: millions > 8 ? ["--max-old-space-size=8192"] : [] },
      onSgen(job, { name: "mode=pause", options: { mode: "pause", maxHeapSize: "3g" } }),
      onMono(job),
    ],
    figures: [
      { metric: "buildGapMs", of: "sgen-gc", over: "mono", atMost: 1 },
      { metric: "gapMs", of: "sgen-gc", over: "mono", atMost: 0.4 },
      { metric: "buildGapMs", of: "mode=pause", over: "mono", atMost: 0.4 },
      { metric: "gapMs", of: "mode=pause", over: "mono", atMost: 0.4 },
    ],
    runs,
  };
}

function besideOldHeap(megabytes: number): Contender {
  return {
    name: `${megabytes}mb`,
    run: async () => (await import("../scenarios/clean-old-heap.js")).minorPauses(megabytes),
  };
}

function evacuating(compaction: "stop-the-world" | "concurrent"): Contender {
  return {
    name: compaction,
    run: async () => (await import("../scenarios/fragmentation.js")).fragment(compaction, 512),
  };
}

export default {
  benchmarks: [
    stall(8, 5),
    stall(40, 1),
    {
      name: "minor-pause",
      summary: "the median minor pause beside a clean old heap of each size",
      contenders: [100, 500, 2048].map(besideOldHeap),
      // The aim is no growth at all. The rest of the bound is for noise.
      figures: [{ metric: "minorPauseMs", of: "2048mb", over: "100mb", atMost: 1.25 }],
      runs: 1,
    },
    {
      name: "fragmentation",
      summary: "fill 512 MB, drop nine objects in ten, and go on with other sizes",
      contenders: [evacuating("concurrent"), evacuating("stop-the-world")],
      figures: [
        { metric: "blocksOverLive", of: "concurrent", atMost: 1.3 },
        { metric: "gapMs", of: "concurrent", over: "stop-the-world", atMost: 1 / 3 },
        { metric: "ms", of: "concurrent", over: "stop-the-world" },
      ],
      runs: 1,
    },
  ],
} satisfies Suite;
