// Two workers that read and write one cache of records.

import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { median } from "../harness/measure.js";
import type { Sample } from "../harness/suite.js";
import type { Assignment } from "./cache-worker.js";
import { withDatabase } from "./lmdb.js";
import { makeRows, ROWS } from "./rows.js";

const WORKERS = 2;
const PASSES = 5;

async function runWorkers(cache: Assignment["cache"]): Promise<Sample> {
  const url = new URL("cache-worker.js", import.meta.url);
  const workers = Array.from(
    { length: WORKERS },
    (_, seed) => new Worker(url, { workerData: { cache, seed } }),
  );
  const answers = (): Promise<unknown[]> => Promise.all(workers.map((worker) => once(worker, "message")));
  await answers();
  const times: number[] = [];
  let check = "";
  while (times.length < PASSES) {
    const start = performance.now();
    for (const worker of workers) worker.postMessage("go");
    check = (await answers()).join();
    times.push(performance.now() - start);
  }
  await Promise.all(workers.map((worker) => worker.terminate()));
  return { check, metrics: { ms: median(times), firstMs: times[0] } };
}

/** Every key is present from the start and stays so, since lmdb does not evict. */
export async function runCache(contender: "sgen-gc" | "lmdb"): Promise<Sample> {
  const rows = makeRows(ROWS);
  if (contender === "lmdb") return withDatabase(rows, (_, path) => runWorkers({ path }));
  const [{ createHeap }, { LruCache, openStore }] = await Promise.all([
    import("sgen-gc"),
    import("sgen-gc/objects"),
  ]);
  const heap = createHeap();
  const cache = new LruCache({ maxEntries: ROWS });
  for (const row of rows) cache.set(row.name, row);
  openStore(heap).set("cache", cache);
  return runWorkers({ token: heap.share() });
}
