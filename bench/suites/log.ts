// What a log costs to write, and how fast and in how much memory it is read.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Benchmark, ScriptContender, Suite } from "../harness/suite.js";
import { BINARY_TREES, onSgen } from "../workloads/contenders.js";

const RECORDER = fileURLToPath(new URL("../scenarios/record-trees.js", import.meta.url));
/** The long log has the same live data as the short one, and this many times the events. */
const LONG_ROUNDS = 4;

async function withLogPath<T>(use: (path: string) => Promise<T> | T): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "sgen-bench-"));
  try {
    return await use(join(folder, "log"));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function writing(level: "light" | "full"): ScriptContender {
  return {
    name: level,
    run: () => withLogPath((path) => onSgen(BINARY_TREES, { options: { log: { path, level } } }).run()),
  };
}

/** Returns how many events it read. */
type Reading = (tools: typeof import("sgen-gc/tools"), path: string) => Promise<number>;

/** Another process writes the log, so that this one's memory is the reader's alone. */
function reading(name: string, rounds: number, read: Reading): ScriptContender {
  return {
    name,
    run: () =>
      withLogPath(async (path) => {
        const check = Number(execFileSync(process.execPath, [RECORDER, path, String(rounds)]));
        const tools = await import("sgen-gc/tools");
        const start = performance.now();
        const events = await read(tools, path);
        const ms = performance.now() - start;
        return { check, metrics: { ms, millionEventsPerSecond: events / ms / 1000 } };
      }),
  };
}

function readingBenchmark(name: string, atLeast: number, read: Reading): Benchmark {
  return {
    name,
    summary: `${name} on a full log of binary-trees, and on one ${LONG_ROUNDS} times as long`,
    contenders: [reading("long", LONG_ROUNDS, read), reading("short", 1, read)],
    figures: [
      { metric: "millionEventsPerSecond", of: "long", atLeast },
      { metric: "rssMb", of: "long", over: "short" },
    ],
  };
}

export default {
  benchmarks: [
    {
      name: "log-cost",
      summary: "binary-trees without a log, and with one written to a file",
      contenders: [onSgen(BINARY_TREES, { name: "unlogged" }), writing("light"), writing("full")],
      figures: [
        { metric: "ms", of: "light", over: "unlogged", atMost: 1.02 },
        { metric: "ms", of: "full", over: "unlogged", atMost: 4 },
      ],
    },
    readingBenchmark("stats", 10, async ({ logStats }, path) => (await logStats(path)).totalEntries),
    readingBenchmark("replay", 2, async ({ replayLog }, path) => {
      const { events, violations } = await replayLog(path);
      if (violations.length > 0) throw new Error(violations[0].message);
      return events;
    }),
  ],
} satisfies Suite;
