// A module's imports: the caller's, over defaults for what AssemblyScript's standard library asks of any host.

import { SgenError } from "../index.js";
import type { RawMemory } from "../index.js";
import type { Manifest } from "./manifest.js";
import { IMPORT_MODULE } from "./boundary.js";
import type { RuntimeImports } from "./boundary.js";

/** Code units for one call of `String.fromCharCode`. */
const CHUNK = 4096;

export function gatherImports(
  module: WebAssembly.Module,
  given: WebAssembly.Imports,
  host: RuntimeImports,
  env: object,
): WebAssembly.Imports {
  if (given.env?.memory !== undefined) {
    throw new SgenError("BAD_ARGUMENT", "Leave env.memory out of the imports: the heap supplies the memory");
  }
  const defaults: Record<string, object> = { env, [IMPORT_MODULE]: host };
  const linked: WebAssembly.Imports = Object.create(null);
  for (const { module: from, name } of WebAssembly.Module.imports(module)) {
    const value = given[from]?.[name] ?? Reflect.get(defaults[from] ?? {}, name);
    if (value === undefined) {
      const wanted = `${JSON.stringify(name)} from ${JSON.stringify(from)}`;
      throw new SgenError("BAD_ARGUMENT", `The module imports ${wanted}, which the imports lack`);
    }
    (linked[from] ??= Object.create(null))[name] = value;
  }
  return linked;
}

export function standardImports(memory: RawMemory, { dataEnd, reserve }: Manifest): Record<string, unknown> {
  const text = (pointer: number): string => readString(memory, pointer >>> 0);
  const env: Record<string, unknown> = {
    memory: memory.wasm,
    abort(message: number, file: number, line: number, column: number): never {
      // The compiler's check of the shadow stack passes two strings that it leaves out of the static data.
      if (file >= dataEnd && file < reserve) {
        throw new SgenError(
          "STACK_OVERFLOW",
          "The program's shadow stack is full; asc's --stackSize sets its size",
        );
      }
      const place = file === 0 ? "" : ` in ${text(file)}:${line}:${column}`;
      throw new SgenError("MODULE_ABORTED", `${message === 0 ? "Aborted" : text(message)}${place}`);
    },
    trace: (message: number, count: number, ...values: number[]) =>
      console.log("%s", text(message), ...values.slice(0, count)),
    seed: () => Date.now() * Math.random(),
    "Date.now": () => Date.now(),
    "performance.now": () => performance.now(),
    "console.assert": (holds: number, message: number) => console.assert(holds !== 0, "%s", text(message)),
  };
  for (const name of ["log", "debug", "info", "warn", "error", "time", "timeLog", "timeEnd"] as const) {
    env[`console.${name}`] = (message: number) => console[name](text(message));
  }
  for (const name of Object.getOwnPropertyNames(Math)) env[`Math.${name}`] = Reflect.get(Math, name);
  return env;
}

/** A `TextDecoder` would replace lone surrogates, and in a browser refuses shared memory. */
function readString({ u16, u32 }: RawMemory, pointer: number): string {
  if (pointer === 0) return "null";
  const units = u16.subarray(pointer / 2, (pointer + u32[pointer / 4 - 1]) / 2);
  let text = "";
  for (let i = 0; i < units.length; i += CHUNK) text += String.fromCharCode(...units.subarray(i, i + CHUNK));
  return text;
}
