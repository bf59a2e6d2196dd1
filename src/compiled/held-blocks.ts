// Memory that a program frees by hand. Each block is a large, pinned heap object that a handle holds until it is
// freed. A module cuts its small blocks out of these itself.

import { PREFIX_SIZE } from "../abi/compiled.js";
import type { Handle, Heap, HeapType, Ref } from "../index.js";

/** Sizes are rounded up by at most a sixteenth, so that a freed block fits requests of about its size. */
const PRECISION_BITS = 5;
/** Left out of the rounding, so that a block that fills whole pages with its headers still does. */
const HEADROOM = 32;

function capacityFor(size: number): number {
  const step = 2 ** (32 - Math.clz32(size + HEADROOM) - PRECISION_BITS);
  return Math.ceil((size + HEADROOM) / step) * step - HEADROOM;
}

export class HeldBlocks {
  private readonly type: HeapType;
  private readonly handles = new Map<Ref, Handle>();
  /** By capacity. Allocating a block starts no collection, so without reuse a loop would fill the heap with these. */
  private readonly freed = new Map<number, Ref[]>();

  constructor(
    private readonly heap: Heap,
    typeName: string,
  ) {
    this.type = heap.defineArrayType({ name: typeName, prefix: { size: PREFIX_SIZE }, elementSize: 1 });
  }

  /** Inside `run`. */
  allocate(size: number): Ref {
    const m = this.heap.mutator;
    const capacity = capacityFor(size);
    const ref = this.freed.get(capacity)?.pop() ?? m.allocArray(this.type, capacity);
    this.handles.set(ref, m.createHandle(ref));
    return ref;
  }

  /** Inside `run`. */
  free(ref: Ref): void {
    const m = this.heap.mutator;
    const handle = this.handles.get(ref);
    if (handle === undefined) return;
    this.handles.delete(ref);
    m.freeHandle(handle);
    const capacity = m.length(ref);
    const others = this.freed.get(capacity);
    if (others) others.push(ref);
    else this.freed.set(capacity, [ref]);
  }

  /** Nothing holds the freed blocks, so they cannot be used again after a collection. */
  dropFreed(): void {
    this.freed.clear();
  }
}
