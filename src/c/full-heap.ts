// C reports a full heap with NULL.

import { SgenError } from "../index.js";
import type { Heap } from "../index.js";

/** Runs an allocation inside the heap, and returns 0 if there is no room. */
export function orNull(heap: Heap, mayCollect: boolean, allocate: () => number): number {
  const m = heap.mutator;
  try {
    return mayCollect ? m.run(allocate) : m.critical(allocate);
  } catch (error) {
    // A critical region fails an allocation that needs a collection.
    if (error instanceof SgenError && ["OUT_OF_MEMORY", "CRITICAL_REGION"].includes(error.code)) return 0;
    throw error;
  }
}
