import type { Branded, HeapType, Ref, RefersTo } from "../../client/types.js";
import type { HandleKind, RangeKind } from "../../protocol/events.js";

/** A place on one thread's precise root stack. */
export type RootSlot<Name extends string = string> = Branded<"RootSlot"> & RefersTo<Name>;
/** A frame on one thread's conservative stack. */
export type Frame = Branded<"Frame">;
/** Valid on every thread. It can exceed 32 bits, so store it as an F64. */
export type Handle<Name extends string = string> = Branded<"Handle"> & RefersTo<Name>;

/** A registered range of roots. Plain data, valid on every thread. */
export interface RootRange {
  readonly address: number;
  readonly slots: number;
  readonly kind: RangeKind;
}

/** A read-only graph that is never traced, moved or swept. Plain data, valid on every thread. */
export interface FrozenSegment {
  readonly id: number;
  /** The copy of the object that was frozen. It stays good until the segment is unregistered. */
  readonly root: Ref;
  readonly address: number;
  readonly size: number;
}

/** Objects side by side: the ith is at `first + i * stride`. */
export interface Batch {
  readonly first: Ref;
  readonly stride: number;
  readonly count: number;
}

/** Entering and leaving the heap. */
export interface Regions {
  /** Enters the heap, and unwinds the root stacks on the way out. Nests. Refuses an async `fn`. */
  run<T>(fn: () => T): T;
  /** Nothing is collected or moved until `fn` returns. A collection asked for inside runs then. Nests. */
  critical<T>(fn: () => T): T;
  /**
   * Lets collections run while `fn` does something slow. `fn` must not touch the heap, except in a `run` of its
   * own. With `scan: false` the thread holds no roots, and its client's root callback is not called.
   */
  blocking<T>(fn: () => T, options?: { scan?: boolean }): T;
  /**
   * The two ends of `run`, for a thread in `blocking` that steps in for one access at a time. Pairs nest, and leave
   * the root stacks alone. Entering is a safepoint. The end of the enclosing `blocking` makes up for a missed `leave`.
   */
  enter(): void;
  leave(): void;
  /** Lets a waiting collection run; for long loops that do not allocate. */
  safepoint(): void;
}

/** Each of these may collect, and so move every object that is not pinned. New objects are zeroed. */
export interface Allocation {
  alloc(type: HeapType): Ref;
  allocArray(type: HeapType, length: number): Ref;
  /** A multi-dimensional array, in row-major order. Its `length` is the product of the dimensions. */
  allocGrid(type: HeapType, dimensions: readonly number[]): Ref;
  allocString(type: HeapType, text: string): Ref;
  /** An object that never moves. If its header and payload add up to a multiple of 16, its header is 16-aligned. */
  allocPinned(type: HeapType, length?: number): Ref;
  /** An object that starts in the old generation. */
  allocMature(type: HeapType, length?: number): Ref;
  /**
   * From one to `maxCount` pinned objects of a small fixed-size type, for a client that hands them out itself.
   * Those that nothing refers to at the next collection are garbage, so the client must then drop the batch.
   */
  allocBatch(type: HeapType, maxCount: number): Batch;
  /** As `allocBatch`, but the objects lie anywhere, and each one's first word is the next one's Ref, or 0. */
  allocList(type: HeapType, maxCount: number): Ref;
  /** A shallow copy with an identity of its own. */
  clone(ref: Ref): Ref;
  /** Copies all that `ref` reaches into a new frozen segment. What is frozen already is shared. */
  freeze(ref: Ref): FrozenSegment;
}

/** Loads and stores. None collects or parks. An offset is in payload bytes, and aligned to its width. */
export interface Accessors {
  getRef(ref: Ref, offset: number): Ref;
  setRef(ref: Ref, offset: number, value: Ref): void;
  /** The object that an encoded value points to, or 0 if it is no pointer. Its bits can be read with any getter. */
  getValueRef(ref: Ref, offset: number): Ref;
  /** Stores an encoded value, given as its low word and, if it is NaN-boxed, its high word. */
  setValue(ref: Ref, offset: number, low: number, high?: number): void;
  getI8(ref: Ref, offset: number): number;
  setI8(ref: Ref, offset: number, value: number): void;
  getU8(ref: Ref, offset: number): number;
  setU8(ref: Ref, offset: number, value: number): void;
  getI16(ref: Ref, offset: number): number;
  setI16(ref: Ref, offset: number, value: number): void;
  getU16(ref: Ref, offset: number): number;
  setU16(ref: Ref, offset: number, value: number): void;
  getI32(ref: Ref, offset: number): number;
  setI32(ref: Ref, offset: number, value: number): void;
  getU32(ref: Ref, offset: number): number;
  setU32(ref: Ref, offset: number, value: number): void;
  getF32(ref: Ref, offset: number): number;
  setF32(ref: Ref, offset: number, value: number): void;
  getF64(ref: Ref, offset: number): number;
  setF64(ref: Ref, offset: number, value: number): void;
  getI64(ref: Ref, offset: number): bigint;
  setI64(ref: Ref, offset: number, value: bigint): void;
  getU64(ref: Ref, offset: number): bigint;
  setU64(ref: Ref, offset: number, value: bigint): void;

  // Sequentially consistent. An exchange or an addition returns what was there before.
  loadRef(ref: Ref, offset: number): Ref;
  storeRef(ref: Ref, offset: number, value: Ref): void;
  exchangeRef(ref: Ref, offset: number, value: Ref): Ref;
  /** It stored `value` if and only if the result is `=== expected`. */
  compareExchangeRef(ref: Ref, offset: number, expected: Ref, value: Ref): Ref;
  loadI32(ref: Ref, offset: number): number;
  storeI32(ref: Ref, offset: number, value: number): void;
  exchangeI32(ref: Ref, offset: number, value: number): number;
  compareExchangeI32(ref: Ref, offset: number, expected: number, value: number): number;
  addI32(ref: Ref, offset: number, value: number): number;
  loadI64(ref: Ref, offset: number): bigint;
  storeI64(ref: Ref, offset: number, value: bigint): void;
  exchangeI64(ref: Ref, offset: number, value: bigint): bigint;
  compareExchangeI64(ref: Ref, offset: number, expected: bigint, value: bigint): bigint;
  addI64(ref: Ref, offset: number, value: bigint): bigint;

  /** The barrier alone, after the client wrote this slot through raw memory. */
  writeBarrier(ref: Ref, offset: number): void;
  /** The barrier for a whole object, after the client changed what its `trace` callback reports. */
  rememberObject(ref: Ref): void;

  length(ref: Ref): number;
  typeOf(ref: Ref): HeapType;
  /** Identity; right in every mode. */
  same(a: Ref, b: Ref): boolean;
}

/** Whole objects and runs of bytes. None collects or parks, and all check their bounds in every mode. */
export interface Bulk {
  /** Copies elements between arrays with the same element layout. The runs may overlap. */
  copyElements(to: Ref, toIndex: number, from: Ref, fromIndex: number, count: number): void;
  /** Copies an inline struct whose layout is that of the fixed-size type `struct`. */
  copyStruct(to: Ref, toOffset: number, from: Ref, fromOffset: number, struct: HeapType): void;
  /** Fills `target` from the payload. */
  readBytes(ref: Ref, offset: number, target: Uint8Array): void;
  /** Copies `source` into a part of the payload that has no reference slots. */
  writeBytes(ref: Ref, offset: number, source: Uint8Array): void;
  readString(ref: Ref): string;
  dimension(ref: Ref, index: number): number;
  /** A nonzero 31-bit identity hash that survives moves. */
  hash(ref: Ref): number;
  isFrozen(ref: Ref): boolean;
  /** The object that this word would keep alive in a conservative slot, or 0. Only for a heap where nothing moves. */
  objectAt(word: number): Ref;
  suppressFinalize(ref: Ref): void;
  reRegisterFinalize(ref: Ref): void;
}

/** None of these collects or parks inside `run`. */
export interface RootCalls {
  push(ref: Ref): RootSlot;
  pop(): Ref;
  /** Pops `slot` and every root above it. */
  popTo(slot: RootSlot): void;
  getRoot(slot: RootSlot): Ref;
  setRoot(slot: RootSlot, ref: Ref): void;

  /** A conservative frame of zeroed words. A word that points at or into an object pins it. */
  pushFrame(words: number): Frame;
  /** Pops `frame` and every frame above it. */
  popFrame(frame: Frame): void;
  getWord(frame: Frame, index: number): number;
  setWord(frame: Frame, index: number, word: number): void;

  /** In a range of values, these two work as `getValueRef` and `setValue` do. */
  getRangeRoot(range: RootRange, index: number): Ref;
  setRangeRoot(range: RootRange, index: number, value: number, high?: number): void;

  /** The default kind is `"normal"`. */
  createHandle(ref: Ref, kind?: HandleKind): Handle;
  /** A normal handle that is also freed when this thread closes the heap, exits or dies. */
  createLocalHandle(ref: Ref): Handle;
  deref(handle: Handle): Ref;
  /** Also works outside `run`. */
  freeHandle(handle: Handle): void;
  /** Gives a handle a heap-wide name, unless the name is taken. Returns the handle that now has the name. */
  nameHandle(name: string, handle: Handle): Handle;
  findHandle(name: string): Handle | undefined;
}

/**
 * A mutex or a condition variable is an I32 field that starts as 0. A call that can wait is a safepoint: it keeps
 * `ref` alive, but objects may have moved when it returns. A browser's main thread spins instead of sleeping.
 */
export interface Synchronization {
  /** Takes a mutex, which is not re-entrant. Returns the object's present address. */
  lock(ref: Ref, offset: number): Ref;
  tryLock(ref: Ref, offset: number): boolean;
  unlock(ref: Ref, offset: number): void;
  /**
   * Holds a mutex while `body` runs. If `body` throws, the mutex is abandoned, as it is when its holder dies. The next
   * caller then runs its `repair` first, or without one gets `THREAD_DIED`.
   */
  withLock<T>(ref: Ref, offset: number, body: () => T, repair?: () => void): T;
  /** As `withLock`, unless another thread holds the mutex. Returns whether `body` ran. */
  tryWithLock(ref: Ref, offset: number, body: () => void, repair?: () => void): boolean;
  /** Takes an abandoned mutex, runs `repair`, and frees it. Returns false if the mutex was not abandoned. */
  recoverLock(ref: Ref, offset: number, repair: () => void): boolean;
  /** Gives up a mutex of the same object, waits for a signal, and takes it again. False on a timeout. It may wake early. */
  wait(ref: Ref, conditionOffset: number, mutexOffset: number, timeoutMs?: number): boolean;
  /** Resolves on the next signal after this call, or with false on a timeout. It may wake early. */
  waitAsync(ref: Ref, conditionOffset: number, timeoutMs?: number): Promise<boolean>;
  /** Wakes all that wait on a condition variable. */
  signal(ref: Ref, conditionOffset: number): void;
}

export interface MutatorCalls extends Regions, Allocation, Accessors, Bulk, RootCalls, Synchronization {}

/** One thread's access to the heap. Its methods work when destructured. Those below carry a Ref's type along. */
export interface Mutator extends MutatorCalls {
  /** Whether a value is an object of this type, and not null, an immediate or another type's. */
  is<Name extends string>(value: Ref, type: HeapType<Name>): value is Exclude<Ref<Name>, 0>;
  /** Returns `value` if it is null or an object of this type, and otherwise throws `BAD_REF`. */
  cast<Name extends string>(value: Ref, type: HeapType<Name>): Ref<Name>;

  alloc<Name extends string>(type: HeapType<Name>): Ref<Name>;
  allocArray<Name extends string>(type: HeapType<Name>, length: number): Ref<Name>;
  allocGrid<Name extends string>(type: HeapType<Name>, dimensions: readonly number[]): Ref<Name>;
  allocString<Name extends string>(type: HeapType<Name>, text: string): Ref<Name>;
  allocPinned<Name extends string>(type: HeapType<Name>, length?: number): Ref<Name>;
  allocMature<Name extends string>(type: HeapType<Name>, length?: number): Ref<Name>;
  clone<Name extends string>(ref: Ref<Name>): Ref<Name>;
  lock<Name extends string>(ref: Ref<Name>, offset: number): Ref<Name>;
  push<Name extends string>(ref: Ref<Name>): RootSlot<Name>;
  getRoot<Name extends string>(slot: RootSlot<Name>): Ref<Name>;
  setRoot<Name extends string>(slot: RootSlot<Name>, ref: Ref<NoInfer<Name>>): void;
  createHandle<Name extends string>(ref: Ref<Name>, kind?: HandleKind): Handle<Name>;
  createLocalHandle<Name extends string>(ref: Ref<Name>): Handle<Name>;
  deref<Name extends string>(handle: Handle<Name>): Ref<Name>;
}
