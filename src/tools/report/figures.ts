// The headline figures, and the pause histogram.

import type { Flow, LogStats } from "../stats/types.js";
import { formatBytes, formatCount, formatPercent } from "../common/text.js";
import type { Figure, Histogram, Pauses } from "./model.js";
import { shortTime } from "./short-time.js";

/** The limits are 1, 2 and 5 times each power of ten, starting at a microsecond. */
function bucketLimitMs(bucket: number): number {
  return ([1, 2, 5][bucket % 3] * 10 ** Math.floor(bucket / 3)) / 1000;
}

export function histogramOf({ ms, generation }: Pauses): Histogram {
  const limitMs: number[] = [];
  const counts: [number[], number[]] = [[], []];
  ms.forEach((length, i) => {
    while (length >= (limitMs.at(-1) ?? 0)) {
      limitMs.push(bucketLimitMs(limitMs.length));
      for (const column of counts) column.push(0);
    }
    counts[generation[i]][limitMs.findIndex((limit) => length < limit)]++;
  });
  const [minor, major] = counts;
  const first = limitMs.findIndex((_, bucket) => minor[bucket] + major[bucket] > 0);
  return { limitMs: limitMs.slice(first), minor: minor.slice(first), major: major.slice(first) };
}

export function figuresOf(stats: LogStats): Figure[] {
  const { collections, pauses, peakCommittedBytes, allocation, promotion } = stats;
  const { minor, major } = collections;
  const figure = (label: string, value: string, detail: string): Figure => ({ label, value, detail });
  const flow = (label: string, { bytes, bytesPerSecond }: Flow): Figure =>
    figure(label, formatBytes(bytes), `${formatBytes(bytesPerSecond)}/s`);
  return [
    figure(
      "Collections",
      formatCount(minor + major),
      `${formatCount(minor)} minor, ${formatCount(major)} major`,
    ),
    figure(
      "Paused",
      formatPercent(stats.pausedShare),
      `${shortTime(pauses.totalMs)} of ${shortTime(stats.durationMs)}`,
    ),
    pauses.count > 0 &&
      figure("Median pause", shortTime(pauses.p50Ms), `of ${formatCount(pauses.count)} in all`),
    pauses.count > 0 &&
      figure("Longest pause", shortTime(pauses.maxMs), `99% within ${shortTime(pauses.p99Ms)}`),
    peakCommittedBytes !== null && figure("Peak heap", formatBytes(peakCommittedBytes), "committed"),
    allocation !== null && flow("Allocated", allocation),
    promotion !== null && flow("Promoted", promotion),
  ].filter((made) => made !== false);
}
