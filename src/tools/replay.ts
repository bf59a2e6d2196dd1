// Replays a log from any source.

import { SgenError } from "../platform/errors.js";
import { Replay } from "../protocol/replay/replay.js";
import type { ReplayOptions, ReplayResult } from "../protocol/replay/types.js";
import { readLog, type LogInput, type LogSummary, type ReadOptions } from "./input.js";

export type ReplaySummary = ReplayResult & Pick<LogSummary, "truncated" | "damaged" | "files">;

/** Rebuilds the heap from a full log, and audits it. A log that cannot be replayed is a `BAD_LOG` error. */
export async function replayLog(
  input: LogInput,
  options: ReplayOptions & ReadOptions = {},
): Promise<ReplaySummary> {
  const replay = new Replay(options);
  const { truncated, damaged, files, warnings } = await readLog(
    input,
    {
      start(log) {
        if (log.format === "mono") {
          const message =
            "A stock Mono log has no per-object events, so it cannot be replayed; stats and grep read it";
          throw new SgenError("BAD_LOG", message);
        }
        replay.header(log.header, log.types);
      },
      event: (event) => replay.event(event),
      gap: (reason) => replay.gap(reason),
      get done() {
        return replay.done;
      },
    },
    options,
  );
  const result = replay.finish();
  return { ...result, truncated, damaged, files, warnings: [...warnings, ...result.warnings] };
}
