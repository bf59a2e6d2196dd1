// Tells a live set that keeps growing from one that has warmed up, or that only goes up and down.

import { MIB } from "../../abi/geometry.js";

/** The majors are cut into at most this many runs, and each run stands for its smallest live set. */
const RUNS = 8;
/** The last runs, this many at least, must each be above the one before. */
const RISING_RUNS = 4;
/** None of those steps may be less than this share of their mean. */
const STEADY_SHARE = 0.25;
const MIN_GROWTH_BYTES = MIB;
const MIN_GROWTH_SHARE = 0.05;

/** Returns the index at which the sizes began to rise, or undefined if they are not still rising at the end. */
export function startOfRise(sizes: readonly number[]): number | undefined {
  const runs = Math.min(RUNS, sizes.length);
  if (runs < RISING_RUNS) return undefined;
  // Garbage that a concurrent major could not free only ever adds to a size, so minima are the steadiest measure.
  const lows = Array.from({ length: runs }, (_, run) => {
    const [start, end] = [run, run + 1].map((bound) => Math.floor((bound * sizes.length) / runs));
    let low = start;
    for (let i = start; i < end; i++) if (sizes[i] < sizes[low]) low = i;
    return low;
  });
  const floors = lows.map((index) => sizes[index]);

  const last = runs - 1;
  const meanStep = (floors[last] - floors[runs - RISING_RUNS]) / (RISING_RUNS - 1);
  const leastStep = (run: number): number =>
    run > runs - RISING_RUNS ? STEADY_SHARE * Math.max(meanStep, 0) : 0;
  let first = last;
  while (first > 0 && floors[first] - floors[first - 1] > leastStep(first)) first--;
  // A warm-up before the last runs must not make their small steps count as growth.
  const growth =
    (floors[last] - floors[runs - RISING_RUNS]) * Math.max((last - first) / (RISING_RUNS - 1), 1);
  const isLarge = growth >= Math.max(MIN_GROWTH_BYTES, MIN_GROWTH_SHARE * floors[runs - RISING_RUNS]);
  return runs - first >= RISING_RUNS && isLarge ? lows[first] : undefined;
}
