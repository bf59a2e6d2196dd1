// Runs a benchmark's contenders in turn, each in a fresh process, and checks that they agree.

import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { Benchmark, Contender, Sample } from "./suite.js";

const RUNNER = fileURLToPath(new URL("../run.js", import.meta.url));
const TIMEOUT_MS = 600_000;

export type Metrics = Readonly<Record<string, number>>;

export interface Measurement {
  readonly check: Sample["check"];
  /** By contender, in the benchmark's order. */
  readonly medians: Readonly<Record<string, Metrics>>;
  readonly samples: Readonly<Record<string, readonly Metrics[]>>;
  readonly notInstalled: readonly string[];
}

export function measure(suite: string, benchmark: Benchmark, runs: number): Measurement {
  const commands = new Map<string, readonly string[]>();
  const notInstalled: string[] = [];
  for (const contender of benchmark.contenders) {
    const command = commandOf(suite, benchmark, contender);
    if (command) commands.set(contender.name, command);
    else notInstalled.push(contender.name);
  }

  const taken: NamedSample[] = [];
  for (let run = 0; run < runs; run++) {
    for (const [name, command] of commands) taken.push({ name, ...sampleOf(name, command) });
  }
  return { ...summarize(taken), notInstalled };
}

export interface NamedSample extends Sample {
  readonly name: string;
}

export function summarize(taken: readonly NamedSample[]): Omit<Measurement, "notInstalled"> {
  const [first] = taken;
  const samples: Record<string, Metrics[]> = {};
  for (const { name, check, metrics } of taken) {
    if (String(check) !== String(first.check)) {
      throw new Error(`${name} computed ${check}, but ${first.name} computed ${first.check}`);
    }
    (samples[name] ??= []).push(metrics);
  }
  const medians = Object.entries(samples).map(([name, runs]) => [name, mediansOf(runs)] as const);
  return { check: first.check, medians: Object.fromEntries(medians), samples };
}

function commandOf(suite: string, benchmark: Benchmark, contender: Contender): readonly string[] | undefined {
  if ("command" in contender) return contender.command();
  if (contender.prepare?.() === false) return undefined;
  return [process.execPath, ...(contender.nodeFlags ?? []), RUNNER, suite, benchmark.name, contender.name];
}

function sampleOf(name: string, [program, ...args]: readonly string[]): Sample {
  const { error, status, signal, stdout } = spawnSync(program, args, {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
    timeout: TIMEOUT_MS,
  });
  if (error || status !== 0) {
    throw new Error(`${name} failed: ${error?.message ?? signal ?? `exit status ${status}`}`);
  }
  const output = stdout.trimEnd();
  return JSON.parse(output.slice(output.lastIndexOf("\n") + 1)) as Sample;
}

function mediansOf(runs: readonly Metrics[]): Metrics {
  return Object.fromEntries(Object.keys(runs[0]).map((key) => [key, median(runs.map((run) => run[key]))]));
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
