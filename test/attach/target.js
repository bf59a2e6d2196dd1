// A process to attach to. "idle" waits in its event loop, "busy" never returns to it, and "workers" allocates on two
// workers. Each line on stdin makes an idle one print its state.

import { writeSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { isMainThread, Worker, workerData } from "node:worker_threads";
import { attachHeap, createHeap } from "sgen-gc";

const heap = isMainThread
  ? createHeap({ nurserySize: "256k", workers: 0, ...JSON.parse(process.env.OPTIONS ?? "{}") })
  : attachHeap(workerData);
const m = heap.mutator;
const Kept = heap.defineType({ name: "Kept", size: 1000, refs: [0] });
const Garbage = heap.defineType({ name: "Garbage", size: 1000 });
const { round: fireRound } = heap.probes.defineProvider("app", { round: { label: "string" } });
const list = m.run(() => m.createHandle(m.alloc(Kept)));

function keep() {
  const node = m.alloc(Kept);
  m.setRef(node, 0, m.getRef(m.deref(list), 0));
  m.setRef(m.deref(list), 0, node);
}

function waste() {
  m.alloc(Garbage);
}

function round(keeps) {
  m.run(() => {
    for (let i = 0; i < 100; i++)
      if (keeps && i % 5 === 0) keep();
      else waste();
  });
  fireRound("done");
}

const mode = isMainThread ? process.argv[2] : "worker";
if (mode === "workers")
  for (let i = 0; i < 2; i++) new Worker(new URL(import.meta.url), { workerData: heap.share() });
if (mode !== "worker") {
  for (let i = 0; i < 3; i++) heap.collect();
  writeSync(1, "ready\n");
  process.stdin.on("data", () => console.log(JSON.stringify({ handles: heap.stats().handles })));
}
const nap = new Int32Array(new SharedArrayBuffer(4));
while (mode === "busy") {
  round(false);
  Atomics.wait(nap, 0, 0, 1);
}
while (mode === "worker") {
  round(true);
  await setTimeout(3);
}
