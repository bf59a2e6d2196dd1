import { Worker } from "node:worker_threads";
import { messageOf } from "../../platform/errors.js";
import type { Program } from "./program.js";

export interface Measurement {
  readonly timeMs: number;
  readonly maxPauseMs: number;
  readonly totalPauseMs: number;
  /** The most that was committed at the end of any collection, or of the run. */
  readonly peakCommittedBytes: number;
  readonly collections: { readonly minor: number; readonly major: number };
  /** The most weak handles that re-execution needed at once. Pauses include their cost. */
  readonly trackingHandles: number;
}

export interface RunOrder {
  readonly program: Program;
  readonly params: string;
}

export type RunReport = Measurement | { readonly error: string };

/** Resolves once the worker has gone, so that it does not slow the next. */
export function runInWorker(order: RunOrder): Promise<RunReport> {
  // These would override the candidate's options, or overwrite the log that is being tuned.
  const env = { ...process.env, SGEN_GC_PARAMS: "", SGEN_GC_DEBUG: "" };
  const worker = new Worker(new URL("worker.js", import.meta.url), { workerData: order, env, execArgv: [] });
  let report: RunReport = { error: "The run ended without a result" };
  worker.on("message", (message: RunReport) => (report = message));
  worker.on("error", (error) => (report = { error: messageOf(error) }));
  return new Promise((resolve) => worker.on("exit", () => resolve(report)));
}
