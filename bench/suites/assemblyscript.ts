// The same AssemblyScript programs, at -O3, on this collector and on the stock incremental runtime.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { timed, type Benchmark, type Sample, type Suite } from "../harness/suite.js";

const PACKAGE = fileURLToPath(new URL("../../..", import.meta.url));

interface Program {
  run(): number;
}

/** In a scratch project that has this package installed, and in a process of its own, to keep it out of `rssMb`. */
function compile(program: string, flags: readonly string[]): Uint8Array<ArrayBuffer> {
  const asc = createRequire(import.meta.url).resolve("assemblyscript/bin/asc.js");
  const cwd = mkdtempSync(join(tmpdir(), "sgen-bench-"));
  try {
    mkdirSync(join(cwd, "node_modules"));
    symlinkSync(PACKAGE, join(cwd, "node_modules/sgen-gc"), "junction");
    const source = join(PACKAGE, "bench/assembly", `${program}.ts`);
    execFileSync(process.execPath, [asc, source, "-O3", "--noAssert", "-o", "app.wasm", ...flags], { cwd });
    return readFileSync(join(cwd, "app.wasm"));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

async function runOnSgen(program: string): Promise<Sample> {
  const { instantiate } = await import("sgen-gc/assemblyscript");
  const bytes = compile(program, ["--config", "node_modules/sgen-gc/assemblyscript/asconfig.json"]);
  const { exports, heap } = await instantiate<Program>(bytes);
  const sample = timed(exports.run);
  heap.close();
  return sample;
}

async function runOnStock(program: string): Promise<Sample> {
  const abort = (): never => {
    throw new Error(`${program} aborted`);
  };
  const bytes = compile(program, ["--runtime", "incremental"]);
  const { instance } = await WebAssembly.instantiate(bytes, { env: { abort } });
  return timed(instance.exports.run as Program["run"]);
}

function benchmark(program: string, summary: string, atMost: number): Benchmark {
  return {
    name: `as-${program}`,
    summary,
    contenders: [
      { name: "sgen-gc", run: () => runOnSgen(program) },
      { name: "incremental", run: () => runOnStock(program) },
    ],
    figures: [{ metric: "ms", of: "sgen-gc", over: "incremental", atMost }],
  };
}

export default {
  benchmarks: [
    benchmark("binary-trees", "AssemblyScript, trees of depth 18", 0.4),
    benchmark("maps-and-strings", "AssemblyScript, 1.6 million words through a map of up to 100,000", 1),
  ],
} satisfies Suite;
