// A module's exports as its user gets them.

/** Starts the name of each export that is for the host alone. */
const PRIVATE_PREFIX = "__sgen_";

export type Call = (...args: number[]) => unknown;

/** What every module exports for the stack that it keeps in linear memory. */
export interface StackExports {
  __sgen_stackPointer(): number;
  __sgen_unwind(stackPointer: number): void;
}

export function publicExports(all: WebAssembly.Exports, wrap: (call: Call) => Call): Record<string, unknown> {
  const wrapped = (call: Call): Call => Object.defineProperty(wrap(call), "length", { value: call.length });
  const entries = Object.entries(all)
    .filter(([name]) => !name.startsWith(PRIVATE_PREFIX))
    .map(([name, value]) => [name, typeof value === "function" ? wrapped(value as Call) : value]);
  return Object.fromEntries(entries);
}

/** An exception leaves its frames on the module's stack, where they would keep garbage alive and in time fill it. */
export function unwinding(call: Call, stack: StackExports): Call {
  const { __sgen_stackPointer: stackPointer, __sgen_unwind: unwind } = stack;
  // A first call compiles the function, which takes more of the JS stack than may be left after an overflow.
  unwind(stackPointer());
  return (...args) => {
    const before = stackPointer();
    try {
      return call(...args);
    } catch (error) {
      unwind(before);
      throw error;
    }
  };
}
