import { checkOptions } from "../../platform/options.js";
import { checkArgument } from "../common/arguments.js";
import { feedLog, type LogInput, WINDOW_OPTIONS, type WindowOptions } from "../input/input.js";
import { StatsCollector } from "./collector.js";
import type { LogStats } from "./types.js";

export interface StatsOptions extends WindowOptions {
  /** How many types to list. The default is 10. */
  top?: number;
}

/** Sums up a log, ours or Mono's, in one pass and constant memory. */
export async function logStats(input: LogInput, options: StatsOptions = {}): Promise<LogStats> {
  checkOptions("logStats", options, ["top", ...WINDOW_OPTIONS]);
  const { top = 10 } = options;
  checkArgument(
    top === Infinity || (Number.isInteger(top) && top >= 0),
    "top is a whole number from 0 up",
    top,
  );
  const collector = new StatsCollector();
  return collector.result(await feedLog(input, collector, options), top);
}
