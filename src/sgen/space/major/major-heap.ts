import { BLOCK_SIZE } from "../../../abi/geometry.js";
import { HEADER_SIZE } from "../../../abi/object.js";
import { cellsOf } from "../../../abi/size-classes.js";
import { Allocator, Move } from "../../../abi/space-records.js";
import type { VTable } from "../../../client/vtable.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import type { Lock } from "../../../threads/lock.js";
import type { Registry } from "../../../threads/registry.js";
import type { Config } from "../../options/config.js";
import type { ObjectModel } from "../../types/object-model.js";
import type { Marks } from "../common/marks.js";
import type { Blocks } from "./blocks.js";
import { CellAllocator } from "./cell-allocator.js";
import type { Evacuation } from "./evacuation.js";
import { GapFinder } from "./gap-finder.js";
import type { Sweeper } from "./sweeper.js";

/** Blocks swept for each new one, so that a sweep is over before the heap has grown much. It is often in a pause. */
const SWEEP_BEFORE_GROWING = 64;
const LOW_PAUSE_SWEEP_BEFORE_GROWING = 4;

/** The space of small old objects. */
export class MajorHeap {
  /** The tracers' allocators, then the threads'. */
  private readonly allocators: CellAllocator[] = [];
  private readonly tracers = this.config.workers + 1;
  private readonly gaps = new GapFinder(this.memory, this.blocks, this.marks);
  /** For the objects that this thread allocates old, or copies while compacting. */
  readonly ownAllocator = this.allocator(this.tracers + this.registry.slot);

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly registry: Registry,
    private readonly lock: Lock,
    private readonly marks: Marks,
    private readonly objects: ObjectModel,
    readonly blocks: Blocks,
    readonly sweeper: Sweeper,
    readonly evacuation: Evacuation,
  ) {}

  get blockBytes(): number {
    return this.blocks.count * BLOCK_SIZE;
  }

  /** Bytes of allocated cells. */
  get usedBytes(): number {
    return this.takenBytes - this.sweeper.freedBytes;
  }

  allocator(index: number): CellAllocator {
    const { allocators, memory } = this;
    while (allocators.length <= index) {
      const address = memory.map.allocators.start + allocators.length * Allocator.BYTES;
      allocators.push(
        new CellAllocator(memory, this.marks, (kind) => this.lock.run(() => this.takeBlock(kind)), address),
      );
    }
    return allocators[index];
  }

  /** Makes an object in the free cells of a block of another kind. Returns 0 if there are none. */
  allocateInGap(type: VTable, length: number, size: number): number {
    const ref = this.lock.run(() => this.gaps.allocate(type, length, size));
    if (ref !== 0) this.ownAllocator.addTakenBytes(this.blocks.limitOf(ref) - ref + HEADER_SIZE);
    return ref;
  }

  /** As a pause begins, so that every old object has its bits. */
  closeRuns(): void {
    for (const allocator of this.allAllocators()) allocator.closeAll();
  }

  /** Before a sweep, so that it has every block to itself. */
  resetAllocators(): void {
    for (const allocator of this.allAllocators()) allocator.reset();
  }

  /** Makes the count of used bytes exact again, just after a whole sweep. */
  recount(): void {
    this.sweeper.freedBytes = this.takenBytes - this.sweeper.survivingBytes;
  }

  /** Lists the blocks with room again. No allocator holds one, and the caller holds the space lock. */
  relist(): void {
    const { blocks } = this;
    for (let block = blocks.end - 1; block >= blocks.first; block--) {
      if (blocks.kinds[block] !== 0 && blocks.liveCells[block] < cellsOf(blocks.kinds[block]))
        blocks.list(block);
    }
  }

  /** Every block is swept. */
  whitenAll(): void {
    this.blocks.forEachBlock((block) => this.marks.whiten(block * BLOCK_SIZE, BLOCK_SIZE));
  }

  /** Every block is swept. */
  forEachObject(visit: (ref: number) => void): void {
    this.blocks.forEachBlock((block) => this.forEachObjectIn(block, visit));
  }

  /** Cells that forward are left out. */
  forEachObjectIn(block: number, visit: (ref: number) => void): void {
    const mayForward = this.evacuation.moveOf(block * BLOCK_SIZE) !== Move.NONE;
    this.blocks.forEachCell(block, mayForward ? (ref) => this.objects.isForwarded(ref) || visit(ref) : visit);
  }

  private get takenBytes(): number {
    return this.allAllocators().reduce((sum, each) => sum + each.takenBytes, 0);
  }

  private allAllocators(): CellAllocator[] {
    this.allocator(this.tracers + this.registry.slotsUsed - 1);
    return this.allocators;
  }

  private takeBlock(kind: number): number {
    const { blocks, sweeper } = this;
    const quota = this.config.lowPause ? LOW_PAUSE_SWEEP_BEFORE_GROWING : SWEEP_BEFORE_GROWING;
    for (let swept = 0; ;) {
      const mayGrow = swept >= quota || !sweeper.pending;
      const block = blocks.takeListed(kind) || (mayGrow ? blocks.takeNew(kind) : 0);
      if (block !== 0 || (mayGrow && !sweeper.pending)) return block;
      swept += sweeper.sweepBatch(quota);
    }
  }
}
