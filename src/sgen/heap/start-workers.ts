import { type ErrorReporter, messageOf, SgenError } from "../../platform/errors.js";
import { startWorker, type WorkerProgram } from "../../platform/workers.js";
import type { SharedHeap } from "../wiring/shared-heap.js";
import source from "./worker-source.js";

export interface WorkerStart {
  readonly shared: SharedHeap;
  readonly clientUrl?: string;
  /** It only watches for deaths. */
  readonly watches?: boolean;
}

const PROGRAM: WorkerProgram = {
  source,
  startInBrowser: () =>
    new Worker(new URL("./collector-worker.bundle.js", import.meta.url), { type: "module" }),
};

export function startCollectorWorkers(message: WorkerStart, report: ErrorReporter): void {
  const failed = (cause: unknown): void =>
    report(
      new SgenError(
        "UNSUPPORTED",
        `A collector worker failed, so the mutators do its work: ${messageOf(cause)}`,
        { cause },
      ),
    );
  try {
    for (let i = 0; i < message.shared.config.workers; i++) startWorker(PROGRAM, message, failed);
  } catch (error) {
    failed(error);
  }
}

/** Returns the function that ends the watcher. See `watchForDeaths`. */
export function startWatcher(shared: SharedHeap, report: ErrorReporter): () => void {
  const failed = (cause: unknown): void => {
    const problem =
      "The worker that watches for other threads' deaths failed, so a wait for a dead one may time out";
    report(new SgenError("UNSUPPORTED", `${problem}: ${messageOf(cause)}`, { cause }));
  };
  try {
    return startWorker(PROGRAM, { shared, watches: true } satisfies WorkerStart, failed);
  } catch (error) {
    failed(error);
    return () => undefined;
  }
}
