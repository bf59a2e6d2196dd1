// Replays a log from any source.

import { badLog } from "../protocol/read/header.js";
import { Replay } from "../protocol/replay/replay.js";
import type { ReplayOptions, ReplayResult } from "../protocol/replay/types.js";
import {
  readLog,
  type LogInfo,
  type LogInput,
  type LogListener,
  type LogSummary,
  type ReadOptions,
} from "./input.js";

export type ReplaySummary = ReplayResult & Pick<LogSummary, "truncated" | "damaged" | "files">;

class ReplayListener extends Replay implements LogListener {
  start(log: LogInfo): void {
    if (log.format === "mono") {
      throw badLog(
        "A stock Mono log has no per-object events, so it cannot be replayed; stats and grep read it",
      );
    }
    this.header(log.header, log.types);
  }
}

/** Rebuilds the heap from a full log, and audits it. A log that cannot be replayed is a `BAD_LOG` error. */
export async function replayLog(
  input: LogInput,
  options: ReplayOptions & ReadOptions = {},
): Promise<ReplaySummary> {
  const replay = new ReplayListener(options);
  const { truncated, damaged, files, warnings } = await readLog(input, replay, options);
  const result = replay.finish();
  return { ...result, truncated, damaged, files, warnings: [...warnings, ...result.warnings] };
}
