// What an aggregation keeps for each key.

import { drawHistogram, type Scale } from "./histogram.js";

export interface Accumulator {
  add(value: bigint, weight: bigint): void;
  /** What it is sorted by. */
  rank(): bigint;
  /** A number, or a drawn histogram, divided by `normal`. */
  result(normal: bigint): bigint | string;
}

class Fold implements Accumulator {
  private value: bigint | undefined;

  constructor(private readonly combine: (before: bigint | undefined, value: bigint) => bigint) {}

  add(value: bigint): void {
    this.value = this.combine(this.value, value);
  }

  rank(): bigint {
    return this.value ?? 0n;
  }

  result(normal: bigint): bigint {
    return this.rank() / normal;
  }
}

class Moments implements Accumulator {
  private count = 0n;
  private sum = 0n;
  private squares = 0n;

  constructor(private readonly wanted: "avg" | "stddev") {}

  add(value: bigint): void {
    this.count++;
    this.sum += value;
    if (this.wanted === "stddev") this.squares += value * value;
  }

  rank(): bigint {
    return this.result(1n);
  }

  result(normal: bigint): bigint {
    if (this.count === 0n) return 0n;
    const mean = this.sum / normal / this.count;
    return this.wanted === "avg" ? mean : squareRoot(this.squares / normal ** 2n / this.count - mean * mean);
  }
}

/** Newton's method, rounding down. */
function squareRoot(square: bigint): bigint {
  let root = square;
  while (root * root > square) root = (root + square / root) / 2n;
  return root;
}

export class Histogram implements Accumulator {
  private readonly counts = new Map<number, bigint>();

  constructor(private readonly scale: Scale) {}

  add(value: bigint, weight: bigint): void {
    const bucket = this.scale.bucketOf(value);
    this.counts.set(bucket, (this.counts.get(bucket) ?? 0n) + weight);
  }

  rank(): bigint {
    return [...this.counts].reduce((sum, [bucket, count]) => sum + this.scale.valueOf(bucket) * count, 0n);
  }

  result(normal: bigint): string {
    return drawHistogram(this.scale, this.counts, normal);
  }
}

export const SCALARS = new Map<string, () => Accumulator>([
  ["count", () => new Fold((count = 0n) => count + 1n)],
  ["sum", () => new Fold((sum, value) => (sum ?? 0n) + value)],
  ["min", () => new Fold((least, value) => (least === undefined || value < least ? value : least))],
  ["max", () => new Fold((most, value) => (most === undefined || value > most ? value : most))],
  ["avg", () => new Moments("avg")],
  ["stddev", () => new Moments("stddev")],
]);
