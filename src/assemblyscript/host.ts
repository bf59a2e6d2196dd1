// The slow paths of the module's runtime: all that it calls out for.

import type { Handle, Heap, Ref } from "../index.js";
import { ClassTypes } from "./class-types.js";
import type { Manifest } from "./manifest.js";
import { CURSOR_END, CURSOR_NEXT, CURSOR_STRIDE, pointerOf, refOf } from "./boundary.js";
import type { RuntimeImports } from "./boundary.js";
import type { Tracer } from "./tracer.js";
import { UnmanagedBlocks } from "./unmanaged.js";

export function createHost(
  heap: Heap,
  manifest: Manifest,
  tracer: Tracer,
  finalize: (pointer: number) => void,
): RuntimeImports {
  const m = heap.mutator;
  const words = heap.memory.u32;
  const { classes, finalizes, reserve } = manifest;
  const types = new ClassTypes(heap, classes, finalizes ? (ref) => finalize(pointerOf(ref)) : undefined);
  const unmanaged = new UnmanagedBlocks(heap);
  tracer.onCollection = () => unmanaged.dropFreed();
  /** A static object needs no handle. */
  const pins = new Map<Ref, Handle | undefined>();

  /** Does the work that had to wait for a point where the program expects a collection. */
  function catchUp(): void {
    if (finalizes) heap.runFinalizers();
    tracer.makeStandIns();
  }

  return {
    refill: (cursor, id, cellSize, wanted) =>
      m.run(() => {
        catchUp();
        const type = types.small(id, cellSize);
        // The unused part of a batch must not be finalized.
        const { first, stride, count } = finalizes
          ? { first: m.alloc(type), stride: cellSize, count: 1 }
          : m.allocBatch(type, wanted);
        words[cursor / 4 + CURSOR_NEXT] = pointerOf(first);
        words[cursor / 4 + CURSOR_END] = pointerOf(first) + count * stride;
        words[cursor / 4 + CURSOR_STRIDE] = stride;
      }),

    allocateLarge: (id, size) =>
      m.run(() => {
        catchUp();
        return pointerOf(m.allocArray(types.large(id), size));
      }),

    allocateUnmanaged: (size) => m.run(() => pointerOf(unmanaged.allocate(size))),

    freeUnmanaged: (pointer) => m.run(() => unmanaged.free(refOf(pointer))),

    remember: (list, count) => m.run(() => tracer.remember(list, count)),

    report: (count) => tracer.report(count),

    pin(pointer) {
      const ref = refOf(pointer);
      if (pins.has(ref)) return false;
      pins.set(ref, ref < reserve ? undefined : m.run(() => m.createHandle(ref, "pinned")));
      return true;
    },

    unpin(pointer) {
      const ref = refOf(pointer);
      const handle = pins.get(ref);
      if (handle !== undefined) m.freeHandle(handle);
      return pins.delete(ref);
    },

    collect: () => void heap.collect({ allowFinalizers: true }),
  };
}
