// A stage of the soak: heaps that are closed must not pile up.

import { setImmediate } from "node:timers/promises";
import { createHeap } from "sgen-gc";

const HEAPS = 3000;

for (let i = 0; i < HEAPS; i++) {
  const heap = createHeap();
  heap.mutator.run(() => heap.mutator.push(heap.mutator.alloc(heap.defineType({ name: "Cell", size: 8 }))));
  heap.collect();
  heap.close();
  // V8 frees a shared memory only from the event loop.
  await setImmediate();
}
console.log(`${HEAPS} heaps made and closed`);
