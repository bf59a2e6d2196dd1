// The boundary with the runtime in assemblyscript/runtime. A change to it is a new manifest version.
// Wasm passes an address as a signed number, so whoever receives one makes it unsigned.

import type { Ref } from "../index.js";

export const IMPORT_MODULE = "sgen";
export const EXPORT_PREFIX = "__sgen_";

/** The module's class id and size, which come first in the heap object's payload. */
export const MODULE_HEADER_SIZE = 8;

/** The words of a cursor, which `refill` writes. */
export const CURSOR_NEXT = 0;
export const CURSOR_END = 1;
export const CURSOR_STRIDE = 2;

export function refOf(pointer: number): Ref {
  return ((pointer - MODULE_HEADER_SIZE) >>> 0) as Ref;
}

export function pointerOf(ref: Ref): number {
  return ref + MODULE_HEADER_SIZE;
}

export interface RuntimeImports {
  /** Points a cursor at from one to `count` new objects. May collect. */
  refill(cursor: number, id: number, cellSize: number, count: number): void;
  /** May collect. */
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

export interface RuntimeExports {
  /** Runs the program's top-level code. Absent if the build named a start function of its own. */
  __sgen_start?(): void;
  /** The buffer in which the next two leave the references that they find. They return how many. */
  __sgen_foundAddress(): number;
  __sgen_findMembers(pointer: number): number;
  __sgen_findRoots(): number;
  /** Calls `remember` with what the barrier has listed so far. */
  __sgen_flushRemembered(): void;
  /** Drops what a collection makes stale: the cursors and the barrier's filter. Harmless at any other time. */
  __sgen_forget(): void;
  __sgen_finalize(pointer: number): void;
  __sgen_stackPointer(): number;
  __sgen_unwind(stackPointer: number): void;
}
