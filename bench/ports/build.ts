// Compiles the C# and C ports into build/, once in a process, where their tools are installed.

import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const OUTPUT = fileURLToPath(new URL(".", import.meta.url));
const SOURCE = fileURLToPath(new URL("../../../bench/ports", import.meta.url));

/** The start of a command line, or undefined. */
export type Port = () => readonly string[] | undefined;

export const monoPort: Port = once(() => {
  if (!succeeds("mcs", ["--version"]) || !succeeds("mono", ["--version"])) return undefined;
  const program = join(OUTPUT, "ports.exe");
  // Warning 649 is about the two unused fields that make a GCBench node its proper size.
  execFileSync("mcs", ["-optimize+", "-nowarn:649", `-out:${program}`, ...sources("csharp", ".cs")]);
  return ["mono", "--gc=sgen", program];
});

export const boehmPort: Port = once(() => {
  if (!succeeds("gcc", ["-fsyntax-only", join(SOURCE, "c", "ports.h")])) return undefined;
  const program = join(OUTPUT, "ports");
  execFileSync("gcc", ["-O2", "-fwrapv", "-o", program, ...sources("c", ".c"), "-lgc"]);
  return [program];
});

/** The ports read their peak memory from /proc. */
function once(build: Port): Port {
  let built: { command: ReturnType<Port> } | undefined;
  return () => (built ??= { command: process.platform === "linux" ? build() : undefined }).command;
}

function succeeds(program: string, args: string[]): boolean {
  return spawnSync(program, args, { stdio: "ignore" }).status === 0;
}

function sources(folder: string, extension: string): string[] {
  return readdirSync(join(SOURCE, folder))
    .filter((name) => name.endsWith(extension))
    .map((name) => join(SOURCE, folder, name));
}
