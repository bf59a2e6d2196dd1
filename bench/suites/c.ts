// C compiled to Wasm on this collector, against the same source compiled natively on Boehm's.

import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { timed, type Benchmark, type Contender, type Suite } from "../harness/suite.js";
import { BINARY_TREES, onBoehm, type Job } from "../workloads/contenders.js";

const PACKAGE = fileURLToPath(new URL("../../..", import.meta.url));
const FLAGS = ["-O2", "-fwrapv", "-mexec-model=reactor", "-Wl,--export=binary_trees,--export=gcbench"];

function onWasm(header: string, sources: readonly string[], [workload, ...sizes]: Job): Contender {
  const module = fileURLToPath(new URL(`../ports/${header}.wasm`, import.meta.url));
  return {
    name: header,
    prepare() {
      if (spawnSync(process.env.SGEN_CLANG || "clang", ["--version"]).status !== 0) return false;
      execFileSync(process.execPath, ["c/sgen-cc.js", ...FLAGS, ...sources, "-o", module], { cwd: PACKAGE });
      return true;
    },
    async run() {
      const { instantiate } = await import("sgen-gc/c");
      const { exports, heap } = await instantiate<Record<string, (...sizes: number[]) => number>>(
        readFileSync(module),
      );
      const sample = timed(() => exports[workload.replace("-", "_")](...sizes));
      heap.close();
      return sample;
    },
  };
}

function benchmark(job: Job, summary: string): Benchmark {
  return {
    name: `c-${job[0]}`,
    summary,
    contenders: [
      onWasm("gc.h", ["bench/ports/c/trees.c", "bench/ports/c/gcbench.c"], job),
      onWasm("sgen.h", ["bench/ports/sgen/trees.c"], job),
      onBoehm(job),
    ],
    figures: [
      { metric: "ms", of: "gc.h", over: "boehm", atMost: 0.9 },
      { metric: "ms", of: "sgen.h", over: "boehm", atMost: 0.7 },
    ],
  };
}

export default {
  benchmarks: [
    benchmark(BINARY_TREES, "C, 35 million tree nodes"),
    benchmark(["gcbench", 16, 3], "C, three rounds of GCBench at its usual sizes"),
  ],
} satisfies Suite;
