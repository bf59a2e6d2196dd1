import { readLog } from "./input.js";
import type { LogInput, ReadOptions } from "./input.js";
import { StatsCollector } from "./stats/collector.js";
import type { LogStats } from "./stats/types.js";

export interface StatsOptions extends ReadOptions {
  /** How many types to list. The default is 10. */
  top?: number;
}

/** Sums up a log, ours or Mono's, in one pass and constant memory. */
export async function logStats(input: LogInput, options: StatsOptions = {}): Promise<LogStats> {
  const collector = new StatsCollector();
  return collector.result(await readLog(input, collector, options), options.top);
}
