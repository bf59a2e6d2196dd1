import { BLOCK_SIZE } from "./geometry.js";
import { ALIGNMENT, MAX_SMALL_SIZE } from "./object.js";

/** Every class from 64 up is a multiple of 16, so an object whose size is one has a 16-aligned cell. */
// prettier-ignore
export const CELL_SIZES: readonly number[] = [
  16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 400, 512,
  672, 848, 1088, 1360, 1808, 2336, 2720, 3264, 4096, 5456, MAX_SMALL_SIZE,
];

// A block's kind is its size class, counted from 1, plus any of these bits. Kind 0 is no block.
/** Its objects have no references, so marking one need not touch it. */
export const LEAF_KIND = 32;
/** Its objects never move. */
export const PINNED_KIND = 64;
export const KINDS = 128;
/** Only in the table of blocks: some of its objects take several cells in a row. */
export const MIXED_KIND = 128;

/** The size class for each object size, in units of the alignment. */
export const CLASS_BY_SIZE = Uint8Array.from(
  { length: MAX_SMALL_SIZE / ALIGNMENT + 1 },
  (_, units) => CELL_SIZES.findIndex((size) => size >= units * ALIGNMENT) + 1,
);

export const MOVABLE_KINDS: readonly number[] = CELL_SIZES.flatMap((_, index) => [
  index + 1,
  index + 1 + LEAF_KIND,
]);

export function kindFor(size: number, hasRefs: boolean, pinned: boolean): number {
  return CLASS_BY_SIZE[size >>> 3] + (hasRefs ? 0 : LEAF_KIND) + (pinned ? PINNED_KIND : 0);
}

export function cellSizeOf(kind: number): number {
  return CELL_SIZES[(kind % LEAF_KIND) - 1];
}

export function cellsOf(kind: number): number {
  return Math.floor(BLOCK_SIZE / cellSizeOf(kind));
}
