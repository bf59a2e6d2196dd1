// The slow paths of the module's runtime: all that it calls out for.

import type { Handle, Heap, Ref } from "../index.js";
import { ClassTypes } from "./class-types.js";
import type { Manifest } from "./manifest.js";
import { CURSOR_END, CURSOR_NEXT, CURSOR_STRIDE, MODULE_HEADER_SIZE, pointerOf, refOf } from "./shim.js";
import type { ShimImports } from "./shim.js";
import type { Tracer } from "./tracer.js";

export function createHost(
  heap: Heap,
  manifest: Manifest,
  tracer: Tracer,
  finalize: (pointer: number) => void,
): ShimImports {
  const m = heap.mutator;
  const words = heap.memory.u32;
  const { classes, finalizes, reserve } = manifest;
  const types = new ClassTypes(heap, classes, finalizes ? (ref) => finalize(pointerOf(ref)) : undefined);
  const unmanagedType = heap.defineArrayType({
    name: "(unmanaged)",
    prefix: { size: MODULE_HEADER_SIZE },
    elementSize: 1,
  });
  const unmanaged = new Map<Ref, Handle>();
  /** A static object needs no handle. */
  const pins = new Map<Ref, Handle | undefined>();

  /** Does the work that had to wait for a point where the program expects a collection. */
  function catchUp(): void {
    if (finalizes) heap.runFinalizers();
    tracer.makeStandIns();
  }

  function release(handles: Map<Ref, Handle | undefined>, ref: Ref): boolean {
    const handle = handles.get(ref);
    if (handle !== undefined) m.freeHandle(handle);
    return handles.delete(ref);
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

    // The stock runtime never collects here, so a program may hold the bare address of an object across the call.
    allocateUnmanaged: (size) =>
      m.run(() => {
        const ref = heap.suspendCollection(() => m.allocArray(unmanagedType, size));
        unmanaged.set(ref, m.createHandle(ref));
        return pointerOf(ref);
      }),

    freeUnmanaged: (pointer) => void release(unmanaged, refOf(pointer)),

    remember: (list, count) => m.run(() => tracer.remember(list, count)),

    report: (count) => tracer.report(count),

    pin(pointer) {
      const ref = refOf(pointer);
      if (pins.has(ref)) return false;
      pins.set(ref, ref < reserve ? undefined : m.run(() => m.createHandle(ref, "pinned")));
      return true;
    },

    unpin: (pointer) => release(pins, refOf(pointer)),

    collect: () => void heap.collect({ allowFinalizers: true }),
  };
}
