// Each message starts a pass of reads and writes at random keys. A read copies the whole record out.

import { parentPort, workerData } from "node:worker_threads";
import type { HeapToken } from "sgen-gc";
import type { LruCache } from "sgen-gc/objects";
import { openDatabase } from "./lmdb.js";
import { makeRows, randomNames, ROWS, type Row } from "./rows.js";

export interface Assignment {
  readonly cache: { token: HeapToken } | { path: string };
  readonly seed: number;
}

interface Cache {
  get(name: string): Row | undefined;
  /** lmdb's writes are asynchronous, and so made in batches. That is its fastest way. */
  set(name: string, row: Row): unknown;
}

const OPERATIONS = 100_000;
const WRITE_EVERY = 10;

async function open({ cache }: Assignment): Promise<Cache> {
  if ("path" in cache) {
    const database = await openDatabase(cache.path);
    return { get: (name) => database.get(name), set: (name, row) => database.put(name, row) };
  }
  const [{ attachHeap }, { openStore }] = await Promise.all([import("sgen-gc"), import("sgen-gc/objects")]);
  const store = openStore<{ cache: LruCache<string, Row> }>(attachHeap(cache.token));
  return {
    get: (name) => store.read("cache", name),
    set: (name, row) => store.use("cache", (view) => void view.set(name, row)),
  };
}

const assignment = workerData as Assignment;
const cache = await open(assignment);
const names = randomNames(OPERATIONS, ROWS, assignment.seed);
const rows = new Map(makeRows(ROWS).map((row) => [row.name, row]));

parentPort?.on("message", async () => {
  let total = 0;
  let lastWrite: unknown;
  names.forEach((name, i) => {
    if (i % WRITE_EVERY === 0) lastWrite = cache.set(name, rows.get(name) as Row);
    else total += (cache.get(name) as Row).at.x;
  });
  await lastWrite;
  parentPort?.postMessage(total);
});
parentPort?.postMessage("ready");
