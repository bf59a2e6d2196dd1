// Measures a recovery in whole majors of the same heap: `node test/kills/cost.js`.
// Each worker dies at the end of a major's marking, all of which has to be done again.

import { once } from "node:events";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { attachHeap, createHeap } from "sgen-gc";

const ROUNDS = 5;
const NODE = { name: "Node", size: 24, refs: [0, 4] };

/** Returns the root slot of a tree of 2^depth - 1 nodes. */
function buildTree(m, Node, depth) {
  const slot = m.push(m.alloc(Node));
  for (const offset of depth > 1 ? [0, 4] : []) {
    buildTree(m, Node, depth - 1);
    m.setRef(m.getRoot(slot), offset, m.pop());
  }
  return slot;
}

function dieInMajor() {
  const heap = attachHeap(workerData);
  heap.probes.on("gc-mark-end", () => {
    parentPort.postMessage("stuck");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  });
  heap.collect();
}

function time(task) {
  const start = performance.now();
  task();
  return performance.now() - start;
}

const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];

async function measure(params, depth) {
  const heap = createHeap({ params: `workers=0,${params}`, maxHeapSize: "1g" });
  const m = heap.mutator;
  m.run(() => m.createHandle(m.getRoot(buildTree(m, heap.defineType(NODE), depth))));
  const [majors, recoveries] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    heap.collect();
    majors.push(time(() => heap.collect()));
    const worker = new Worker(new URL(import.meta.url), { workerData: heap.share() });
    await once(worker, "message");
    // This thread's event loop could recover the heap unasked, so it is not given a turn.
    void worker.terminate();
    while (heap.isCollecting());
    recoveries.push(time(() => m.run(() => undefined)));
    if (heap.stats().recoveries !== round + 1) throw new Error("There was no recovery to measure");
  }
  const size = (heap.stats().usedBytes / 2 ** 20).toFixed(0);
  const [major, recovery] = [median(majors), median(recoveries)];
  console.log(
    `${params}, ${size} MiB: a major ${major.toFixed(1)} ms, a recovery ${recovery.toFixed(1)} ms, ratio ${(recovery / major).toFixed(2)}`,
  );
  heap.close();
}

if (isMainThread) {
  for (const params of ["minor=simple", "minor=split", "compaction=concurrent"])
    for (const depth of [18, 21]) await measure(params, depth);
} else dieInMajor();
