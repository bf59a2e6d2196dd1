// What replaying a log yields.

import type { HandleKind } from "../events.js";
import type { TypeTable } from "../read/types.js";

/** After the event with this number, or after this many collections of either generation have ended. */
export type ReplayStop = { event: number } | { collection: number };

export type ViolationKind =
  | "reachable-freed"
  | "pinned-moved"
  | "overlap"
  | "stale-slot"
  | "unremembered"
  | "finalized-early"
  | "finalized-twice"
  /** An event that makes no sense, such as the move of an object that does not exist. */
  | "inconsistent";

export interface Violation {
  readonly kind: ViolationKind;
  /** The number of the event that showed it. */
  readonly event: number;
  readonly address: number;
  readonly message: string;
}

export interface ReplayedObject {
  readonly address: number;
  /** The size includes the header. */
  readonly size: number;
  readonly type: number;
}

export interface ReplayedReference {
  readonly target: number;
  /** The slot's payload offset, or -1 if it was reported by value. */
  readonly offset: number;
  /** An ephemeron's key is weak. Its value is kept only while `key` is. */
  readonly kind: "strong" | "ephemeron-key" | "ephemeron-value";
  readonly key?: number;
}

export interface ReplayedRoot {
  readonly kind: "stack" | "conservative" | "range" | "handle" | "finalizer-queue" | "cemented" | "frozen";
  /** An interior pointer is resolved to its object. */
  readonly target: number;
  /** False for a weak handle, and for a toggle handle that is weak at present. */
  readonly strong: boolean;
  /** This is 0 for a root that no thread owns. */
  readonly thread: number;
  /** The place on a stack, the address of a range's slot, or a handle's number. */
  readonly index: number;
  readonly handleKind?: HandleKind;
}

/** How a root keeps an object alive: `steps[0]` is the root's target, and the last step is the object. */
export interface RootPath {
  readonly root: ReplayedRoot;
  /** `via` is the reference in the step before that leads here. */
  readonly steps: readonly { readonly object: ReplayedObject; readonly via?: ReplayedReference }[];
}

/** The heap as the log describes it. Every `target` is an object's address, with forwarders followed. */
export interface ReplayedHeap {
  readonly types: TypeTable;
  /** Every object not yet freed, by ascending address. */
  objects(): Iterable<ReplayedObject>;
  /** The objects that the program's strong roots reach. */
  liveObjects(): Iterable<ReplayedObject>;
  /** The object that this address points at or into. */
  objectAt(address: number): ReplayedObject | undefined;
  /** Nulls and immediates are left out. */
  references(address: number): ReplayedReference[];
  roots(): ReplayedRoot[];
  /** A shortest path from a strong root, or undefined if the object is garbage. */
  pathTo(address: number): RootPath | undefined;
}

export interface Verdict {
  /** The first thousand violations. */
  readonly violations: readonly Violation[];
  readonly violationCount: number;
  /** Objects that the program's strong roots reach at the end, and their bytes. */
  readonly liveObjects: number;
  readonly liveBytes: number;
  readonly events: number;
  readonly collections: { readonly minor: number; readonly major: number };
  /** Whether it stopped because of `until`. */
  readonly stopped: boolean;
  /** Whether it stopped because events are missing, through damage or loss. */
  readonly blocked: boolean;
  readonly warnings: readonly string[];
  readonly heap: ReplayedHeap;
}
