// A workload is one algorithm written four times: `plain` and `managed` here, and in bench/ports in C# and C.
// All four take the same sizes, draw the same random numbers and compute the same check.

import type { Heap } from "sgen-gc";

export interface Outcome {
  readonly check: number;
  readonly metrics?: Readonly<Record<string, number>>;
}

export interface Workload {
  /** On plain JS objects. */
  plain(...sizes: number[]): Outcome;
  /** On sgen-gc, inside `run`. */
  managed(heap: Heap, ...sizes: number[]): Outcome;
}

/** Marsaglia's xorshift32, from a fixed seed. */
export class Random {
  private state = 0x2545f491;

  below(limit: number): number {
    let x = this.state;
    x ^= x << 13;
    x ^= x >>> 17;
    x ^= x << 5;
    this.state = x;
    return (x >>> 1) % limit;
  }
}

/** Folds a value into a 32-bit checksum. */
export function mix(check: number, value: number): number {
  return (Math.imul(check, 31) + value) | 0;
}

/** The longest that a program has gone between two calls of `tick`. */
export class GapMeter {
  longestMs = 0;
  private last = performance.now();

  tick(): void {
    const now = performance.now();
    this.longestMs = Math.max(this.longestMs, now - this.last);
    this.last = now;
  }
}

/** Runs `step` for each of `count` indices. Returns the most milliseconds between the ends of two steps. */
export function longestGap(count: number, step: (index: number) => void): number {
  const gaps = new GapMeter();
  for (let index = 0; index < count; index++) {
    step(index);
    gaps.tick();
  }
  return gaps.longestMs;
}
