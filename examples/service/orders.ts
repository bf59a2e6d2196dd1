// Takes made-up orders. The sessions are bounded, but nothing ever trims the audit trail: that is the leak.

import { parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";
import { openStore, type LruCache } from "sgen-gc/objects";

export interface Schema {
  app: {
    sessions: LruCache<string, { basket: string }>;
    auditTrail: { order: number; note: string }[];
  };
}

const ORDERS_PER_TURN = 10;
const store = openStore<Schema>(attachHeap(workerData));
let orders = 0;

function takeOrder(): void {
  const order = ++orders;
  store.use("app", ({ sessions, auditTrail }) => {
    sessions.set(`user-${order % 1000}`, { basket: "tea, milk, ".repeat(200) });
    auditTrail.push({ order, note: `Order ${order} was accepted`.padEnd(200, ".") });
  });
}

setInterval(() => {
  for (let i = 0; i < ORDERS_PER_TURN; i++) takeOrder();
}, 10);
parentPort?.postMessage("ready");
