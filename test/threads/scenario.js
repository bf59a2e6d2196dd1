import { BUILDS } from "../support/builds.js";
import client from "./client.js";
import { DONE, FINALIZED } from "./jobs.js";
import { newSignals, raise, until } from "./pool.js";
import { checkOutcome, defineTypes, setUp } from "./shared-model.js";

/** Runs the shared model on these workers, for `steps` each and until `enough(stats)`. */
export async function runModel(
  workers,
  { seed, steps, params, debug, enough = () => true, during, build = "asserting", ...options },
) {
  const signals = newSignals();
  const errors = [];
  const heap = BUILDS[build].createHeap({
    params: `nursery-size=64k,concurrent-threshold=0,${params}`,
    debug: { poison: true, checkMarks: true, yieldSeed: seed, ...debug },
    client,
    onError: (error) => errors.push(error),
    ...options,
  });
  try {
    const table = setUp(
      heap,
      defineTypes(heap, () => Atomics.add(signals, FINALIZED, 1)),
    );
    heap.collect();
    const token = heap.share();
    let failed = false;
    const results = Promise.all(
      workers.map((worker, i) => worker.call("model", token, table, seed * 100 + i, steps, signals, build)),
    );
    results.catch(() => (failed = true));
    try {
      await during?.(heap, table, signals);
      await until(() => failed || enough(heap.stats()));
    } finally {
      raise(signals, DONE);
    }
    const reachable = checkOutcome(heap, table, await results, () => Atomics.load(signals, FINALIZED));
    if (errors.length > 0) throw errors[0];
    return { stats: heap.stats(), reachable };
  } finally {
    heap.close();
  }
}
