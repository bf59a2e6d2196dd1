/** Node's `process`, or undefined in a browser. */
export const nodeProcess: NodeJS.Process | undefined =
  typeof process === "object" && typeof process.getBuiltinModule === "function" ? process : undefined;

interface Builtins {
  "node:diagnostics_channel": typeof import("node:diagnostics_channel");
  "node:module": typeof import("node:module");
  "node:fs": typeof import("node:fs");
  "node:os": typeof import("node:os");
  "node:path": typeof import("node:path");
  "node:worker_threads": typeof import("node:worker_threads");
  "node:zlib": typeof import("node:zlib");
}

/** Loads one of Node's modules without an import that a bundler would follow. Undefined in a browser. */
export function builtin<Name extends keyof Builtins>(name: Name): Builtins[Name] | undefined {
  return nodeProcess?.getBuiltinModule(name) as Builtins[Name] | undefined;
}

/** Runs `task` from the event loop, without keeping the process alive. Returns the function that cancels it. */
export function later(task: () => void, delayMs: number): () => void {
  const timer = setTimeout(task, delayMs);
  // The DOM's timers are numbers, and they are found beside Node's `process` in Electron and jsdom.
  timer.unref?.();
  return () => clearTimeout(timer);
}

/** Runs `task` as a microtask. Returns the function that cancels it, and lets go of all that it holds. */
export function soon(task: (() => void) | undefined): () => void {
  void Promise.resolve().then(() => task?.());
  return () => (task = undefined);
}

export function warn(error: Error): void {
  // A warning is printed in a later tick, which a process that is exiting never has.
  if (nodeProcess && !Reflect.get(nodeProcess, "_exiting")) nodeProcess.emitWarning(error);
  else console.error(error);
}
