// A stage of the soak: heaps that are closed must not pile up.

import { setImmediate } from "node:timers/promises";
import { createHeap } from "sgen-gc";

const HEAPS = 2500;

function useHeap(isShared) {
  const heap = createHeap();
  if (isShared) heap.share();
  heap.mutator.run(() => heap.mutator.push(heap.mutator.alloc(heap.defineType({ name: "Cell", size: 8 }))));
  heap.collect();
  return heap;
}

for (let i = 0; i < 3 * HEAPS; i++) useHeap(i % 4 !== 0).close();
for (let i = 0; i < HEAPS; i++) {
  const heap = useHeap(true);
  // A shared heap that outlives its turn waits for other threads' calls, and is freed only from the event loop.
  await setImmediate();
  heap.close();
}
console.log(
  `${4 * HEAPS} heaps made and closed, with ${Math.round(process.memoryUsage.rss() / 2 ** 20)} MiB resident`,
);
