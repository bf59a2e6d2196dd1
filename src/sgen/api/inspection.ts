import type { HeapType, Ref } from "../../client/types.js";
import type { CompactionPhase, HandleKind, Outcome, Trigger } from "../../protocol/events.js";
import type { LateThread } from "../../threads/lateness.js";
import type { Handle } from "./mutator.js";

export interface SpaceStats {
  /** Bytes that objects take now, dead ones included until they are collected. */
  readonly usedBytes: number;
  /** Bytes that survived the last collection of this space. */
  readonly survivedBytes: number;
}

export interface LastCollection {
  /** Milliseconds since the heap was made. A concurrent major lasts from its first pause to its last. */
  readonly startMs: number;
  readonly durationMs: number;
  readonly trigger: Trigger;
}

export interface HeapStats {
  readonly collections: { readonly minor: number; readonly major: number };
  readonly inducedCollections: number;
  /** Collections by what caused them, and requests by what became of them. */
  readonly triggers: Readonly<Partial<Record<Trigger, number>>>;
  readonly outcomes: Readonly<Record<Outcome, number>>;
  readonly usedBytes: number;
  /** The nursery and every page in use: what `maxHeapSize` limits. */
  readonly committedBytes: number;
  /** The nursery and the pages that the system may be holding for the heap, be they in use or free. */
  readonly residentBytes: number;
  /** The whole linear memory, side tables included. Untouched pages of it cost nothing. */
  readonly reservedBytes: number;
  readonly maxHeapSize: number;
  readonly allocatedBytes: number;
  /** All bytes ever copied from the nursery to the major heap. */
  readonly promotedBytes: number;
  readonly externalBytes: number;
  readonly frozenBytes: number;
  readonly nursery: SpaceStats & { readonly size: number; readonly degraded: boolean };
  readonly major: SpaceStats & { readonly blocks: number; readonly blockBytes: number };
  readonly large: SpaceStats & { readonly objects: number };
  readonly pauses: { readonly count: number; readonly totalMs: number; readonly maxMs: number };
  /** The last pause's share of the time since the one before it ended, from 0 to 1. */
  readonly timeInGc: number;
  readonly lastCollection: { readonly minor?: LastCollection; readonly major?: LastCollection };
  /** In the last collection. */
  readonly pinnedObjects: number;
  readonly cementedObjects: number;
  readonly handles: number;
  /** `survivors` were kept by the last collection only to be finalized. */
  readonly finalization: {
    readonly pending: number;
    readonly survivors: number;
    readonly survivorBytes: number;
  };
  readonly threads: { readonly mutators: number; readonly collectors: number };
  /** The threads that have kept a pause waiting for 10 ms or more, the worst first. */
  readonly lateThreads: readonly LateThread[];
  /** How often the heap has been mended after a thread was cut short. */
  readonly recoveries: number;
  /** How often blocks and large objects have been moved together to make room. */
  readonly pageCompactions: number;
  /** How tracing went: cycles marked concurrently, their precleaning rounds, and the rarer paths taken. */
  readonly marking: {
    readonly concurrentCycles: number;
    readonly precleanRounds: number;
    readonly workerObjects: number;
    readonly mutatorSlices: number;
    readonly steals: number;
    readonly grayOverflows: number;
  };
  /** Concurrent compaction. */
  readonly compaction: {
    readonly cycles: number;
    readonly objectsCopied: number;
    readonly objectsAborted: number;
    readonly phaseMs: Readonly<Record<CompactionPhase, number>>;
    /** The most bytes that stood twice, as original and copy. */
    readonly peakOverheadBytes: number;
    /** The phase under way, if any. */
    readonly phase?: CompactionPhase;
  };
}

export interface Segment {
  readonly kind: "nursery" | "small" | "large" | "frozen";
  readonly address: number;
  readonly size: number;
}

export type RootKind = "stack" | "conservative" | "range" | "cemented" | "frozen";

/** Called in this order, with the world stopped. A visitor may read objects, but not allocate. */
export interface HeapVisitor {
  /** An interior pointer is resolved to its object. `thread` is 0 for a root that no thread owns. */
  root?(ref: Ref, kind: RootKind, thread: number): void;
  finalizerQueue?(ref: Ref, critical: boolean): void;
  handle?(handle: Handle, kind: HandleKind, target: Ref, name: string | undefined): void;
  ephemeron?(table: Ref, key: Ref, value: Ref): void;
  /**
   * Every object not yet collected; `size` counts the header. `references[i]` is in the slot at `offsets[i]`, which
   * is -1 if it was reported by value. Nulls, immediates, weak slots and ephemerons are left out. Both lists are reused.
   */
  object?(
    ref: Ref,
    type: HeapType,
    size: number,
    references: readonly Ref[],
    offsets: readonly number[],
  ): void;
}

/** Names a client's objects and references in a snapshot. Each call runs with the world stopped, and may read objects. */
export interface Namer {
  /** A name for the object, or its text if it is a string. */
  node?(ref: Ref, type: HeapType): string | { text: string } | undefined;
  /** The property name or the index of the reference at this offset. */
  edge?(ref: Ref, type: HeapType, offset: number): string | number | undefined;
}
