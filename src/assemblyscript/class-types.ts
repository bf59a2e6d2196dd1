// The heap types of a module's classes, each defined when its first object is allocated.

import { PREFIX_SIZE } from "../abi/compiled.js";
import { cellSizeFor, payloadSizeOf } from "../compiled/layout.js";
import type { Heap, HeapType, Ref } from "../index.js";
import type { ClassInfo } from "./manifest.js";

/** The name of the trace callback that runs an object's own visitor. */
export const TRACE_OBJECT = "assemblyscript.object";
/** Stands for the cell size of an object that is too large for a cell. */
const LARGE = 0;

/**
 * A list of new objects is of one fixed-size type, so a class whose objects vary in size has a type for each cell size,
 * named like `String:48`, and an array type, `String:large`.
 */
export class ClassTypes {
  /** By class id, then by cell size. */
  private readonly types: Map<number, HeapType>[];

  constructor(
    private readonly heap: Heap,
    private readonly classes: readonly ClassInfo[],
    private readonly finalize: ((ref: Ref) => void) | undefined,
  ) {
    this.types = classes.map(() => new Map());
  }

  small(id: number, granules: number): HeapType {
    return this.find(id, cellSizeFor(granules));
  }

  large(id: number): HeapType {
    return this.find(id, LARGE);
  }

  private find(id: number, cellSize: number): HeapType {
    let type = this.types[id].get(cellSize);
    if (!type) this.types[id].set(cellSize, (type = this.define(id, cellSize)));
    return type;
  }

  private define(id: number, cellSize: number): HeapType {
    const { heap, finalize } = this;
    const { refs } = this.classes[id];
    const name = this.nameOf(id, cellSize);
    if (cellSize === LARGE) {
      const trace = refs?.length === 0 ? undefined : TRACE_OBJECT;
      return heap.defineArrayType({ name, finalize, trace, prefix: { size: PREFIX_SIZE }, elementSize: 1 });
    }
    const size = payloadSizeOf(cellSize);
    if (!refs) return heap.defineType({ name, finalize, size, trace: TRACE_OBJECT });
    // A field holds an address inside its target and not a Ref, so its slot is conservative.
    const slots = refs.map((offset) => PREFIX_SIZE + offset).filter((offset) => offset < size);
    return heap.defineType({ name, finalize, size, refs: slots, conservative: slots.length > 0 });
  }

  private nameOf(id: number, cellSize: number): string {
    const { name, variesInSize } = this.classes[id];
    if (!variesInSize && this.types[id].size === 0) return name;
    return `${name}:${cellSize === LARGE ? "large" : cellSize}`;
  }
}
