// Builds C programs with sgen-cc, inside a scratch project that has this package installed.

import { execFile, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { instantiate } from "sgen-gc/c";
import { afterAll, describe, onTestFinished } from "vitest";

export const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
export const CLANG = process.env.SGEN_CLANG || "clang";

/** `describe`, for tests that need clang and wasi-libc. Without them, they say that they were left out. */
export function describeWithClang(title, body) {
  const probe = ["--target=wasm32-wasi", "-xc", "-", "-o", "-"];
  const canLink = spawnSync(CLANG, probe, { input: "int main(void) { return 0; }" }).status === 0;
  if (!canLink)
    process.stderr.write(`Left out: ${title}. Install clang, lld, wasi-libc and clang's wasm32 runtime.\n`);
  describe.runIf(canLink)(title, canLink ? body : () => {});
}

export function createProject() {
  const folder = mkdtempSync(join(tmpdir(), "sgen c-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  cpSync(new URL("programs", import.meta.url), folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(PACKAGE, join(folder, "node_modules/sgen-gc"));
  symlinkSync(join(PACKAGE, "node_modules/@bjorn3"), join(folder, "node_modules/@bjorn3"));

  const node = (args, env) =>
    promisify(execFile)(process.execPath, args, { cwd: folder, env: { ...process.env, ...env } });
  const cc = (args, env) => node([join(PACKAGE, "c/sgen-cc.js"), ...args], env);

  /** Builds a module without a `main`. Any warning fails the build. */
  async function build(...args) {
    const output = `${args.join("")}.wasm`;
    await cc([...args, "-Wall", "-Werror", "-mexec-model=reactor", "-o", output]);
    return WebAssembly.compile(readFileSync(join(folder, output)));
  }
  return { folder, node, cc, build };
}

/** The names of the scenarios in a file of ./programs. */
export function scenariosIn(file) {
  const source = readFileSync(new URL(`programs/${file}`, import.meta.url), "utf8");
  return [...source.matchAll(/^SCENARIO\((\w+)\)/gm)].map(([, name]) => name);
}

/** An instance whose heap is closed when the test ends. */
export async function start(module, heapOptions) {
  const collect_and_read = (pointer) => {
    instance.heap.collect();
    return instance.heap.memory.i32[pointer / 4];
  };
  const instance = await instantiate(
    module,
    { test: { collect_and_read } },
    { maxHeapSize: "64m", ...heapOptions },
  );
  onTestFinished(() => instance.heap.close());
  return instance;
}
