// Handing the document to a worker, and the memory that four workers need to read it.

import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { median } from "../harness/measure.js";
import type { Sample } from "../harness/suite.js";
import type { Request } from "./reader.js";
import { makeRows, type Document } from "./rows.js";

const READERS = 4;
const ROWS_AT_A_TIME = 100;
const MB = 1024 * 1024;

async function ask(worker: Worker, request: Request): Promise<number> {
  worker.postMessage(request);
  const [answer] = await once(worker, "message");
  return answer;
}

async function startReader(): Promise<Worker> {
  const worker = new Worker(new URL("reader.js", import.meta.url));
  await once(worker, "message");
  return worker;
}

/** Builds the document in the heap piece by piece, so that this process never has a plain copy of it. */
async function shareDocument(workers: Worker[], rows: number): Promise<() => Request> {
  const { createHeap } = await import("sgen-gc");
  const { openStore } = await import("sgen-gc/objects");
  const heap = createHeap({ maxHeapSize: "1g" });
  const store = openStore(heap);
  await Promise.all(workers.map((worker) => ask(worker, { attach: heap.share() })));
  store.set("document", { rows: [] });
  for (let first = 0; first < rows; first += ROWS_AT_A_TIME) {
    store.use("document", (document: Document) => document.rows.push(...makeRows(ROWS_AT_A_TIME, first)));
  }
  return () => ({ adopt: store.use("document", (document: Document) => store.retain(document).share()) });
}

/** A round trip: from making the message until the worker has answered with the id of the last row. */
export async function handOver(way: "shared" | "copied", rows: number): Promise<Sample> {
  const worker = await startReader();
  const document = way === "copied" ? { rows: makeRows(rows) } : undefined;
  const makeRequest = document ? () => ({ document }) : await shareDocument([worker], rows);
  const times: number[] = [];
  let check = 0;
  while (times.length < (document ? 3 : 21)) {
    const start = performance.now();
    check = await ask(worker, makeRequest());
    times.push(performance.now() - start);
  }
  await worker.terminate();
  return { check, metrics: { ms: median(times), firstMs: times[0] } };
}

/** `documentMb` is how much the process has grown since the workers stood idle, once they have read everything. */
export async function readOnFourWorkers(way: "shared" | "copied", rows: number): Promise<Sample> {
  const workers = await Promise.all(Array.from({ length: READERS }, startReader));
  const before = process.memoryUsage.rss();
  const start = performance.now();
  // A worker that builds its own copy needs less memory than one that is sent it.
  const makeRequest = way === "shared" ? await shareDocument(workers, rows) : () => ({ build: rows });
  await Promise.all(workers.map((worker) => ask(worker, makeRequest())));
  const totals = await Promise.all(workers.map((worker) => ask(worker, { readAll: true })));
  const metrics = { ms: performance.now() - start, documentMb: (process.memoryUsage.rss() - before) / MB };
  await Promise.all(workers.map((worker) => worker.terminate()));
  return { check: totals.join(), metrics };
}
