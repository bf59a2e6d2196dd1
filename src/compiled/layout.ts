// The addresses and sizes of AssemblyScript's objects and gc.h's blocks. src/abi/compiled.ts has their layout.

import { PREFIX_SIZE } from "../abi/compiled.js";
import { GRANULE_SHIFT } from "../abi/geometry.js";
import { HEADER_SIZE } from "../abi/object.js";
import { CELL_SIZES } from "../abi/size-classes.js";
import type { Ref } from "../index.js";

export const GRANULE = 1 << GRANULE_SHIFT;

/** Wasm passes an address as a signed number, so this makes it unsigned. */
export function refOf(pointer: number): Ref {
  return ((pointer - PREFIX_SIZE) >>> 0) as Ref;
}

export function pointerOf(ref: Ref): number {
  return ref + PREFIX_SIZE;
}

/** The collector's smallest cell that keeps its alignment and has room for this many granules, or for one. */
export function cellSizeFor(granules: number): number {
  const needed = HEADER_SIZE + PREFIX_SIZE + Math.max(granules, 1) * GRANULE;
  return CELL_SIZES.find((size) => size >= needed && size % GRANULE === 0) ?? needed;
}

/** The `size` of a type whose objects fill such a cell. */
export function payloadSizeOf(cellSize: number): number {
  return cellSize - HEADER_SIZE;
}
