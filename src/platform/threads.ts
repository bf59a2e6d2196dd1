// What the host offers by way of threads: sleeping, waking, and knowing which thread this is.

import { builtin, later, nodeProcess } from "./node.js";

const MAX_POLL_MS = 20;

/** A browser, or one of Electron's renderers, which may have Node's `process` but cannot have its workers. */
export const hasWebWorkers: boolean =
  !nodeProcess || ["renderer", "worker"].includes(Reflect.get(nodeProcess, "type") as string);

export const isWebWorker: boolean = hasWebWorkers && typeof document === "undefined";

export const canShareMemory: boolean = !hasWebWorkers || globalThis.crossOriginIsolated === true;

/** Waits while `words[index]` is `value`, for `timeoutMs` at most. It may return early. */
export function sleep(words: Int32Array, index: number, value: number, timeoutMs: number): void {
  try {
    Atomics.wait(words, index, value, timeoutMs);
  } catch {
    // A window's main thread may not sleep, and no thread may sleep on memory that is not shared.
    const deadline = performance.now() + timeoutMs;
    while (Atomics.load(words, index) === value && performance.now() < deadline);
  }
}

/** As `sleep`, without blocking or keeping the process alive. */
export async function sleepAsync(
  words: Int32Array,
  index: number,
  value: number,
  timeoutMs = Infinity,
): Promise<void> {
  // Before version 24, Node can crash if a worker is terminated just as a `waitAsync` of its own is woken.
  const mayCrash = parseInt(nodeProcess?.versions.node ?? "") < 24 && hostThreadId() !== 0;
  const canWait = canShareMemory && "waitAsync" in Atomics && !(words.buffer instanceof ArrayBuffer);
  if (canWait && !mayCrash) {
    await Atomics.waitAsync(words, index, value, timeoutMs).value;
    return;
  }
  const deadline = performance.now() + timeoutMs;
  for (let ms = 1; Atomics.load(words, index) === value && performance.now() < deadline; ms *= 2) {
    await new Promise<void>((resolve) => later(resolve, Math.min(ms, MAX_POLL_MS)));
  }
}

/** Keeps this thread's event loop alive until `promise` settles. */
export function keepAlive<T>(promise: Promise<T>): Promise<T> {
  const timer = setInterval(() => undefined, 2 ** 30);
  return promise.finally(() => clearInterval(timer));
}

let cores: number | undefined;

export function coreCount(): number {
  return (cores ??= builtin("node:os")?.availableParallelism() ?? navigator.hardwareConcurrency ?? 1);
}

/** Node's id for this thread: 0 for the main thread, and in a browser. */
export function hostThreadId(): number {
  return builtin("node:worker_threads")?.threadId ?? 0;
}

/** The name that the program gave this worker, where the host tells it. Older releases of Node tell only its file. */
export function hostThreadName(): string {
  const name: unknown = Reflect.get(builtin("node:worker_threads") ?? {}, "threadName");
  // Node gives every unnamed worker the same name.
  if (typeof name === "string" && name !== "" && name !== "WorkerThread") return name;
  const file = /[^\\/]+\.[cm]?[jt]s$/.exec(nodeProcess?.argv[1] ?? "")?.[0];
  if (file && hostThreadId() !== 0) return `worker ${hostThreadId()}, ${file}`;
  return isWebWorker ? String(Reflect.get(globalThis, "name") ?? "") : "";
}
