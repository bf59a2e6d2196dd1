// Fills 256 MiB, drops it in the way that its argument names, and prints what the process then holds.

import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { createHeap } from "sgen-gc";

const MIB = 2 ** 20;
const how = process.argv[2];
let now = 0;
const heap = createHeap({ clock: () => now, ...(how === "close with a reserve" && { reserve: "1m" }) });
const m = heap.mutator;
const Bytes = heap.defineArrayType({ name: "Bytes", elementSize: 1 });
const bytesOf = (ref) => heap.memory.u8.subarray(ref, ref + m.length(ref));
const fill = (byte) =>
  m.run(() => {
    const ref = m.allocArray(Bytes, MIB);
    const wasZeroed = bytesOf(ref).every((each) => each === 0);
    bytesOf(ref).fill(byte);
    return { handle: m.createHandle(ref), wasZeroed };
  });

const kept = fill(7);
const before = process.memoryUsage.rss();
m.run(() => {
  for (let i = 0; i < 256; i++) bytesOf(m.getRoot(m.push(m.allocArray(Bytes, MIB)))).fill(1);
});

/** The worker cannot load koffi, as indeed it must not. */
async function askFromWorker() {
  const program = `import("sgen-gc").then(({ attachHeap }) =>
    attachHeap(require("node:worker_threads").workerData).collect({ decommit: true }))`;
  await once(
    new Worker(program, { eval: true, workerData: heap.share(), execArgv: ["--no-addons"] }),
    "exit",
  );
}

/** Nothing asks for a collection, and the heap does not grow. */
async function letTimePass() {
  for (let i = 0; i < 200 && heap.stats().residentBytes > 48 * MIB; i++) {
    await setTimeout(60);
    now += 10_000;
    m.run(() => m.allocArray(Bytes, 10_000));
  }
}

if (how.startsWith("close")) heap.close();
else if (how === "a worker's request") await askFromWorker();
else if (how === "time") await letTimePass();
else heap.collect(how === "decommit" ? { decommit: true } : { preset: how });

const rss = (process.memoryUsage.rss() - before) / MIB;
const resident = heap.closed ? 0 : heap.stats().residentBytes / MIB;
const isIntact =
  heap.closed ||
  (fill(1).wasZeroed && m.run(() => bytesOf(m.deref(kept.handle)).every((each) => each === 7)));
console.log(JSON.stringify({ rss, resident, isIntact }));
