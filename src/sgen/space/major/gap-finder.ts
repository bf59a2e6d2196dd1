import { alignDown, alignUp, BLOCK_SHIFT, BLOCK_SIZE } from "../../../abi/geometry.js";
import { HEADER_SIZE, LENGTH_WORD, TYPE_WORD } from "../../../abi/object.js";
import { cellSizeOf, cellsOf, KINDS, LEAF_KIND, MIXED_KIND } from "../../../abi/size-classes.js";
import { BlockState } from "../../../abi/space-records.js";
import type { VTable } from "../../../client/vtable.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import type { Marks } from "../common/marks.js";
import type { Blocks } from "./blocks.js";

/**
 * For a heap that cannot compact. A few survivors in each block would keep all its free cells from
 * objects of any other size, so this puts an object across as many cells in a row as it needs, in a block of any kind.
 * Such a block becomes mixed, and from then on only this allocates in it.
 */
export class GapFinder {
  private readonly state = this.memory.words("blocks");

  constructor(
    private readonly memory: LinearMemory,
    private readonly blocks: Blocks,
    private readonly marks: Marks,
  ) {}

  /** Returns the Ref of a new, zeroed object, or 0. The caller holds the space lock, and every block is swept. */
  allocate(type: VTable, length: number, size: number): number {
    const { state, blocks } = this;
    // What this has passed stays passed until the next sweep, which keeps the search linear.
    let ref = 0;
    if (state[BlockState.gapCursor] !== 0) ref = this.findFrom(state[BlockState.gapCursor], size);
    while (ref === 0) {
      const block = this.nextBlock();
      if (block === 0) return 0;
      ref = this.findFrom(block * BLOCK_SIZE + HEADER_SIZE, size);
    }
    const { u32, kernels } = this.memory;
    blocks.kinds[ref >>> BLOCK_SHIFT] = (blocks.kinds[ref >>> BLOCK_SHIFT] | MIXED_KIND) & ~LEAF_KIND;
    kernels.fill(ref - HEADER_SIZE, 0, alignUp(size, cellSizeOf(blocks.kinds[ref >>> BLOCK_SHIFT])));
    u32[(ref >>> 2) + TYPE_WORD] = type.address;
    u32[(ref >>> 2) + LENGTH_WORD] = length;
    this.marks.add(ref);
    state[BlockState.gapCursor] = ref;
    return ref;
  }

  /** First the blocks that are mixed already, and then those with room. */
  private nextBlock(): number {
    const { state, blocks } = this;
    for (let block = Math.max(state[BlockState.nextMixed], blocks.first); block < blocks.end; block++) {
      state[BlockState.nextMixed] = block + 1;
      if (blocks.kinds[block] & MIXED_KIND) return block;
    }
    for (let kind = 1; kind < KINDS; kind++) {
      const block = blocks.takeListed(kind);
      if (block !== 0) return block;
    }
    return 0;
  }

  /** `cell` is the first of its block, or an object's. */
  private findFrom(cell: number, size: number): number {
    const { blocks, marks } = this;
    const kind = blocks.kinds[cell >>> BLOCK_SHIFT];
    const cellSize = cellSizeOf(kind);
    const end = alignDown(cell, BLOCK_SIZE) + HEADER_SIZE + cellsOf(kind) * cellSize;
    for (let start = cell; cell < end;) {
      if (marks.isAllocated(cell)) start = cell = blocks.limitOf(cell) + HEADER_SIZE;
      else if (cell === start && !isAligned(start, size)) start = cell += cellSize;
      else if ((cell += cellSize) - start >= size) return start;
    }
    return 0;
  }
}

/** An object whose size is a multiple of 16 is promised a cell that is aligned so. */
function isAligned(ref: number, size: number): boolean {
  return size % 16 !== 0 || (ref - HEADER_SIZE) % 16 === 0;
}
