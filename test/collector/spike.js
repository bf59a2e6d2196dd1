// Fills 256 MiB, drops it in the way that its argument names, and prints what the process then holds.

import { setTimeout } from "node:timers/promises";
import { createHeap } from "sgen-gc";

const MIB = 2 ** 20;
const how = process.argv[2];
const heap = createHeap();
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

if (how === "close") heap.close();
else heap.collect(how === "idle" ? {} : how === "decommit" ? { decommit: true } : { preset: how });
for (let i = 0; how === "idle" && i < 200 && heap.stats().residentBytes > 48 * MIB; i++) await setTimeout(50);

const rss = (process.memoryUsage.rss() - before) / MIB;
const resident = heap.closed ? 0 : heap.stats().residentBytes / MIB;
const isIntact =
  heap.closed ||
  (fill(1).wasZeroed && m.run(() => bytesOf(m.deref(kept.handle)).every((each) => each === 7)));
console.log(JSON.stringify({ rss, resident, isIntact }));
