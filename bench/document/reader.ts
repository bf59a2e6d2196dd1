// A worker that is given the document in one way or another, and reads it.

import { parentPort } from "node:worker_threads";
import type { HeapToken } from "sgen-gc";
import type { RetainedView, Store, ViewToken } from "sgen-gc/objects";
import { makeRows, readRows, type Document } from "./rows.js";

export type Request =
  | { attach: HeapToken }
  | { adopt: ViewToken<Document> }
  | { document: Document }
  | { build: number }
  | { readAll: true };

/** A scope keeps its views until it ends, so a long read takes a scope for each stretch. */
const STRETCH = 100;

let store: Store;
let shared: RetainedView<Document> | undefined;
let copy: Document = { rows: [] };

function lastId({ rows }: Document): number {
  return rows[rows.length - 1].id;
}

function readAll({ rows }: Document): number {
  const iterator = rows.values();
  const read = (): number => readRows(iterator, STRETCH);
  let total = 0;
  for (let start = 0; start < rows.length; start += STRETCH) {
    total += shared ? store.scope(read) : read();
  }
  return total;
}

async function answer(request: Request): Promise<number> {
  if ("attach" in request) {
    const [{ attachHeap }, { openStore }] = await Promise.all([import("sgen-gc"), import("sgen-gc/objects")]);
    store = openStore(attachHeap(request.attach));
    return 0;
  }
  if ("adopt" in request) {
    shared?.dispose();
    shared = store.adopt(request.adopt);
    return shared.use(lastId);
  }
  if ("readAll" in request) return shared ? shared.use(readAll) : readAll(copy);
  if ("document" in request) copy = request.document;
  else
    for (let first = 0; first < request.build; first += STRETCH) copy.rows.push(...makeRows(STRETCH, first));
  return lastId(copy);
}

parentPort?.on("message", async (request: Request) => parentPort?.postMessage(await answer(request)));
parentPort?.postMessage("ready");
