// What a profiler is: one object with many callbacks, and a mask that says which are called.

import type { ProbeEvent, ProbeName } from "./firings.js";

export const ProfilerMask = Object.freeze({
  collections: 1,
  suspensions: 2,
  allocations: 4,
  allocationTicks: 8,
  moves: 16,
  pins: 32,
  frees: 64,
  finalization: 128,
  weakHandles: 256,
  threads: 512,
  all: 1023,
});

/** Each callback's bit in the mask, then the probes that it hears. */
export const CALLBACKS = {
  collectionStarted: ["collections", "gc-begin"],
  heapMeasured: ["collections", "gc-heap-stats"],
  collectionFinished: ["collections", "gc-end"],
  suspendStarted: ["suspensions", "gc-world-stop-begin"],
  suspendFinished: ["suspensions", "gc-world-stop-end"],
  resumeStarted: ["suspensions", "gc-world-restart-begin"],
  resumeFinished: ["suspensions", "gc-world-restart-end"],
  objectAllocated: [
    "allocations",
    "gc-nursery-obj-alloc",
    "gc-major-obj-alloc-large",
    "gc-major-obj-alloc-pinned",
    "gc-major-obj-alloc-degraded",
    "gc-major-obj-alloc-mature",
    "gc-frozen-obj-alloc",
  ],
  allocationTick: ["allocationTicks", "gc-allocation-tick"],
  objectPinned: ["pins", "gc-obj-pinned"],
  objectCemented: ["pins", "gc-obj-cemented"],
  rangeFreed: ["frees", "gc-nursery-swept", "gc-major-swept"],
  finalizerQueued: ["finalization", "gc-finalize-enqueue"],
  finalizerInvoked: ["finalization", "gc-finalize-invoke"],
  weakHandleUpdated: ["weakHandles", "gc-weak-update"],
  threadAttached: ["threads", "gc-thread-attach"],
  threadDetached: ["threads", "gc-thread-detach"],
} as const satisfies Record<string, readonly [keyof typeof ProfilerMask, ...ProbeName[]]>;

type EventCallbacks = {
  -readonly [Name in keyof typeof CALLBACKS]?: (
    event: ProbeEvent<Extract<(typeof CALLBACKS)[Name][number], ProbeName>>,
  ) => void;
};

/** The ith object went from `sources[i]` to `destinations[i]`. The arrays are the profiler's to keep. */
export interface MoveBatch {
  readonly sources: Uint32Array;
  readonly destinations: Uint32Array;
  readonly sizes: Uint32Array;
}

export interface Profiler extends EventCallbacks {
  /** Bits of `ProfilerMask`. The default is all. */
  readonly mask?: number;
  /** Called first, before any event. If it throws, the profiler is not attached. */
  initialize?(session: ProfilerSession): void;
  objectsMoved?(batch: MoveBatch): void;
  /** Called last. */
  detached?(): void;
}

export type ProfilerState = "initializing" | "active" | "detaching" | "detached";

export interface ProfilerSession {
  readonly state: ProfilerState;
  /** It can be changed at any time, and starts afresh with each attachment. */
  mask: number;
  /** Once this has resolved, no callback is running or will run. A callback may call it. */
  detach(): Promise<void>;
}
