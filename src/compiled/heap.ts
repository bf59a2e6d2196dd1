// The heap of one instance of a module.

import { SgenError, createHeap } from "../index.js";
import type { Heap, HeapOptions, Ref } from "../index.js";

/** The module decides the rest. */
export type ModuleHeapOptions = Omit<HeapOptions, "reserve" | "sharedMemory">;

export interface Instance<Exports = Record<string, unknown>> {
  /** The program's exports, and `memory`. */
  readonly exports: Exports;
  /** The program's own heap. Close it when done. */
  readonly heap: Heap;
}

/** The name of the trace callback that reports a module's roots. */
export const TRACE_ROOTS = "module.roots";

export function checkHeapOptions(options: HeapOptions): void {
  if (typeof options !== "object") throw new SgenError("BAD_OPTION", "The heap options must be an object");
  if (options.reserve !== undefined) {
    throw new SgenError("BAD_OPTION", "Leave out reserve: it follows from the module's own data");
  }
}

/** Makes a heap for `start`, and closes it again if `start` fails. */
export async function withNewHeap<T>(options: HeapOptions, start: (heap: Heap) => Promise<T>): Promise<T> {
  const heap = createHeap(options);
  try {
    return await start(heap);
  } catch (error) {
    heap.close();
    throw error;
  }
}

/**
 * Makes the object that stands for the module's roots: its trace callback reports them. The client's `roots` callback
 * would be asked at the end of every call out of the module, whereas this object is traced once in a collection.
 */
export function holdRootsObject(heap: Heap, name: string): Ref {
  const m = heap.mutator;
  return m.run(() => {
    const ref = m.alloc(heap.defineType({ name, size: 4, trace: TRACE_ROOTS }));
    m.createHandle(ref);
    return ref;
  });
}
