import type { RawMemory } from "../../client/client.js";
import type {
  ArrayTypeDefinition,
  HeapType,
  StringTypeDefinition,
  TypeDefinition,
} from "../../client/types.js";
import type { Probes } from "../../probes/probes.js";
import type { RangeKind } from "../../protocol/events.js";
import type { CollectRequest, CollectResult, IdleOptions } from "./collect.js";
import type { HeapStats, HeapVisitor, Segment } from "./inspection.js";
import type { FrozenSegment, Mutator, RootRange } from "./mutator.js";

/** Lets another thread attach. It survives `postMessage` and `workerData`; its contents are private. */
export interface HeapToken {
  readonly sgenHeap: unknown;
}

/** One thread's attachment to a heap. Every call works inside or outside `run`. */
export interface Heap {
  readonly mutator: Mutator;
  readonly probes: Probes;
  /** After writing a reference through it, call `writeBarrier`. With concurrent compaction, pin the object first. */
  readonly memory: RawMemory;
  /** The same on every thread that shares the heap, and different for every other heap. */
  readonly id: string;
  /** This thread's number in events and errors. */
  readonly threadId: number;
  readonly closed: boolean;
  /** The options that decide what a client may assume. */
  readonly traits: {
    readonly checked: boolean;
    readonly moving: boolean;
    readonly concurrentCompaction: boolean;
  };

  defineType(definition: TypeDefinition): HeapType;
  defineArrayType(definition: ArrayTypeDefinition): HeapType;
  defineStringType(definition: StringTypeDefinition): HeapType;
  /** A type that any thread defined, by `Namespace.Name` if it has a namespace. */
  findType(name: string): HeapType | undefined;

  /** With `address`, the range lies in the `reserve`d prefix; without, the heap provides zeroed memory. */
  addRootRange(range: { kind: RangeKind; slots: number; address?: number }): RootRange;
  removeRootRange(range: RootRange): void;
  /** Collects, then frees the segment. Throws `FROZEN` if anything outside it still refers to it. */
  unregisterFrozen(segment: FrozenSegment): void;

  collect(request?: CollectRequest): CollectResult;
  /** No collection starts unasked, on any thread, until `fn` returns or the heap reaches its limit. */
  suspendCollection<T>(fn: () => T): T;
  /** Collects while the event loop is quiet. Never keeps the process alive. Returns the function that stops it. */
  collectWhenIdle(options?: IdleOptions): () => void;
  /** Reports memory that objects hold outside the heap, or with a negative number its release. May collect. */
  adjustExternalMemory(bytes: number): void;

  /** Whether some thread has the world stopped, or is stopping it. */
  isCollecting(): boolean;
  /** Whether a concurrent major has begun, and the thread that finishes it is not yet done. */
  isCycleRunning(): boolean;
  /** These wait for the pause in progress, or see the running cycle to its end. False on a timeout. */
  waitFor(what: Awaitable, timeoutMs?: number): boolean;
  waitForAsync(what: Awaitable, timeoutMs?: number): Promise<boolean>;

  /** Runs those that are pending, on this thread. Returns how many ran. */
  runFinalizers(): number;

  /** Checks every heap invariant; throws on the first that is broken. */
  verify(): void;
  stats(): HeapStats;
  segments(): Segment[];
  walk(visitor: HeapVisitor): void;

  share(): HeapToken;
  /** Detaches this thread and flushes its log. Handles belong to the heap and stay. */
  close(): void;
}

/** `"finalizers"` runs the pending ones, and waits for those that other threads are running. */
export type Awaitable = "collection" | "cycle" | "finalizers";
