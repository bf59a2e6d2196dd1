// The same AssemblyScript programs, at -O3, on this collector and on the stock incremental runtime.

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { timed, type Benchmark, type Contender, type Sample, type Suite } from "../harness/suite.js";

const PACKAGE = fileURLToPath(new URL("../../..", import.meta.url));
/** A project that has this package and the libraries installed. */
const PROJECT = fileURLToPath(new URL("../assembly-project", import.meta.url));
const LIBRARIES = ["json-as", "xjb-as", "assemblyscript-json"];
const JSON_AS = ["--transform", "json-as", "--disableWarning", "201"];

interface Program {
  run(): number;
}

function createProject(): void {
  rmSync(PROJECT, { recursive: true, force: true });
  cpSync(join(PACKAGE, "bench/assembly"), PROJECT, { recursive: true });
  mkdirSync(join(PROJECT, "node_modules"));
  const install = (name: string, from: string): void =>
    symlinkSync(from, join(PROJECT, "node_modules", name), "junction");
  install("sgen-gc", PACKAGE);
  for (const name of LIBRARIES) install(name, join(PACKAGE, "node_modules", name));
}

function compile(program: string, output: string, flags: readonly string[]): true {
  createProject();
  const asc = join(PACKAGE, "node_modules/assemblyscript/bin/asc.js");
  const args = [asc, `${program}.ts`, "-O3", "--noAssert", "-o", output, ...flags];
  execFileSync(process.execPath, args, { cwd: PROJECT });
  return true;
}

async function runOnSgen(bytes: Uint8Array): Promise<Sample> {
  const { instantiate } = await import("sgen-gc/assemblyscript");
  const { exports, heap } = await instantiate<Program>(bytes);
  const sample = timed(exports.run);
  heap.close();
  return sample;
}

async function runOnStock(bytes: Uint8Array<ArrayBuffer>): Promise<Sample> {
  const abort = (): never => {
    throw new Error("The program aborted");
  };
  const { instance } = await WebAssembly.instantiate(bytes, { env: { abort } });
  return timed(instance.exports.run as Program["run"]);
}

function benchmark(program: string, summary: string, atMost: number, flags: string[] = []): Benchmark {
  const moduleOf = (name: string): string => `${PROJECT}-modules/${program}-${name}.wasm`;
  const contender = (name: string, run: typeof runOnStock, runtime: string[]): Contender => ({
    name,
    prepare: () => compile(program, moduleOf(name), [...flags, ...runtime]),
    run: () => run(readFileSync(moduleOf(name))),
  });
  return {
    name: `as-${program}`,
    summary,
    contenders: [
      contender("sgen-gc", runOnSgen, ["--config", "node_modules/sgen-gc/assemblyscript/asconfig.json"]),
      contender("incremental", runOnStock, ["--runtime", "incremental"]),
    ],
    figures: [
      { metric: "ms", of: "sgen-gc", over: "incremental", atMost },
      { metric: "rssMb", of: "sgen-gc", over: "incremental", atMost: 1.3 },
    ],
  };
}

export default {
  benchmarks: [
    benchmark("binary-trees", "AssemblyScript, trees of depth 18", 0.35),
    benchmark("maps-and-strings", "AssemblyScript, 1.6 million words through a map of up to 100,000", 0.7),
    benchmark("json-as", "json-as, 2,000 orders into classes and back, 150 times", 0.7, JSON_AS),
    benchmark("json-as-dynamic", "json-as, 2,000 untyped orders changed, 100 times", 0.7, JSON_AS),
    benchmark("assemblyscript-json", "assemblyscript-json, 2,000 orders there and back, 20 times", 0.7),
  ],
} satisfies Suite;
