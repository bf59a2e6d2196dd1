// The units into which the address space is cut.

export const KIB = 1024;
export const MIB = 1024 * KIB;
export const GIB = 1024 * MIB;
export const ADDRESS_SPACE = 4 * GIB;
export const WASM_PAGE_SIZE = 64 * KIB;

/** No object is smaller than a granule, so one bit for each granule tells objects apart. */
export const GRANULE_SHIFT = 4;

/** A card is 32 granules: exactly one word of an object bitmap. */
export const CARD_SHIFT = 9;
export const CARD_SIZE = 1 << CARD_SHIFT;

/** One summary byte stands for 64 cards. */
export const SUMMARY_SHIFT = 15;

/** The page pool hands out pages: runs of them for large objects, aligned fours for blocks. */
export const PAGE_SHIFT = 12;
export const PAGE_SIZE = 1 << PAGE_SHIFT;
export const BLOCK_SHIFT = 14;
export const BLOCK_SIZE = 1 << BLOCK_SHIFT;

/** Mutators and collector workers together. */
export const MAX_THREADS = 128;

/** A range of the linear memory, in bytes. */
export interface Region {
  readonly start: number;
  readonly size: number;
}

export function alignUp(value: number, unit: number): number {
  return Math.ceil(value / unit) * unit;
}

export function alignDown(value: number, unit: number): number {
  return value - (value % unit);
}
