import type { Damage } from "../../protocol/read/types.js";
import type { LateThread } from "../../threads/lateness.js";

export type { LateThread };

/** Percentiles are by nearest rank, to four significant figures. The rest is exact. */
export interface Durations {
  readonly count: number;
  readonly totalMs: number;
  readonly meanMs: number;
  readonly p50Ms: number;
  readonly p90Ms: number;
  readonly p99Ms: number;
  readonly maxMs: number;
}

export interface ByGeneration<T> {
  readonly minor: T;
  readonly major: T;
}

export interface Flow {
  readonly bytes: number;
  readonly bytesPerSecond: number;
}

export interface TypeStats {
  readonly name: string;
  readonly objects: number;
  readonly bytes: number;
  readonly promotedBytes: number;
  /** An object counts once for each collection that pinned it. */
  readonly pins: number;
}

export interface LogStats {
  readonly format: "sgen-gc" | "mono";
  readonly files: readonly string[];
  /** These are for our logs only. */
  readonly level?: "light" | "full";
  readonly params?: string;
  /** These are for Mono's logs only. */
  readonly protocolVersion?: number;
  readonly pointerSize?: number;
  readonly workerEntries?: number;

  readonly totalEntries: number;
  readonly entryCounts: Readonly<Record<string, number>>;
  readonly durationMs: number;
  /** This counts the collections that began, and `collectionsEnded` those that ended. */
  readonly collections: ByGeneration<number>;
  readonly collectionsEnded: ByGeneration<number>;
  /** Collections by their trigger. */
  readonly triggers: ByGeneration<Readonly<Record<string, number>>>;
  /** Requests by their trigger, then by their outcome. */
  readonly outcomes: Readonly<Record<string, Readonly<Record<string, number>>>>;

  readonly pauses: Durations;
  readonly pausesByGeneration: ByGeneration<Durations>;
  readonly timeToSafepoint: Durations;
  /**
   * The thread with the longest total delay comes first, and each has the stack that ended most of its delay. The list
   * is empty if the log does not name late threads.
   */
  readonly lateThreads: readonly LateThread[];
  /** This runs from 0 to 1, as `utilisation` does. */
  readonly pausedShare: number;
  /** The least share that the program had of any stretch of time, for each length that fits in the log. */
  readonly mmu: readonly { readonly windowMs: number; readonly utilisation: number }[];

  /** These are null if the log does not say. */
  readonly allocation: Flow | null;
  readonly promotion: Flow | null;
  readonly peakCommittedBytes: number | null;
  /** The counts are summed over all collections. `maxObjects` is the most in one. */
  readonly pins: {
    readonly objects: number;
    readonly bytes: number;
    readonly maxObjects: number;
    readonly cemented: number;
  };
  /** The types are ranked by bytes allocated. Only a full log has them. */
  readonly topTypes: readonly TypeStats[];

  readonly truncated: boolean;
  readonly damaged: readonly Damage[];
  readonly warnings: readonly string[];
}
