// Makes the JavaScript and the declarations that `--bindings` generates load the module through this package.
//
// asc gives a transform no hook for those files, so the compiler's two builders are wrapped. They change nothing for
// a program that was not registered here.

import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type * as assemblyscript from "assemblyscript";
import { HOST_MODULE } from "../../compiled/module.js";
import { unsupportedCompiler, usageError } from "./errors.js";

type Compiler = typeof assemblyscript;
type Program = assemblyscript.Program;

interface Builder {
  build(program: Program, esm: boolean): string;
}

/** A page with neither a bundler nor an import map, such as the one that asinit makes, cannot resolve a package. */
const IMPORT_LOADER = `const { load: __load } = await import("sgen-gc/assemblyscript/load.js").catch((error) => {
    if (!globalThis.location) throw error;
    const url = "../node_modules/sgen-gc/dist/assemblyscript/load.js";
    return import(/* @vite-ignore */ /* webpackIgnore: true */ url);
  });`;

const registered = new WeakSet<Program>();
const wrapped = new WeakSet<Builder>();

export async function adaptBindings(program: Program, baseDir: string): Promise<void> {
  const { JSBuilder, TSDBuilder } = await findCompiler(program, baseDir);
  wrap(JSBuilder, adaptScript);
  wrap(TSDBuilder, adaptDeclarations);
  registered.add(program);
  // The builders would otherwise ask the user for the runtime's imports.
  program.moduleImports.delete(HOST_MODULE);
}

/** The copy of the compiler that is running, which is not the one beside this package if either is linked. */
async function findCompiler(program: Program, baseDir: string): Promise<Compiler> {
  for (const from of [import.meta.url, join(resolve(baseDir), "asconfig.json"), process.argv[1]]) {
    const compiler = await importCompiler(from).catch(() => undefined);
    if (compiler && program instanceof compiler.Program) return compiler;
  }
  throw usageError(
    "--bindings needs the assemblyscript package that is running to be installed in the project",
  );
}

async function importCompiler(from: string): Promise<Compiler> {
  const require = createRequire(from === process.argv[1] ? realpathSync(from) : from);
  return import(pathToFileURL(require.resolve("assemblyscript/dist/assemblyscript.js")).href);
}

function wrap(builder: Builder, adapt: (text: string, esm: boolean) => string): void {
  if (wrapped.has(builder)) return;
  wrapped.add(builder);
  const build = builder.build.bind(builder);
  builder.build = (program, esm) => {
    const text = build(program, esm);
    return registered.has(program) ? adapt(text, esm) : text;
  };
}

function adaptScript(text: string, esm: boolean): string {
  text = replace(text, "instantiate(module, imports = {}", "$&, heapOptions = {}");
  text = replace(
    text,
    /const \{ exports \} = await WebAssembly\.instantiate\(module, (\w+)\);/,
    `${IMPORT_LOADER}
  const __loaded = await __load(module, $1, heapOptions);
  const exports = { ...__loaded.exports, __heap: __loaded.heap };`,
  );
  text = text.replace("exports.__sgen_start();", "__loaded.start();");
  return esm ? replace(text, "export const {\n", "$&  __heap,\n") : text;
}

function adaptDeclarations(text: string, esm: boolean): string {
  const heap = `/** The program's heap, for probes, logs and snapshots. */`;
  if (esm) return `${heap}\nexport declare const __heap: import("sgen-gc").Heap;\n${text}`;
  text = replace(
    text,
    "__AdaptedExports {\n",
    `$&  ${heap}\n  export const __heap: import("sgen-gc").Heap;\n`,
  );
  const options = `heapOptions?: import("sgen-gc/assemblyscript").ModuleHeapOptions`;
  return replace(text, "}): Promise<typeof", `}, ${options}): Promise<typeof`);
}

function replace(text: string, pattern: string | RegExp, replacement: string): string {
  const result = text.replace(pattern, replacement);
  if (result === text) throw unsupportedCompiler();
  return result;
}
