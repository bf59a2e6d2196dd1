import { createHistogram } from "node:perf_hooks";
import { NS_PER_MS } from "../../protocol/time.js";
import type { Durations } from "./types.js";

/** Summarises any number of durations in constant memory. */
export class DurationTally {
  private readonly histogram = createHistogram({ figures: 4 });
  private count = 0;
  private total = 0;
  private max = 0;

  add(ns: number): void {
    this.histogram.record(Math.min(Math.max(ns, 1), Number.MAX_SAFE_INTEGER));
    this.count++;
    this.total += ns;
    this.max = Math.max(this.max, ns);
  }

  result(): Durations {
    const { count, total, max } = this;
    return {
      count,
      totalMs: total / NS_PER_MS,
      meanMs: count === 0 ? 0 : total / count / NS_PER_MS,
      p50Ms: this.percentileMs(50),
      p90Ms: this.percentileMs(90),
      p99Ms: this.percentileMs(99),
      maxMs: max / NS_PER_MS,
    };
  }

  private percentileMs(percent: number): number {
    if (this.count === 0) return 0;
    // The histogram rounds a fractional rank, so it is asked for the percentile that gives exactly the wanted rank.
    const rank = Math.ceil((percent * this.count) / 100);
    return Math.min(this.histogram.percentile((100 * rank) / this.count), this.max) / NS_PER_MS;
  }
}
