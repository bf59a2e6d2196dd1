import { BLOCK_SIZE } from "../../memory/geometry.js";
import type { Core } from "../core.js";
import { Blocks } from "./blocks.js";
import { CellAllocator } from "./cell-allocator.js";
import { Evacuation } from "./evacuation.js";
import { Sweeper } from "./sweeper.js";

/** The space of small old objects. */
export class MajorHeap {
  readonly blocks = new Blocks(this.core);
  readonly sweeper = new Sweeper(this.core, this.blocks);
  readonly evacuation = new Evacuation(this.core, this.blocks);
  /** The tracers' allocators, then the threads'. */
  private readonly allocators: CellAllocator[] = [];
  private readonly tracers = this.core.config.workers + 1;
  /** For the objects that this thread allocates old, or copies while compacting. */
  readonly ownAllocator = this.allocator(this.tracers + this.core.registry.slot);

  constructor(private readonly core: Core) {}

  get blockBytes(): number {
    return this.blocks.count * BLOCK_SIZE;
  }

  /** Bytes of allocated cells. */
  get usedBytes(): number {
    return this.allAllocators().reduce((sum, each) => sum + each.takenBytes, 0) - this.sweeper.freedBytes;
  }

  allocator(index: number): CellAllocator {
    while (this.allocators.length <= index) {
      this.allocators.push(new CellAllocator(this.core, this.blocks, this.sweeper, this.allocators.length));
    }
    return this.allocators[index];
  }

  /** Before a sweep, so that it has every block to itself. */
  resetAllocators(): void {
    for (const allocator of this.allAllocators()) allocator.reset();
  }

  /** Every block is swept. */
  whitenAll(): void {
    this.blocks.forEachBlock((block) => this.core.marks.whiten(block * BLOCK_SIZE, BLOCK_SIZE));
  }

  /** Every block is swept. Cells that forward are left out. */
  forEachObject(visit: (ref: number) => void): void {
    const { blocks } = this;
    const { objects } = this.core;
    const visitCell = (ref: number): void => {
      if (this.evacuation.moveOf(ref) === 0 || !objects.isForwarded(ref)) visit(ref);
    };
    blocks.forEachBlock((block) => blocks.forEachCell(block, visitCell));
  }

  private allAllocators(): CellAllocator[] {
    this.allocator(this.tracers + this.core.registry.slotsUsed - 1);
    return this.allocators;
  }
}
