/** A seeded generator of 16-bit numbers, for jitter that is the same on every run. */
export function dice(seed: number): () => number {
  let state = seed | 0;
  return () => (state = (Math.imul(state, 1664525) + 1013904223) | 0) >>> 16;
}
