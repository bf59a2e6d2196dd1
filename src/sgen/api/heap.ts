import type { RawMemory } from "../../client/client.js";
import type { FieldedType, Fields, NoFields } from "../../client/fields.js";
import type {
  ArrayTypeDefinition,
  ElementsDefinition,
  FieldsDefinition,
  HeapType,
  StringFieldsDefinition,
  StringTypeDefinition,
  TypeDefinition,
} from "../../client/types.js";
import type { Probes } from "../../probes/probes.js";
import type { RangeKind } from "../../protocol/events.js";
import type { LogSink } from "../../protocol/log-writer.js";
import type { CollectRequest, CollectResult, IdleOptions } from "./collect.js";
import type { HeapStats, HeapVisitor, Namer, Segment } from "./inspection.js";
import type { FrozenSegment, Mutator, RootRange } from "./mutator.js";
import type { LogOptions } from "./options.js";

/** Lets another thread attach. It survives `postMessage` and `workerData`; its contents are private. */
export interface HeapToken {
  readonly sgenHeap: unknown;
}

/** Where types are defined, by named fields or by offsets: a heap, or one of its domains. */
export interface TypeDefiner {
  defineType<Name extends string, const Own extends Fields>(
    definition: FieldsDefinition<Name, Own>,
  ): FieldedType<Name, Own>;
  defineType(definition: TypeDefinition): HeapType;
  defineArrayType<Name extends string, const Elements extends Fields, const Own extends Fields = NoFields>(
    definition: ElementsDefinition<Name, Own, Elements>,
  ): FieldedType<Name, Own, Elements>;
  defineArrayType(definition: ArrayTypeDefinition): HeapType;
  defineStringType<Name extends string, const Own extends Fields>(
    definition: StringFieldsDefinition<Name, Own>,
  ): FieldedType<Name, Own>;
  defineStringType(definition: StringTypeDefinition): HeapType;
}

/** A group of types that can be unloaded together. The same name gives the same domain on every thread. */
export interface Domain extends TypeDefiner {
  readonly name: string;
  /**
   * Finalizes and frees its objects, and frees its types' names and ids. If one of its objects is still reachable,
   * this throws `DOMAIN_IN_USE` with the path, and changes nothing.
   */
  unload(): void;
}

/** One thread's attachment to a heap. Every call works inside or outside `run`. */
export interface Heap extends TypeDefiner {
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
    /** It relies on the write barrier. */
    readonly generational: boolean;
    /** Compiled code may store references and push roots by itself, since the heap neither checks nor logs those. */
    readonly inlineAccess: boolean;
    readonly concurrentCompaction: boolean;
  };

  /** A type that any thread defined, by `Namespace.Name` if it has a namespace. */
  findType(name: string): HeapType | undefined;
  createDomain(name: string): Domain;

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
  /** Lets a client name its objects and references in the snapshots that this thread takes. */
  addNamer(namer: Namer): void;
  readonly namers: readonly Namer[];
  /** Starts a log now. A full one begins with all that is in the heap. Returns the function that ends it. */
  startLog(options: string | LogOptions): () => void;
  /** Writes the last few thousand collections as a light log, to a path or a sink. */
  writeRecent(target: string | LogSink): void;

  share(): HeapToken;
  /** Detaches this thread and flushes its log. Handles belong to the heap and stay. */
  close(): void;
}

/** `"finalizers"` runs the pending ones, and waits for those that other threads are running. */
export type Awaitable = "collection" | "cycle" | "finalizers";
