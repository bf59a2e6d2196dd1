// What the host offers by way of threads: sleeping, starting a worker, and telling that one has died.

import { builtin, later, nodeProcess } from "./node.js";

/** A browser's main thread may not sleep, and neither may a page that has no shared memory to wake it through. */
const maySleep =
  nodeProcess !== undefined || (typeof document === "undefined" && globalThis.crossOriginIsolated);

const POLL_MS = 4;
const IDLE_POLL_MS = 20;

export const canShareMemory: boolean = nodeProcess !== undefined || globalThis.crossOriginIsolated === true;

/** Whether this is a worker, which another thread can stop at any point. */
export function canBeTerminated(): boolean {
  return nodeProcess ? hostThreadId() !== 0 : typeof document === "undefined";
}

/** Waits while `words[index]` is `value`, for `timeoutMs` at most. It may return early. */
export function sleep(words: Int32Array, index: number, value: number, timeoutMs: number): void {
  if (maySleep) {
    Atomics.wait(words, index, value, timeoutMs);
    return;
  }
  const deadline = performance.now() + timeoutMs;
  while (Atomics.load(words, index) === value && performance.now() < deadline);
}

/** As `sleep`, without blocking or keeping the process alive. */
export async function sleepAsync(
  words: Int32Array,
  index: number,
  value: number,
  timeoutMs: number,
): Promise<void> {
  if (canShareMemory && "waitAsync" in Atomics) {
    await Atomics.waitAsync(words, index, value, timeoutMs).value;
    return;
  }
  await poll(words, index, value, timeoutMs, POLL_MS);
}

/**
 * As `sleepAsync`, for a wait that the program did not ask for, and that may be pending when its worker is terminated.
 * Before version 24, Node can crash if such a waiter is woken just then, so there a worker polls.
 */
export function sleepUnasked(words: Int32Array, index: number, value: number): Promise<void> {
  const mayCrash = nodeProcess !== undefined && parseInt(nodeProcess.versions.node) < 24 && canBeTerminated();
  return mayCrash
    ? poll(words, index, value, Infinity, IDLE_POLL_MS)
    : sleepAsync(words, index, value, Infinity);
}

async function poll(
  words: Int32Array,
  index: number,
  value: number,
  timeoutMs: number,
  everyMs: number,
): Promise<void> {
  const deadline = performance.now() + timeoutMs;
  while (Atomics.load(words, index) === value && performance.now() < deadline) {
    await new Promise<void>((resolve) => later(resolve, everyMs));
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

/** The kernel's id for this worker, where the kernel can later say whether it still exists. Otherwise 0. */
export function kernelThreadId(): number {
  if (nodeProcess?.platform !== "linux" || hostThreadId() === 0) return 0;
  try {
    return Number(builtin("node:fs")?.readlinkSync("/proc/thread-self").split("/").pop()) || 0;
  } catch {
    return 0;
  }
}

/** True only on proof. It needs no event loop, so it works while the dead worker's parent is blocked. */
export function kernelThreadIsGone(id: number): boolean {
  try {
    return builtin("node:fs")?.statSync(`/proc/self/task/${id}`, { throwIfNoEntry: false }) === undefined;
  } catch {
    return false;
  }
}

type Listeners<Args extends unknown[]> = Set<(...args: Args) => void>;

/** Shares one process listener among any number of heaps, and installs it on first use. */
function hook<Args extends unknown[]>(
  install: (process: NodeJS.Process, fire: (...args: Args) => void) => void,
): (listener: (...args: Args) => void) => () => void {
  let listeners: Listeners<Args> | undefined;
  return (listener) => {
    if (!listeners && nodeProcess)
      install(nodeProcess, (...args) => listeners?.forEach((each) => each(...args)));
    (listeners ??= new Set()).add(listener);
    return () => void listeners?.delete(listener);
  };
}

/**
 * Calls the listener as this thread ends, unless it is terminated: before the program's own `exit` listeners, and again
 * after them, unless one ends the thread at once. Returns the function that cancels that.
 */
export const onThreadExit = hook<[isLastCall: boolean]>((process, fire) => {
  const emitter: NodeJS.EventEmitter = process;
  const { emit } = emitter;
  let isWrapped = false;
  // No listener can be made to come last.
  emitter.emit = function (event, ...args): boolean {
    if (event !== "exit") return emit.call(this, event, ...args);
    isWrapped = true;
    try {
      fire(false);
      return emit.call(this, event, ...args);
    } finally {
      fire(true);
    }
  };
  // Another library may put back the `emit` that it found.
  process.on("exit", () => isWrapped || fire(true));
});

/** Calls the listener with the host id of each worker that this thread starts from now on, once it has ended. */
export const onWorkerExit = hook<[hostId: number]>((process, fire) =>
  process.on("worker", (worker) => {
    const { threadId } = worker;
    worker.once("exit", () => fire(threadId));
  }),
);
