import { OutOfMemoryError } from "../../index.js";

/** Storage with no more places than this is not worth replacing. */
const SMALL = 32;

/**
 * Calls `shrink` after a removal that leaves at most a quarter of the places in use. A removal must work in a full
 * heap, where each try costs a whole collection, so this tries only when the size has passed a power of two.
 */
export function shrinkIfSparse(places: number, before: number, after: number, shrink: () => void): void {
  if (places <= SMALL || after * 4 > places || Math.clz32(before) === Math.clz32(after)) return;
  try {
    shrink();
  } catch (error) {
    if (!(error instanceof OutOfMemoryError)) throw error;
  }
}
