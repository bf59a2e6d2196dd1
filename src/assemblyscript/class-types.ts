// The heap types of a module's classes, each defined when its first object is allocated.

import { SgenError } from "../index.js";
import type { Heap, HeapType, Ref, TypeDefinition } from "../index.js";
import type { ClassInfo } from "./manifest.js";
import { MODULE_HEADER_SIZE } from "./boundary.js";
import { TRACE_OBJECT } from "./tracer.js";

const HEAP_HEADER_SIZE = 8;
/** Stands for the cell size of an object that is too large for a cell. */
const LARGE = 0;

/**
 * A batch is of one fixed-size type, so a class whose objects vary in size has a type for each cell size, named
 * like `String:48`, and an array type, `String:large`.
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

  small(id: number, cellSize: number): HeapType {
    return this.types[id]?.get(cellSize) ?? this.define(id, cellSize);
  }

  large(id: number): HeapType {
    return this.small(id, LARGE);
  }

  private define(id: number, cellSize: number): HeapType {
    const info = this.classes[id];
    if (info === undefined)
      throw new SgenError("BAD_ARGUMENT", `The module has no class with id ${id >>> 0}`);
    const common: Omit<TypeDefinition, "size"> = {
      name: this.nameOf(id, cellSize),
      trace: info.pointerFree ? undefined : TRACE_OBJECT,
      finalize: this.finalize,
    };
    const type =
      cellSize === LARGE
        ? this.heap.defineArrayType({ ...common, prefix: { size: MODULE_HEADER_SIZE }, elementSize: 1 })
        : this.heap.defineType({ ...common, size: cellSize - HEAP_HEADER_SIZE });
    this.types[id].set(cellSize, type);
    return type;
  }

  private nameOf(id: number, cellSize: number): string {
    const { name, variesInSize } = this.classes[id];
    if (!variesInSize && this.types[id].size === 0) return name;
    return `${name}:${cellSize === LARGE ? "large" : cellSize}`;
  }
}
