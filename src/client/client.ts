// Everything that an embedder can supply. All of it is optional.
//
// Functions do not cross threads, so a type names its callbacks, and every thread passes the same client.
// Apart from finalizers, a callback may read and write objects, but not allocate, collect or block.

import type { HeapType, Ref } from "./types.js";

/** The linear memory, for clients that inline their own loads. A `Ref` is a byte address in it. */
export interface RawMemory {
  readonly wasm: WebAssembly.Memory;
  readonly u8: Uint8Array;
  readonly u16: Uint16Array;
  readonly i32: Int32Array;
  readonly u32: Uint32Array;
  readonly f64: Float64Array;
  /** The addresses of the schema's `Header`, and of this thread's `Thread` record, for compiled code. */
  readonly header: number;
  readonly thread: number;
}

export interface TraceVisitor {
  /** Reports the reference slot at this payload offset. The collector may rewrite it. */
  slot(offset: number): void;
  /** Reports a reference that is in no slot. A heap that moves objects refuses this and `words`. */
  value(ref: Ref): void;
  /** Reports `count` words from any address, each of which may point at or into an object. */
  words(address: number, count: number): void;
}

export interface RootVisitor {
  /** Reports a root that may move. Store the result back: it is the object's present address. */
  trace<Name extends string>(ref: Ref<Name>): Ref<Name>;
  /** Reports a word that may point at or into an object, which is then kept where it is. */
  pin(word: number): void;
}

export type ToggleStatus = "strong" | "weak" | "drop";

export interface Client {
  /** The URL of a module whose default export is this client. With it, collector workers can call back too. */
  readonly url?: string;

  /**
   * By name: reports an object's references. It may run while other threads write to the object. If it declares `start`
   * and `end`, it need only report those of an array's elements in that range, and of its prefix when `start` is 0.
   */
  readonly trace?: Record<
    string,
    (ref: Ref, visitor: TraceVisitor, memory: RawMemory, start: number, end: number) => void
  >;
  /** By name: the payload bytes of an array of this length. The same length must always give the same size. */
  readonly size?: Record<string, (length: number) => number>;
  /** By name: mends an object that was just copied from `from`, such as a pointer into itself. */
  readonly afterCopy?: Record<string, (to: Ref, from: Ref, memory: RawMemory) => void>;
  /** By name: finalizers. Each runs inside an implicit `run`, and may do anything. */
  readonly finalize?: Record<string, (ref: Ref) => void>;

  /**
   * Reports the roots that this thread keeps in JS. It is called before the thread collects, parks or leaves
   * `run`, and again when the thread resumes after a collection, to store the new addresses.
   */
  roots?(visitor: RootVisitor): void;
  /** Whether a dead object's finalizer is critical. Without it, the type's `critical` decides. */
  isCritical?(ref: Ref, type: HeapType): boolean;
  /** Called on the collecting thread after a collection that queued finalizers. */
  finalizersPending?(count: number): void;
  /** Classifies the target of each `"toggle"` handle, on the collecting thread, before each collection. */
  toggleStatus?(ref: Ref): ToggleStatus;
  /** Drops the client's caches, before a collection that asked for `cacheCleanup`. It may do anything. */
  cleanCaches?(): void;
}
