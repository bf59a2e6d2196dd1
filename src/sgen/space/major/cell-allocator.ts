import { BLOCK_SIZE } from "../../../abi/geometry.js";
import { HEADER_SIZE } from "../../../abi/object.js";
import { cellSizeOf, cellsOf, KINDS, MOVABLE_KINDS } from "../../../abi/size-classes.js";
import { Allocator, Run } from "../../../abi/space-records.js";
import type { VTable } from "../../../client/vtable.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import { assert } from "../../../platform/assert.js";
import type { Marks } from "../common/marks.js";

const RUN_WORDS = Run.BYTES / 4;

/**
 * Allocates in the major heap. For each kind of cell it walks one block, and takes the cells whose allocated bit is
 * clear; there are no free lists. Each thread has one, and so has each tracer, whose kernel does the same walk.
 */
export class CellAllocator {
  private readonly runs = new Uint32Array(this.memory.buffer, this.address, Allocator.BYTES / 4);
  private readonly totals = new Float64Array(this.memory.buffer, this.address, Allocator.BYTES / 8);

  constructor(
    private readonly memory: LinearMemory,
    private readonly marks: Marks,
    /** Returns a block of this kind that is then this allocator's alone, or 0. */
    private readonly takeBlock: (kind: number) => number,
    readonly address: number,
  ) {}

  get takenBytes(): number {
    return this.totals[Allocator.takenBytes];
  }

  addTakenBytes(bytes: number): void {
    this.totals[Allocator.takenBytes] += bytes;
  }

  /** The Ref of the next free cell in the present block that `spares` does not, or 0. The cell is not zeroed, nor taken yet. */
  peek(kind: number, spares?: (ref: number) => boolean): number {
    const { runs } = this;
    const run = kind * RUN_WORDS;
    let ref = runs[run + Run.cursor];
    while (ref < runs[run + Run.limit] && (this.marks.isAllocated(ref) || spares?.(ref)))
      ref += runs[run + Run.cellSize];
    runs[run + Run.cursor] = ref;
    return ref < runs[run + Run.limit] ? ref : 0;
  }

  /** As `peek`, moving on to another block if need be. */
  find(kind: number, spares?: (ref: number) => boolean): number {
    let ref;
    while ((ref = this.peek(kind, spares)) === 0 && this.nextBlock(kind));
    return ref;
  }

  /**
   * Makes zeroed objects from the cell just found on, and returns how many. They lie side by side, or if `chained` is
   * set they lie anywhere in the block, and each one's first word points to the next.
   */
  make(kind: number, type: VTable, maxCount: number, chained = false): number {
    const { allocatedBits } = this.memory.map;
    const run = this.address + kind * Run.BYTES;
    const limit = Math.min(maxCount, BLOCK_SIZE);
    const count = this.memory.kernels.makeObjects(
      run,
      type.address,
      limit,
      Number(chained),
      allocatedBits.start,
      this.whiteBits,
    );
    this.addTakenBytes(count * this.runs[kind * RUN_WORDS + Run.cellSize]);
    return count;
  }

  /** Lets objects be made in the present block with no more than a header and a step of the cursor. */
  open(kind: number): void {
    if (this.runs[kind * RUN_WORDS + Run.unrecorded] !== 0) return;
    this.runs[Allocator.hasOpenRuns] = 1;
    this.memory.kernels.openRun(this.address + kind * Run.BYTES, this.memory.map.allocatedBits.start);
  }

  close(kind: number): void {
    const run = kind * RUN_WORDS;
    if (this.runs[run + Run.unrecorded] === 0) return;
    const { kernels, map } = this.memory;
    const count = kernels.closeRun(this.address + kind * Run.BYTES, map.allocatedBits.start, this.whiteBits);
    this.addTakenBytes(count * this.runs[run + Run.cellSize]);
  }

  closeAll(): void {
    if (this.runs[Allocator.hasOpenRuns] === 0) return;
    for (const kind of MOVABLE_KINDS) this.close(kind);
    this.runs[Allocator.hasOpenRuns] = 0;
  }

  /** Takes the cell just found, which now holds a finished object. */
  take(kind: number): void {
    const run = kind * RUN_WORDS;
    assert(!this.marks.isAllocated(this.runs[run + Run.cursor]), "a cell is taken once");
    this.marks.add(this.runs[run + Run.cursor]);
    this.addTakenBytes(this.runs[run + Run.cellSize]);
  }

  /** Undoes `take`. */
  giveBack(kind: number): void {
    const run = kind * RUN_WORDS;
    this.marks.remove(this.runs[run + Run.cursor]);
    this.addTakenBytes(-this.runs[run + Run.cellSize]);
  }

  /** Lets go of every block. The next sweep lists those that have room. */
  reset(): void {
    assert(
      MOVABLE_KINDS.every((kind) => this.runs[kind * RUN_WORDS + Run.unrecorded] === 0),
      "no open run is let go with its objects unrecorded",
    );
    this.runs.fill(0, 0, KINDS * RUN_WORDS);
  }

  /** New objects are black while a major marks, which the kernels are told by a bitmap at 0. */
  private get whiteBits(): number {
    return this.marks.marking ? 0 : this.memory.map.whiteBits.start;
  }

  private nextBlock(kind: number): boolean {
    this.close(kind);
    const [size, cells] = [cellSizeOf(kind), cellsOf(kind)];
    const block = this.takeBlock(kind);
    if (block === 0) return false;
    const run = kind * RUN_WORDS;
    this.runs[run + Run.cellSize] = size;
    this.runs[run + Run.cursor] = block * BLOCK_SIZE + HEADER_SIZE;
    this.runs[run + Run.limit] = block * BLOCK_SIZE + HEADER_SIZE + cells * size;
    return true;
  }
}
