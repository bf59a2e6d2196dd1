// A stage of the soak: heaps that are closed must not pile up.

import { setImmediate } from "node:timers/promises";
import { createHeap } from "sgen-gc";

const HEAPS = 5000;

function useHeap(isShared) {
  const heap = createHeap();
  if (isShared) heap.share();
  heap.mutator.run(() => heap.mutator.push(heap.mutator.alloc(heap.defineType({ name: "Cell", size: 8 }))));
  heap.collect();
  heap.close();
}

for (let i = 0; i < HEAPS; i++) useHeap(false);
for (let i = 0; i < HEAPS; i++) {
  useHeap(true);
  // V8 frees the memory of a heap that was shared only from the event loop.
  await setImmediate();
}
console.log(
  `${2 * HEAPS} heaps made and closed, with ${Math.round(process.memoryUsage.rss() / 2 ** 20)} MiB resident`,
);
