/** Both give milliseconds. */
export interface Clocks {
  /** Since the heap was made, on a clock that all threads share. */
  shared(): number;
  /** The one that the client gave for the heuristics of `collect`. */
  client(): number;
}

/** `startTime` is in milliseconds since 1970. */
export function clocksSince(startTime: number, client: (() => number) | undefined): Clocks {
  const offset = performance.timeOrigin - startTime;
  const shared = (): number => Math.max(0, performance.now() + offset);
  return { shared, client: client ?? shared };
}
