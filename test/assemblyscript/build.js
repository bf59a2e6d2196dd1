// Compiles the programs in ./assembly inside a scratch project that has this package installed.
import { fork } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { instantiate } from "sgen-gc/assemblyscript";
import { afterAll, onTestFinished } from "vitest";

const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
export const CONFIG = "node_modules/sgen-gc/assemblyscript/asconfig.json";

// The compiler has a process to itself. Each new Wasm memory brings V8's next full collection nearer, and those are slow
// in an isolate that holds the compiler. Optimizing Binaryen's own code costs more than these few builds gain from it.
let compiler;

/** Resolves to the compiler's errors and warnings. One build runs at a time. */
async function diagnosticsOf(args) {
  compiler ??= fork(new URL("compiler-process.js", import.meta.url), { execArgv: ["--liftoff-only"] });
  compiler.send(args);
  const [diagnostics] = await once(compiler, "message");
  return diagnostics;
}

export function stopCompiler() {
  compiler?.kill();
  compiler = undefined;
}

export function createProject() {
  const folder = mkdtempSync(join(tmpdir(), "sgen as-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  cpSync(new URL("assembly", import.meta.url), folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(PACKAGE, join(folder, "node_modules/sgen-gc"));
  for (const name of ["json-as", "xjb-as", "assemblyscript-json"])
    symlinkSync(join(PACKAGE, "node_modules", name), join(folder, "node_modules", name));

  /** Any warning fails the build. */
  async function runAsc(...args) {
    const diagnostics = await diagnosticsOf([...args, "--baseDir", folder]);
    if (diagnostics !== "") throw new Error(diagnostics);
  }

  async function compile(...args) {
    await runAsc(...args, "--outFile", "out.wasm");
    return readFileSync(join(folder, "out.wasm"));
  }
  return { folder, runAsc, compile, compileForSgen: (...args) => compile(...args, "--config", CONFIG) };
}

/** An instance whose heap is closed when the test ends. */
export async function start(bytes, imports, heapOptions) {
  const instance = await instantiate(bytes, imports, { maxHeapSize: "32m", ...heapOptions });
  onTestFinished(() => instance.heap.close());
  return instance;
}

export function readString(memory, pointer) {
  const bytes = Buffer.from(memory.buffer);
  return bytes.toString("utf16le", pointer, pointer + bytes.readUInt32LE(pointer - 4));
}

/** How many objects of each type survive a major collection. */
export function census(heap) {
  const counts = {};
  heap.collect();
  heap.walk({ object: (_, { name }) => void (counts[name] = (counts[name] ?? 0) + 1) });
  return counts;
}
