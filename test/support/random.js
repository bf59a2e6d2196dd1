/** Returns a function that draws a whole number below its argument. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  return (limit) =>
    Math.floor((((state = (Math.imul(state, 1664525) + 1013904223) | 0) >>> 0) / 2 ** 32) * limit);
}
