// Runs one contender once, in this process, and prints its sample. It is also the way to profile one, after a run of
// the harness has prepared it:
//
//   node --cpu-prof build/bench/run.js collector binary-trees sgen-gc

import { existsSync, readFileSync } from "node:fs";
import { execFileSync } from "node:child_process";
import { loadSuite } from "./harness/suite.js";

const STATUS = "/proc/self/status";

/** VmHWM where there is one: on Linux, `maxRSS` starts from the size of the parent process. */
function peakRssMb(): number {
  const match = existsSync(STATUS) ? /VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, "utf8")) : null;
  return (match ? Number(match[1]) : process.resourceUsage().maxRSS) / 1024;
}

function fail(message: string): never {
  console.error(message);
  process.exit(2);
}

function pick<T extends { name: string }>(what: string, choices: readonly T[], name: string): T {
  const names = choices.map((choice) => choice.name);
  return choices[names.indexOf(name)] ?? fail(`Name a ${what}: ${names.join(", ")}`);
}

const [suiteName, benchmarkName, contenderName] = process.argv.slice(2);
if (!suiteName) fail("Usage: node build/bench/run.js SUITE BENCHMARK CONTENDER");
const benchmark = pick("benchmark", (await loadSuite(suiteName)).benchmarks, benchmarkName);
const contender = pick("contender", benchmark.contenders, contenderName);

if ("run" in contender) {
  const { check, metrics } = await contender.run();
  console.log(JSON.stringify({ check, metrics: { ...metrics, rssMb: peakRssMb() } }));
} else {
  const [program, ...args] = contender.command() ?? fail(`${contender.name} is not installed`);
  execFileSync(program, args, { stdio: "inherit" });
}
