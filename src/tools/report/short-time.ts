/** Formats a time with at most this many significant digits, in the unit that suits it. */
export function shortTime(ms: number, digits = 3): string {
  const [scale, unit] = ms >= 1000 ? [1000, "s"] : ms >= 1 || ms === 0 ? [1, "ms"] : [0.001, "µs"];
  return `${Number((ms / scale).toPrecision(digits))} ${unit}`;
}
