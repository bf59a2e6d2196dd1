// Makes Node look like an Electron renderer, which has `process` beside the DOM's timers and may not sleep.

import assert from "node:assert/strict";

process.type = "renderer";
globalThis.document = {};
for (const name of ["setTimeout", "setInterval"]) {
  const start = globalThis[name];
  globalThis[name] = (...args) => Number(start(...args));
}
Atomics.wait = () => {
  throw new TypeError("Atomics.wait cannot be called in this context");
};
delete Atomics.waitAsync;

const { createHeap } = await import("sgen-gc");
const { BlockingQueue, openStore } = await import("sgen-gc/objects");
const { buildList, lengthOf } = await import("./lists.js");

const heap = createHeap({ concurrentThreshold: 0, onError: assert.ifError });
const list = buildList(heap, 50_000);
const heard = new Promise((resolve) => heap.probes.on("gc-end", resolve, { allThreads: true }));
heap.collectWhenIdle();
heap.collect({ concurrent: true });
assert.equal(await heap.waitForAsync("cycle"), true);
await heard;
assert.equal(lengthOf(heap.mutator, list), 50_000);

const store = openStore(heap);
store.set("queue", new BlockingQueue());
const queue = store.use("queue", store.retain);
assert.equal(
  queue.use((view) => view.take({ timeoutMs: 5 })),
  undefined,
);
const taken = queue.use((view) => view.takeAsync());
setTimeout(() => queue.use((view) => view.put("late")), 5);
console.log(await taken);
heap.close();
process.exit();
