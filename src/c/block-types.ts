// The heap types of gc.h's blocks, each defined when its first block is allocated.

import { PREFIX_SIZE } from "../abi/compiled.js";
import { SLOT_SIZE } from "../abi/object.js";
import { GRANULE, cellSizeFor, payloadSizeOf, pointerOf } from "../compiled/layout.js";
import type { Heap, HeapType, Ref } from "../index.js";

const nameOf = (atomic: boolean, size: number | "large"): string =>
  `GC_malloc${atomic ? "_atomic" : ""}:${size}`;

/** Types are named for the call and the usable bytes, like `GC_malloc:48` and `GC_malloc_atomic:large`. */
export class BlockTypes {
  private readonly all = new Set<HeapType>();
  private readonly largeTypes = new Map<boolean, HeapType>();

  constructor(private readonly heap: Heap) {}

  defineSmall(atomic: boolean, granules: number): HeapType {
    const size = payloadSizeOf(cellSizeFor(granules));
    const slots = atomic ? 0 : (size - PREFIX_SIZE) / SLOT_SIZE;
    const refs = Array.from({ length: slots }, (_, index) => PREFIX_SIZE + index * SLOT_SIZE);
    const name = nameOf(atomic, size - PREFIX_SIZE);
    return this.add(this.heap.defineType({ name, size, refs, conservative: !atomic }));
  }

  /** Inside `run`. */
  allocateLarge(atomic: boolean, granules: number): Ref {
    let type = this.largeTypes.get(atomic);
    if (!type) {
      const elements = { elementSize: SLOT_SIZE, refs: atomic ? [] : [0], conservative: !atomic };
      type = this.heap.defineArrayType({
        name: nameOf(atomic, "large"),
        prefix: { size: PREFIX_SIZE },
        ...elements,
      });
      this.largeTypes.set(atomic, this.add(type));
    }
    return this.heap.mutator.allocArray(type, (granules * GRANULE) / SLOT_SIZE);
  }

  /** Inside `run`. The start of the block that an address lies in, or 0. */
  baseOf(address: number): number {
    const m = this.heap.mutator;
    const ref = m.objectAt(address >>> 0);
    return ref !== 0 && this.all.has(m.typeOf(ref)) ? pointerOf(ref) : 0;
  }

  private add(type: HeapType): HeapType {
    this.all.add(type);
    return type;
  }
}
