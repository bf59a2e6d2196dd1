// Defaults for what AssemblyScript's standard library asks of any host.

import { SgenError } from "../index.js";
import type { RawMemory } from "../index.js";
import { decodeUnits } from "../platform/text.js";
import type { Manifest } from "./manifest.js";

export type Abort = (message: number, file: number, line: number, column: number) => void;

export function standardImports(memory: RawMemory): Record<string, unknown> {
  const text = (pointer: number): string => readString(memory, pointer >>> 0);
  const env: Record<string, unknown> = {
    memory: memory.wasm,
    abort(message: number, file: number, line: number, column: number): never {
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

/**
 * The compiler's check of the shadow stack aborts with two strings that it leaves out of the static data. Any `abort`
 * that read them would read the stack itself, so that call never reaches it.
 */
export function namingStackOverflow(abort: Abort, { dataEnd, reserve }: Manifest): Abort {
  return (message, file, line, column) => {
    if (file < dataEnd || file >= reserve) return abort(message, file, line, column);
    throw new SgenError(
      "STACK_OVERFLOW",
      "The program's shadow stack is full; asc's --stackSize sets its size",
    );
  };
}

function readString({ u16, u32 }: RawMemory, pointer: number): string {
  return pointer === 0 ? "null" : decodeUnits(u16, pointer / 2, u32[pointer / 4 - 1] / 2);
}
