import { COMPACTION_PHASES, OUTCOMES, TRIGGERS } from "../protocol/events.js";

let next = 0;
/** Reserves one counter, or a row of them. */
const take = (count = 1): number => (next += count) - count;

/** Indices of the heap's shared F64 counters. They are written in pauses, or under the tables lock as noted. */
export const Count = {
  /** Rows by generation. */
  collections: take(2),
  pendingStart: take(2),
  pendingTrigger: take(2),
  lastStart: take(2),
  lastDuration: take(2),
  lastTrigger: take(2),
  allocatedAtLast: take(2),
  /** On the clock of the thread that collected. */
  clockAtLast: take(2),

  triggers: take(TRIGGERS.length),
  /** Under the tables lock. */
  outcomes: take(OUTCOMES.length),
  induced: take(),
  pauses: take(),
  pauseTotal: take(),
  pauseMax: take(),
  lastPauseEnd: take(),
  timeInGc: take(),
  /** Pauses that traced, so that a thread can tell whether anything has moved. */
  traces: take(),

  promoted: take(),
  lastPromoted: take(),
  youngAllocatedAtLast: take(),
  pinnedObjects: take(),
  finalizationSurvivors: take(),
  finalizationSurvivorBytes: take(),

  /** Under the tables lock. */
  external: take(),
  /** What survived the last major besides blocks, and how much the heap grew while that was marked. */
  otherSurvivors: take(),
  largeSurvivors: take(),
  growthWhileMarking: take(),
  oldBytesAtCycleStart: take(),

  concurrentCycles: take(),
  precleanRounds: take(),
  workerObjects: take(),
  compactions: take(),
  objectsCopied: take(),
  objectsAborted: take(),
  peakOverhead: take(),
  phaseStart: take(),
  phaseMs: take(COMPACTION_PHASES.length),
} as const;

/** Indices of the heap's shared I32 flags and tallies. */
export const Flag = {
  /** Written in pauses: the barrier also remembers stores of old objects. */
  WATCH_OLD_STORES: 0,
  /** Written in pauses: a major is marking, so new old objects are black. */
  MARKING: 1,
  /** Written in pauses: a checked heap leaves what it frees unused until the next major. */
  QUARANTINE: 2,
  // The rest are atomic.
  /** `share` has been called. */
  SHARED: 3,
  /** Scopes of `suspendCollection` that are open. */
  SUSPENDED: 4,
  /** A thread died while running, perhaps between a store and its barrier. */
  NEEDS_REPAIR: 5,
  /** A request with `when: "never"` said that there may be more garbage. */
  GARBAGE_HINT: 6,
  /** A copy found no room in the major heap. */
  PROMOTION_FAILED: 7,
  STEALS: 8,
  GRAY_OVERFLOWS: 9,
  MUTATOR_SLICES: 10,
  /** In the running cycle. */
  WORKER_OBJECTS: 11,
  /** Counted as each ends, so that an exhaustive collection notices one that began before it. */
  FINALIZERS_RUN: 12,
} as const;
