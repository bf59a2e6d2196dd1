// npm run build:programs && node build/examples/service/main.js
//
// A service with two workers and two planted faults, a leak and a stall. docs/production.md finds both from outside.
// It runs until Ctrl-C.

import { Worker } from "node:worker_threads";
import { createHeap } from "sgen-gc";
import { LruCache, openStore } from "sgen-gc/objects";
import type { Schema } from "./orders.js";

const heap = createHeap({ nurserySize: "256k" });
openStore<Schema>(heap).set("app", { sessions: new LruCache({ maxEntries: 200 }), auditTrail: [] });

const workers = ["orders", "billing"].map(
  (name) => new Worker(new URL(`${name}.js`, import.meta.url), { name, workerData: heap.share() }),
);
await Promise.all(workers.map((worker) => new Promise((ready) => worker.once("message", ready))));
console.log(`Serving as process ${process.pid}`);
