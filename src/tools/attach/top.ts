// A running process's counters, as rates over each interval.

import type { Status } from "../../attach/messages.js";
import { NS_PER_MS } from "../../protocol/time.js";
import type { LateThread } from "../stats/types.js";
import { findHeaps } from "./find.js";
import { Session } from "./session.js";

export interface TopLine {
  readonly time: string;
  readonly heap: string;
  readonly usedBytes: number;
  readonly committedBytes: number;
  readonly threads: number;
  /** This field and those below describe the interval that ends at `time`. */
  readonly intervalMs: number;
  readonly allocatedBytesPerSecond: number;
  readonly promotedBytesPerSecond: number;
  readonly collections: { readonly minor: number; readonly major: number };
  readonly pauses: { readonly count: number; readonly totalMs: number };
  /** The threads that kept a pause waiting. */
  readonly lateThreads: readonly Omit<LateThread, "maxMs">[];
}

/** Calls `onLine` for each heap at each interval. Resolves to the warnings. */
export async function watchCounters(
  pid: number,
  intervalMs: number,
  onLine: (line: TopLine) => void,
  shouldStop: () => boolean,
): Promise<string[]> {
  await findHeaps(pid);
  const previous = new Map<string, Status>();
  // Every thread reports, so that the lines go on whichever of them blocks or ends.
  return Session.run(
    pid,
    "status",
    { intervalMs },
    {
      onData(status, { heap }) {
        const before = previous.get(heap);
        if (before && (status.now - before.now) / NS_PER_MS < 0.9 * intervalMs) return;
        previous.set(heap, status);
        if (before && !shouldStop()) onLine(lineOf(heap, before, status));
      },
      shouldStop,
      skipsLastData: true,
    },
  );
}

function lineOf(
  heap: string,
  { stats: before, now: start }: Status,
  { stats, now, wallTime }: Status,
): TopLine {
  const intervalMs = (now - start) / NS_PER_MS;
  const rate = (key: "allocatedBytes" | "promotedBytes"): number =>
    Math.round((1000 * Math.max(stats[key] - before[key], 0)) / intervalMs);
  const lateThreads = stats.lateThreads.flatMap(({ thread, name, stack, count, totalMs }) => {
    const earlier = before.lateThreads.find((each) => each.thread === thread) ?? { count: 0, totalMs: 0 };
    return count > earlier.count
      ? { thread, name, stack, count: count - earlier.count, totalMs: totalMs - earlier.totalMs }
      : [];
  });
  return {
    time: new Date(wallTime).toJSON(),
    heap,
    usedBytes: stats.usedBytes,
    committedBytes: stats.committedBytes,
    threads: stats.threads.mutators,
    intervalMs,
    allocatedBytesPerSecond: rate("allocatedBytes"),
    promotedBytesPerSecond: rate("promotedBytes"),
    collections: {
      minor: stats.collections.minor - before.collections.minor,
      major: stats.collections.major - before.collections.major,
    },
    pauses: {
      count: stats.pauses.count - before.pauses.count,
      totalMs: stats.pauses.totalMs - before.pauses.totalMs,
    },
    lateThreads,
  };
}
