import { ALIGNMENT, HAS_REFS, MAX_SMALL_SIZE } from "../../client/layout.js";
import type { VTable } from "../../client/vtable.js";
import { BLOCK_SIZE } from "../../memory/geometry.js";
import { LEAF_KIND } from "../trace/layout.js";

/** Every class from 64 up is a multiple of 16, so an object whose size is one has a 16-aligned cell. */
// prettier-ignore
const CELL_SIZES = [
  16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 400, 512,
  672, 848, 1088, 1360, 1808, 2336, 2720, 3264, 4096, 5456, MAX_SMALL_SIZE,
];

/** A block's kind is its size class counted from 1, plus `LEAF_KIND`, plus this if its objects never move. 0 is no block. */
const PINNED_KIND = 2 * LEAF_KIND;
export const KINDS = 2 * PINNED_KIND;

/** The size class for each object size, in units of the alignment. */
export const KIND_BY_SIZE = Uint8Array.from(
  { length: MAX_SMALL_SIZE / ALIGNMENT + 1 },
  (_, units) => CELL_SIZES.findIndex((size) => size >= units * ALIGNMENT) + 1,
);

export const MOVABLE_KINDS: readonly number[] = CELL_SIZES.flatMap((_, index) => [
  index + 1,
  index + 1 + LEAF_KIND,
]);

export function kindFor(type: VTable, size: number, pinned: boolean): number {
  return KIND_BY_SIZE[size >>> 3] + (type.scan.flags & HAS_REFS ? 0 : LEAF_KIND) + (pinned ? PINNED_KIND : 0);
}

export function cellSizeOf(kind: number): number {
  return CELL_SIZES[(kind % LEAF_KIND) - 1];
}

export function cellsOf(kind: number): number {
  return Math.floor(BLOCK_SIZE / cellSizeOf(kind));
}
