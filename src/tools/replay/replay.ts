// Replays a log from any source.

import { checkOptions } from "../../platform/options.js";
import { badLog } from "../../protocol/errors.js";
import { Replay } from "../../protocol/replay/replay.js";
import type { ReplayStop, Verdict } from "../../protocol/replay/types.js";
import { checkArgument } from "../common/arguments.js";
import {
  feedLog,
  type LogCondition,
  type LogInfo,
  type LogInput,
  type LogListener,
  type ReadOptions,
} from "../input/input.js";
import { nanosecondsOf } from "../input/window.js";

export interface ReplayOptions extends ReadOptions {
  /** A stop that falls inside a collection's pause is put off until the heap is whole again. */
  until?: ReplayStop;
  /** Stops at this time instead: milliseconds since the heap was made, or a date. */
  to?: number | Date;
}

export interface ReplayResult extends Verdict, LogCondition {
  /** The names of the files, in the order in which they were read. */
  readonly files: readonly string[];
}

class ReplayListener extends Replay implements LogListener {
  constructor(
    until: ReplayStop | undefined,
    private readonly to: number | Date | undefined,
  ) {
    super(until);
  }

  start(log: LogInfo): void {
    if (log.format === "mono") {
      throw badLog(
        "A stock Mono log has no per-object events, so it cannot be replayed; stats and grep read it",
      );
    }
    this.header(log.header, log.types);
    if (this.to !== undefined) this.stopAt(nanosecondsOf(this.to, "to", log));
  }
}

/** Rebuilds the heap from a full log, and audits it. A log that cannot be replayed is a `BAD_LOG` error. */
export async function replayLog(input: LogInput, options: ReplayOptions = {}): Promise<ReplayResult> {
  checkOptions("replayLog", options, ["until", "to", "onProgress"]);
  const { until, to, onProgress } = options;
  checkArgument(
    until === undefined || (typeof until === "object" && until !== null),
    "until is { event } or { collection }",
    until,
  );
  const replay = new ReplayListener(until, to);
  const { truncated, damaged, files, warnings } = await feedLog(input, replay, { onProgress });
  const result = replay.finish();
  return { ...result, truncated, damaged, files, warnings: [...warnings, ...result.warnings] };
}
