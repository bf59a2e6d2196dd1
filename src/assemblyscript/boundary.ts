// The boundary with the runtime in assemblyscript/runtime. A change to it is a new manifest version.
// Wasm passes an address as a signed number, so whoever receives one makes it unsigned.

import type { StackExports } from "../compiled/exports.js";

export interface RuntimeImports {
  /** Returns the Ref of the first of a list of new objects. May collect. */
  refill(head: number, id: number, granules: number): number;
  /** Returns a new object's Ref. May collect. */
  allocateLarge(id: number, size: number): number;
  /** Collects only if the heap is at its limit. */
  allocateUnmanaged(size: number): number;
  freeUnmanaged(pointer: number): void;
  /** Takes a list of objects that were given references. */
  remember(list: number, count: number): void;
  /** Takes a full buffer of references, in the middle of `findMembers` or `findRoots`. */
  report(count: number): void;
  /** These two return false if there was nothing to change. */
  pin(pointer: number): boolean;
  unpin(pointer: number): boolean;
  collect(): void;
}

export interface RuntimeExports extends StackExports {
  /** Runs the program's top-level code. Absent if the build named a start function of its own. */
  __sgen_start?(): void;
  /** The buffer in which the next two leave the references that they find. They return how many. */
  __sgen_foundAddress(): number;
  __sgen_findMembers(pointer: number): number;
  __sgen_findRoots(): number;
  /** Makes `__link` a write barrier, for a heap that has minors. */
  __sgen_enableBarrier(): void;
  /** Calls `remember` with what the barrier has listed so far. */
  __sgen_flushRemembered(): void;
  /** Makes the barrier list each object anew, as it must after a collection. */
  __sgen_clearFilter(): void;
  __sgen_finalize(pointer: number): void;
}
