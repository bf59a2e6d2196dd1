// A module's exports as its user gets them.

import { EXPORT_PREFIX } from "./boundary.js";
import type { RuntimeExports } from "./boundary.js";

type Call = (...args: number[]) => unknown;

export function programExports(all: WebAssembly.Exports, runtime: RuntimeExports): WebAssembly.Exports {
  const entries = Object.entries(all)
    .filter(([name]) => !name.startsWith(EXPORT_PREFIX))
    .map(([name, value]) => [name, typeof value === "function" ? unwinding(value as Call, runtime) : value]);
  return Object.freeze(Object.fromEntries(entries));
}

/** A trap leaves its frames on the shadow stack, where they would keep garbage alive and in time fill it. */
export function unwinding(call: Call, runtime: RuntimeExports): Call {
  const { __sgen_stackPointer: stackPointer, __sgen_unwind: unwind } = runtime;
  const wrapper: Call = (...args) => {
    const before = stackPointer();
    try {
      return call(...args);
    } catch (error) {
      unwind(before);
      throw error;
    }
  };
  return Object.defineProperty(wrapper, "length", { value: call.length });
}
