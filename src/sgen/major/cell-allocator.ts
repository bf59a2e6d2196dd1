import { HEADER_SIZE } from "../../client/layout.js";
import { BLOCK_SIZE } from "../../memory/geometry.js";
import type { Core } from "../core.js";
import { ALLOCATOR_SIZE } from "../memory-map.js";
import { RUN_CELL_SIZE, RUN_CURSOR, RUN_LIMIT, RUN_SHIFT } from "../trace/layout.js";
import type { Blocks } from "./blocks.js";
import { cellSizeOf, cellsOf } from "./size-classes.js";
import type { Sweeper } from "./sweeper.js";

const CURSOR = RUN_CURSOR / 4;
const LIMIT = RUN_LIMIT / 4;
const CELL_SIZE = RUN_CELL_SIZE / 4;
const RUN_WORDS = (1 << RUN_SHIFT) / 4;

/** Blocks swept for each new one, so that a sweep is over before the heap has grown much. It is often in a pause. */
const SWEEP_BEFORE_GROWING = 64;
const LOW_PAUSE_SWEEP_BEFORE_GROWING = 4;

/**
 * Allocates in the major heap. For each kind of cell it walks one block, and takes the cells whose allocated bit is
 * clear; there are no free lists. Each thread has one, and so has each tracer. `promote.part.wat` does the same walk.
 */
export class CellAllocator {
  readonly address: number;
  private readonly runs: Uint32Array;
  /** All bytes of cells that this allocator has ever taken. It lies where the run of kind 0 would. */
  private readonly taken: Float64Array;

  constructor(
    private readonly core: Core,
    private readonly blocks: Blocks,
    private readonly sweeper: Sweeper,
    index: number,
  ) {
    this.address = core.map.allocators.start + index * ALLOCATOR_SIZE;
    this.runs = core.memory.words({ start: this.address, size: ALLOCATOR_SIZE });
    this.taken = core.memory.floats({ start: this.address, size: 8 });
  }

  get takenBytes(): number {
    return this.taken[0];
  }

  addTakenBytes(bytes: number): void {
    this.taken[0] += bytes;
  }

  /** The Ref of the next free cell in the present block, or 0. The cell is not zeroed, nor taken yet. */
  peek(kind: number): number {
    const { runs } = this;
    const run = kind * RUN_WORDS;
    let ref = runs[run + CURSOR];
    while (ref < runs[run + LIMIT] && this.core.marks.isAllocated(ref)) ref += runs[run + CELL_SIZE];
    runs[run + CURSOR] = ref;
    return ref < runs[run + LIMIT] ? ref : 0;
  }

  /** As `peek`, moving on to another block if need be. */
  find(kind: number): number {
    return this.peek(kind) || (this.nextBlock(kind) ? this.peek(kind) : 0);
  }

  /** How many cells in a row are free, starting with the one just found. */
  freeCells(kind: number, max: number): number {
    const { runs } = this;
    const run = kind * RUN_WORDS;
    const size = runs[run + CELL_SIZE];
    const limit = Math.min(runs[run + LIMIT], runs[run + CURSOR] + max * size);
    return Math.ceil((this.core.marks.nextAllocated(runs[run + CURSOR], limit) - runs[run + CURSOR]) / size);
  }

  /** Takes the cells just found, which now hold finished objects. */
  take(kind: number, count = 1): void {
    const { runs } = this;
    const run = kind * RUN_WORDS;
    const size = runs[run + CELL_SIZE];
    this.core.marks.add(runs[run + CURSOR], count, size);
    runs[run + CURSOR] += count * size;
    this.taken[0] += count * size;
  }

  /** Undoes the last `take` of one cell. */
  giveBack(kind: number): void {
    const { runs } = this;
    const run = kind * RUN_WORDS;
    runs[run + CURSOR] -= runs[run + CELL_SIZE];
    this.core.marks.remove(runs[run + CURSOR]);
    this.taken[0] -= runs[run + CELL_SIZE];
  }

  /** Lets go of every block. The next sweep lists those that have room. */
  reset(): void {
    this.runs.fill(0, RUN_WORDS);
  }

  private nextBlock(kind: number): boolean {
    const block = this.core.spaceLock.run(() => this.takeBlock(kind));
    if (block === 0) return false;
    const run = kind * RUN_WORDS;
    this.runs[run + CELL_SIZE] = cellSizeOf(kind);
    this.runs[run + CURSOR] = block * BLOCK_SIZE + HEADER_SIZE;
    this.runs[run + LIMIT] = this.runs[run + CURSOR] + cellsOf(kind) * cellSizeOf(kind);
    return true;
  }

  private takeBlock(kind: number): number {
    const { blocks, sweeper } = this;
    const quota = this.core.config.lowPause ? LOW_PAUSE_SWEEP_BEFORE_GROWING : SWEEP_BEFORE_GROWING;
    for (let swept = 0; ;) {
      const mayGrow = swept >= quota || !sweeper.pending;
      const block = blocks.takeListed(kind) || (mayGrow ? blocks.takeNew(kind) : 0);
      if (block !== 0 || (mayGrow && !sweeper.pending)) return block;
      swept += sweeper.sweepBatch(quota);
    }
  }
}
