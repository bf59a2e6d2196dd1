// C reports a full heap with NULL.

import { SgenError } from "../index.js";
import type { Heap } from "../index.js";

/** A critical region fails an allocation that needs a collection. The limits are those of handles and finalizers. */
const SHORTAGES = ["OUT_OF_MEMORY", "CRITICAL_REGION", "LIMIT_REACHED"];

/** Runs an allocation inside the heap, and returns 0 if there is no room. */
export function orNull(heap: Heap, mayCollect: boolean, allocate: () => number): number {
  const m = heap.mutator;
  try {
    return mayCollect ? m.run(allocate) : m.critical(allocate);
  } catch (error) {
    return nullIfFull(error);
  }
}

/** Throws any other error again. */
export function nullIfFull(error: unknown): 0 {
  if (error instanceof SgenError && SHORTAGES.includes(error.code)) return 0;
  throw error;
}
