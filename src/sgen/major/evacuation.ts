import { BLOCK_SHIFT, BLOCK_SIZE } from "../../memory/geometry.js";
import type { Core } from "../core.js";
import type { Blocks } from "./blocks.js";
import { MOVABLE_KINDS, cellSizeOf, cellsOf } from "./size-classes.js";

/** What is happening to a block's objects. */
export const Move = {
  NONE: 0,
  /** The major's pause copies them out as it reaches them. */
  EVACUATE: 1,
  /** Some may have been copied out already, and left cells that forward. No pause copies any more. */
  FORWARD: 2,
} as const;

/** A size class needs more sparse blocks than this to be worth emptying. */
const MIN_SPARSE_BLOCKS = 5;

// Written in pauses.
const MOVING_BLOCKS = 0;
const DELAY = 1;

/** Chooses the sparse blocks to empty, for both ways of moving old objects, and keeps track of them. */
export class Evacuation {
  private readonly state = this.core.memory.words(this.core.map.evacuationState);
  private readonly moves = this.core.memory.bytes(this.core.map.blockMoves);
  private readonly list = this.core.memory.words(this.core.map.movingBlocks);
  private readonly penalties: Uint16Array;

  constructor(
    private readonly core: Core,
    private readonly blocks: Blocks,
  ) {
    const { start, size } = core.map.blockPenalties;
    this.penalties = new Uint16Array(core.memory.buffer, start, size / 2);
  }

  get movingCount(): number {
    return this.state[MOVING_BLOCKS];
  }

  get movingBlocks(): Uint32Array {
    return this.list.subarray(0, this.movingCount);
  }

  moveOf(address: number): number {
    return this.moves[address >>> BLOCK_SHIFT];
  }

  /** Selects blocks, which then serve no allocation. Every block is swept. `urgent` ignores the caps and the delay. */
  select(move: number, urgent: boolean): number {
    const { blocks, state } = this;
    const { evacuationThreshold, evacuationMaxFraction, evacuationMaxBytes, evacuationDelay } =
      this.core.config;
    if (evacuationThreshold === 0) return 0;
    if (state[DELAY] > 0 && !urgent) {
      state[DELAY]--;
      return 0;
    }

    let blocksLeft = urgent ? Infinity : Math.floor((blocks.count * evacuationMaxFraction) / 100);
    let bytesLeft = urgent ? Infinity : evacuationMaxBytes;
    const before = this.movingCount;
    for (const kind of MOVABLE_KINDS) {
      const listed = blocks.unlistAll(kind);
      for (const block of this.worthEmptying(kind, listed, urgent)) {
        const bytes = blocks.liveCells[block] * cellSizeOf(kind);
        if (blocksLeft < 1 || bytes > bytesLeft) break;
        blocksLeft--;
        bytesLeft -= bytes;
        this.add(block, move);
      }
      for (const block of listed.reverse()) if (this.moves[block] === Move.NONE) blocks.list(block);
    }
    if (this.movingCount > before) state[DELAY] = evacuationDelay;
    return this.movingCount - before;
  }

  /** An object in this block is pinned, so emptying the block is in vain, now and for a while. */
  notePinned(ref: number): void {
    const block = ref >>> BLOCK_SHIFT;
    if (this.moves[block] === Move.NONE) return;
    this.penalties[block] = Math.min(this.core.config.evacuationPinPenalty, 0xffff);
    this.cancel(ref);
  }

  /** The rest of this block's objects stay. */
  cancel(ref: number): void {
    if (this.moveOf(ref) === Move.EVACUATE) this.moves[ref >>> BLOCK_SHIFT] = Move.FORWARD;
  }

  /** Forgets the concurrent marker's marks in the evacuating blocks: the finishing pause reaches their objects anew. */
  whitenEvacuating(): void {
    for (const block of this.movingBlocks) {
      if (this.moves[block] === Move.EVACUATE) this.core.marks.whiten(block * BLOCK_SIZE, BLOCK_SIZE);
    }
  }

  /** A major has rewritten every slot. Only the blocks of `forwarders`, which pins keep, still forward. */
  finish(forwarders: Iterable<number>): void {
    for (const block of this.movingBlocks) this.moves[block] = Move.NONE;
    this.state[MOVING_BLOCKS] = 0;
    for (const ref of forwarders)
      if (this.moveOf(ref) === Move.NONE) this.add(ref >>> BLOCK_SHIFT, Move.FORWARD);
  }

  private add(block: number, move: number): void {
    this.moves[block] = move;
    this.list[this.state[MOVING_BLOCKS]++] = block;
  }

  /** The sparsest blocks, for as long as their objects fit into the others of their kind. */
  private worthEmptying(kind: number, listed: readonly number[], urgent: boolean): number[] {
    const { liveCells } = this.blocks;
    const cells = cellsOf(kind);
    const sparse = listed.filter((block) => {
      if (this.penalties[block] > 0 && !urgent) {
        this.penalties[block]--;
        return false;
      }
      return (
        this.moves[block] === Move.NONE &&
        liveCells[block] * 100 < cells * this.core.config.evacuationThreshold
      );
    });
    if (sparse.length <= (urgent ? 1 : MIN_SPARSE_BLOCKS)) return [];
    const room = listed.reduce((sum, block) => sum + cells - liveCells[block], 0);
    // Each block that is emptied takes its free cells away, and needs cells for its objects: a whole block in all.
    return sparse.sort((a, b) => liveCells[a] - liveCells[b] || b - a).slice(0, Math.floor(room / cells));
  }
}
