// Throughput and memory against three other collectors, each with its default settings.

import type { Benchmark, Figure, Suite } from "../harness/suite.js";
import {
  BINARY_TREES,
  LRU,
  onBoehm,
  onMono,
  onSgen,
  onV8,
  SPLAY,
  type Job,
} from "../workloads/contenders.js";

function against(over: string, metric: string, atMost?: number): Figure {
  return { metric, of: "sgen-gc", over, atMost };
}

function benchmark(job: Job, summary: string, figures = [against("v8", "ms", 1.25)]): Benchmark {
  return { name: job[0], summary, contenders: [onSgen(job), onV8(job), onMono(job), onBoehm(job)], figures };
}

const NEAR_BOEHM = against("boehm", "ms", 1.1);
const BRIEF_PAUSES = against("mono", "gapMs", 0.4);

export default {
  benchmarks: [
    benchmark(BINARY_TREES, "35 million tree nodes, most of them short-lived", [
      against("v8", "ms", 0.8),
      against("v8", "rssMb", 1),
    ]),
    benchmark(
      ["gcbench", 16, 3],
      "trees built top-down and bottom-up, three rounds at GCBench's usual sizes",
      [against("v8", "ms", 1), against("v8", "rssMb", 1)],
    ),
    benchmark(SPLAY, "a splay tree of 8,000 keys with payloads, most of which die old", [
      NEAR_BOEHM,
      BRIEF_PAUSES,
    ]),
    benchmark(LRU, "a string-keyed cache of 100,000 entries", [NEAR_BOEHM, BRIEF_PAUSES]),
    benchmark(
      ["old-array", 2_000_000, 5_000_000],
      "random stores into an old array of 2 million references",
      [NEAR_BOEHM],
    ),
    benchmark(["pinning", 1000, 2_000_000], "1,000 pinned young buffers amid garbage", [
      against("v8", "ms", 1.4),
    ]),
    benchmark(["stall", 8000, 8000], "8 million live objects, in subtrees that are replaced at random"),
  ],
  means: [
    against("v8", "ms", 0.8),
    against("mono", "ms", 0.6),
    against("boehm", "ms"),
    against("v8", "rssMb", 0.6),
    against("mono", "rssMb"),
    against("boehm", "rssMb"),
  ],
} satisfies Suite;
