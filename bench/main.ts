// npm run bench [-- NAME… --runs N --only CONTENDER --json --list]

import { cpus } from "node:os";
import yargs from "yargs";
import { evaluate, type FigureResult } from "./harness/figures.js";
import { measure, type Measurement } from "./harness/measure.js";
import { formatFigure, formatMeasurement } from "./harness/print.js";
import { loadSuite, type Benchmark, type Suite } from "./harness/suite.js";

/** The files in bench/suites. */
// prettier-ignore
const SUITES = [
  "collector",
  "pauses",
  "threads",
  "heaps",
  "embedding",
  "log",
  "probes",
  "assemblyscript",
  "c",
  "objects",
];
const DEFAULT_RUNS = 3;

interface BenchmarkResult extends Measurement {
  readonly suite: string;
  readonly name: string;
  readonly figures: readonly FigureResult[];
}

const suites = new Map<string, Suite>();
for (const name of SUITES) suites.set(name, await loadSuite(name));
const allBenchmarks = [...suites.values()].flatMap((suite) => suite.benchmarks);

const options = yargs(process.argv.slice(2))
  .usage("npm run bench -- [SUITE or BENCHMARK…] [options]\n\nSGEN_GC_PARAMS reaches every run.")
  .option("runs", { type: "number", describe: `Runs of each contender (default: ${DEFAULT_RUNS} or fewer)` })
  .option("only", { type: "string", describe: "Run just these contenders, separated by commas" })
  .option("json", { type: "boolean", describe: "Print every sample and figure as JSON" })
  .option("list", { type: "boolean", describe: "List suites, benchmarks and contenders" })
  .version(false)
  .strictOptions()
  .check(({ _: names, runs = DEFAULT_RUNS, only }) => {
    if (!Number.isInteger(runs) || runs < 1) return "--runs takes a whole number, 1 or more";
    const contenders = allBenchmarks.flatMap((benchmark) => benchmark.contenders);
    const unknown =
      names.find((name) => !suites.has(String(name)) && !allBenchmarks.some((each) => each.name === name)) ??
      only?.split(",").find((name) => !contenders.some((each) => each.name === name));
    return unknown === undefined || `Nothing is called "${unknown}". --list shows the names.`;
  })
  .fail((message) => {
    console.error(message);
    process.exit(2);
  })
  .parseSync();

const machine = {
  node: process.version,
  cpu: `${cpus().length} × ${cpus()[0]?.model}`,
  params: process.env.SGEN_GC_PARAMS ?? "",
};
const results: BenchmarkResult[] = [];
const means: Record<string, readonly FigureResult[]> = {};
const failures: Record<string, string> = {};

/** With --json, the text is only progress. */
function say(...lines: string[]): void {
  (options.json ? process.stderr : process.stdout).write(`${lines.join("\n")}\n`);
}

function chosen(suiteName: string, suite: Suite): Benchmark[] {
  const { _: names, only } = options;
  return suite.benchmarks
    .filter(({ name }) => names.length === 0 || names.includes(suiteName) || names.includes(name))
    .map((benchmark) => ({
      ...benchmark,
      contenders: benchmark.contenders.filter(({ name }) => only?.split(",").includes(name) ?? true),
    }))
    .filter(({ contenders }) => contenders.length > 0);
}

function runBenchmark(suite: string, benchmark: Benchmark): void {
  const runs = options.runs ?? benchmark.runs ?? DEFAULT_RUNS;
  say("", `${benchmark.name}: ${benchmark.summary} (median of ${runs})`);
  try {
    const measurement = measure(suite, benchmark, runs);
    const figures = evaluate(benchmark.figures ?? [], [measurement.medians]);
    results.push({ suite, name: benchmark.name, ...measurement, figures });
    say(...formatMeasurement(measurement), ...figures.map(formatFigure));
  } catch (error) {
    failures[benchmark.name] = (error as Error).message;
    say(`  FAILED: ${failures[benchmark.name]}`);
    process.exitCode = 1;
  }
}

function runSuite(name: string, suite: Suite): void {
  for (const benchmark of chosen(name, suite)) runBenchmark(name, benchmark);
  const medians = results.filter((result) => result.suite === name).map((result) => result.medians);
  if (!suite.means || medians.length < suite.benchmarks.length) return;
  means[name] = evaluate(suite.means, medians);
  say("", `${name}: geometric means of ${medians.length} benchmarks`, ...means[name].map(formatFigure));
}

if (options.list) {
  for (const [name, suite] of suites) {
    say(name);
    for (const benchmark of suite.benchmarks) {
      say(`  ${benchmark.name} (${benchmark.contenders.map((each) => each.name).join(", ")})`);
    }
  }
} else {
  say(`Node ${machine.node} on ${machine.cpu}${machine.params && `, SGEN_GC_PARAMS=${machine.params}`}`);
  for (const [name, suite] of suites) runSuite(name, suite);
  if (options.json) console.log(JSON.stringify({ machine, benchmarks: results, means, failures }, null, 2));
}
