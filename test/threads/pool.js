import { Worker } from "node:worker_threads";

/** A real worker that runs the exports of `jobs.js` on request. */
export function startWorker() {
  const worker = new Worker(new URL("./worker.js", import.meta.url));
  let pending;
  worker.on("message", ({ value, error }) =>
    error ? pending.reject(Object.assign(new Error(), error)) : pending.resolve(value),
  );
  worker.on("error", (error) => pending?.reject(error));
  return {
    threadId: worker.threadId,
    exited: new Promise((resolve) => worker.once("exit", resolve)),
    call: (job, ...args) =>
      new Promise((resolve, reject) => {
        pending = { resolve, reject };
        worker.postMessage({ job, args });
      }),
    /** For a job that never returns. */
    start(job, ...args) {
      pending = { resolve() {}, reject() {} };
      worker.postMessage({ job, args });
    },
    terminate: () => worker.terminate(),
  };
}

/** Shared words through which a test and its workers take turns. */
export const newSignals = () => new Int32Array(new SharedArrayBuffer(64));

export function raise(signals, index) {
  Atomics.add(signals, index, 1);
  Atomics.notify(signals, index);
}

export function block(signals, index, count = 1) {
  for (let seen; (seen = Atomics.load(signals, index)) < count;) Atomics.wait(signals, index, seen);
}

export async function until(condition) {
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, 2));
}
