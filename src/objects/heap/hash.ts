import type { Primitive } from "./words.js";

const double = new Float64Array(1);
const halves = new Int32Array(double.buffer);

// Odd multipliers with well-spread bits.
const STEP = 0x01000193;
const SPREAD = 0x85ebca6b;

/** Lets every bit of `hash` affect both the low bits (the bucket) and the high ones (the stripe). */
export function mix(hash: number): number {
  const spread = Math.imul(hash ^ (hash >>> 16), SPREAD);
  return spread ^ (spread >>> 13);
}

export function hashText(text: string, seed: number): number {
  let hash = seed;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i) ^ (hash >>> 15), STEP);
  return mix(hash);
}

/** Keys that a Map takes for the same have the same hash: 0 and -0, and every NaN. */
export function hashPrimitive(value: Primitive, seed: number): number {
  if (typeof value === "string") return hashText(value, seed);
  if (typeof value !== "number" || Number.isNaN(value)) return hashText(String(value), seed);
  double[0] = value + 0;
  return mix(mix(halves[0] ^ seed) ^ halves[1]);
}
