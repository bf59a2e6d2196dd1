import type { Measurement } from "./run.js";

/** Figures below `floor` count as equal, since the difference is noise or of no use. */
const MEASURES = {
  time: { key: "timeMs", floor: 1 },
  pause: { key: "maxPauseMs", floor: 0.1 },
  memory: { key: "peakCommittedBytes", floor: 1 },
} as const;

type Measure = "time" | "pause" | "memory";
export type TuneGoal = Measure | "balance";
export const TUNE_GOALS: readonly TuneGoal[] = ["balance", "time", "pause", "memory"];

export interface TuneCandidate extends Measurement {
  /** The options that override the recorded ones. It is empty for the candidate that runs as recorded. */
  readonly params: string;
  /** The best candidate has rank 1. */
  readonly ranks: Readonly<Record<Measure, number>>;
}

type Unranked = Omit<TuneCandidate, "ranks">;

/** The first run's counts, and the median of each other figure. */
export function medianOf(runs: readonly Measurement[]): Measurement {
  const median = (key: "timeMs" | "maxPauseMs" | "totalPauseMs" | "peakCommittedBytes"): number =>
    runs.map((run) => run[key]).sort((a, b) => a - b)[(runs.length - 1) >> 1];
  return {
    ...runs[0],
    timeMs: median("timeMs"),
    maxPauseMs: median("maxPauseMs"),
    totalPauseMs: median("totalPauseMs"),
    peakCommittedBytes: median("peakCommittedBytes"),
  };
}

/** Sorts the best first. The balance is the product of the three figures, so halving one offsets doubling another. */
export function rank(candidates: readonly Unranked[], goal: TuneGoal): TuneCandidate[] {
  const rankBy = (measure: Measure, one: Unranked): number =>
    1 + candidates.filter((other) => cost(other, measure) < cost(one, measure)).length;
  return candidates
    .map((one) => ({
      ...one,
      ranks: { time: rankBy("time", one), pause: rankBy("pause", one), memory: rankBy("memory", one) },
    }))
    .sort((a, b) => cost(a, goal) - cost(b, goal) || cost(a, "balance") - cost(b, "balance"));
}

function cost(candidate: Unranked, goal: TuneGoal): number {
  if (goal === "balance")
    return cost(candidate, "time") * cost(candidate, "pause") * cost(candidate, "memory");
  return Math.max(candidate[MEASURES[goal].key], MEASURES[goal].floor);
}
