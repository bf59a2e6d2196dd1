import { alignDown, alignUp, BLOCK_SIZE } from "../../abi/geometry.js";

/** A few gaps are enough to fill most, and keep a compaction linear. */
const MAX_GAPS = 64;

/**
 * Chooses where runs of pages go in a compaction. They are given to it in the order of their addresses, and each goes
 * to pages that the runs before it have left. Large objects fill a gap from its start, and blocks from its end.
 */
export class Packing {
  private readonly gaps: { start: number; end: number }[] = [];

  constructor(
    /** The end of all that has been placed. */
    private top: number,
    /** Free blocks in the arena's spare end, which the first blocks are sent to. */
    private readonly spareBlocks: number[] = [],
  ) {}

  placePages(size: number): number {
    const gap = this.gaps.findLast(({ start, end }) => start + size <= end);
    return gap ? (gap.start += size) - size : this.keep(this.top, size);
  }

  /** A block that fits no gap either slides, or stays where it is and so opens the widest gap that it can. */
  placeBlock(address: number, slides: boolean): number {
    const gap = this.gaps.findLast(({ start, end }) => start + BLOCK_SIZE <= alignDown(end, BLOCK_SIZE));
    if (gap) return (gap.end = alignDown(gap.end, BLOCK_SIZE) - BLOCK_SIZE);
    return this.spareBlocks.pop() ?? this.keep(slides ? alignUp(this.top, BLOCK_SIZE) : address, BLOCK_SIZE);
  }

  /** Places a run at `start`. */
  keep(start: number, size: number): number {
    const { gaps } = this;
    if (start > this.top) gaps.push({ start: this.top, end: start });
    if (gaps.length > MAX_GAPS)
      gaps.sort((a, b) => a.end - a.start - (b.end - b.start)).splice(0, MAX_GAPS / 2);
    this.top = start + size;
    return start;
  }
}
