// sgen-cc: runs clang for wasm32-wasi with this package's headers and runtime, and then finishes the module.

import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../platform/errors.js";
import { DATA_END, finishModule } from "./finish.js";

const USAGE = `Usage: sgen-cc [--shared-memory] CLANG-ARGUMENTS...

Builds a C program that uses gc.h or sgen.h into a module for sgen-gc/c:

  sgen-cc -O2 app.c -o app.wasm

  --shared-memory  Lets other threads attach to the module's heap
  SGEN_CLANG       The compiler to run, if not the clang on PATH`;

const inPackage = (path: string): string => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

const RUNTIME = inPackage("c/runtime");
const COMPILE_FLAGS = [
  "--target=wasm32-wasi",
  "-isystem",
  inPackage("c/include"),
  "-isystem",
  inPackage("dist/abi"),
];
/** With the stack first, overflowing it traps, and the roots are one range: from the stack pointer to the data's end. */
const LINK_FLAGS = [
  "-Wl,--import-memory,--export-table,--stack-first,-z,stack-size=1048576",
  `-Wl,--export=${DATA_END}`,
];
/** wasi-libc is built for one thread, which is all that runs the module. */
const SHARED_LINK_FLAGS = [
  "-Wl,--shared-memory,--max-memory=4294967296,--no-check-features",
  "-Xlinker",
  "--features=atomics,bulk-memory",
];
const STOPS_BEFORE_LINKING = /^(-[cSE]|-MM?|-fsyntax-only|--version|-dump\w+|--?print-.*)$/;

/** clang has already said what went wrong. */
class ClangFailed extends Error {}

function clang(args: readonly string[]): void {
  const command = process.env.SGEN_CLANG || "clang";
  // clang runs any wasm-opt that it finds. npm puts Binaryen's on the path, which is slow and drops functions' names.
  const PATH = process.env.PATH?.split(delimiter)
    .filter((folder) => !folder.endsWith(join("node_modules", ".bin")))
    .join(delimiter);
  const { error, status } = spawnSync(command, [...COMPILE_FLAGS, ...args], {
    stdio: "inherit",
    env: { ...process.env, PATH },
  });
  if (error)
    throw new Error(
      `Cannot run ${command} (${error.message}). Install clang, lld and wasi-libc, or set SGEN_CLANG`,
    );
  if (status !== 0) throw new ClangFailed();
}

/** The runtime is compiled apart, so that the program's warnings and language standard do not apply to it. */
function compileRuntime(folder: string, args: readonly string[]): string[] {
  const sources = readdirSync(RUNTIME).filter((name) => name.endsWith(".c"));
  const sysroot = args.flatMap((arg, i) =>
    arg === "--sysroot" ? [`--sysroot=${args[i + 1]}`] : arg.startsWith("--sysroot=") ? [arg] : [],
  );
  return sources.map((name) => {
    const object = join(folder, `${name}.o`);
    clang(["-O2", ...sysroot, "-c", join(RUNTIME, name), "-o", object]);
    return object;
  });
}

/** The module is linked elsewhere, so that a failed build leaves no unfinished one in its place. */
async function link(args: readonly string[]): Promise<void> {
  const { default: binaryen } = await import("binaryen").catch((cause) => {
    throw new Error("Linking needs Binaryen: npm install --save-dev binaryen", { cause });
  });
  const at = args.findLastIndex((arg) => arg.startsWith("-o"));
  const output = at < 0 ? "a.wasm" : args[at].slice("-o".length) || args[at + 1];
  if (!output) throw new Error("-o needs the name of a file");
  const folder = mkdtempSync(join(tmpdir(), "sgen-cc-"));
  try {
    const linked = join(folder, "linked.wasm");
    clang([...LINK_FLAGS, ...compileRuntime(folder, args), ...args, "-o", linked]);
    writeFileSync(output, finishModule(binaryen, readFileSync(linked)));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function main(given: readonly string[]): Promise<void> {
  if (given.length === 0 || given.includes("--help")) return console.log(USAGE);
  const shared = given.includes("--shared-memory");
  // A makefile that was written for Boehm's collector asks for its library.
  const args = given.filter((arg) => arg !== "--shared-memory" && arg !== "-lgc");
  if (args.join() === "-v" || args.some((arg) => STOPS_BEFORE_LINKING.test(arg))) clang(args);
  else await link([...(shared ? SHARED_LINK_FLAGS : []), ...args]);
}

try {
  await main(process.argv.slice(2));
} catch (error) {
  if (!(error instanceof ClangFailed)) console.error(`sgen-cc: ${messageOf(error)}`);
  process.exitCode = 1;
}
