import { BLOCK_SHIFT, BLOCK_SIZE } from "../../../abi/geometry.js";
import { cellSizeOf, cellsOf, MOVABLE_KINDS, PINNED_KIND } from "../../../abi/size-classes.js";
import { EvacuationState, Move } from "../../../abi/space-records.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import type { Lock } from "../../../threads/lock.js";
import type { Config } from "../../options/config.js";
import type { Marks } from "../common/marks.js";
import type { Blocks } from "./blocks.js";

/** A size class needs more sparse blocks than this to be worth emptying. */
const MIN_SPARSE_BLOCKS = 5;

/**
 * - `worthwhile`: the sparse blocks, within the limits that the options set.
 * - `urgent`: as many as the free cells of the others can take.
 * - `all`: every block, so that every stale Ref is found out.
 */
export type EvacuationScope = "worthwhile" | "urgent" | "all";

/** Chooses the sparse blocks to empty, for both ways of moving old objects, and keeps track of them. */
export class Evacuation {
  private readonly state = this.memory.words("evacuation");
  private readonly moves = this.memory.bytes("blockMoves");
  private readonly list = this.memory.words("movingBlocks");
  private readonly penalties = this.memory.bytes("blockPenalties");

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly lock: Lock,
    private readonly blocks: Blocks,
    private readonly marks: Marks,
  ) {}

  get movingCount(): number {
    return this.state[EvacuationState.movingBlocks];
  }

  get movingBlocks(): Uint32Array {
    return this.list.subarray(0, this.movingCount);
  }

  moveOf(address: number): number {
    return this.moves[address >>> BLOCK_SHIFT];
  }

  /** Selects blocks, which then serve no allocation. Every block is swept. Returns how many it selected. */
  select(move: number, scope: EvacuationScope): number {
    const { state } = this;
    if (this.config.evacuationThreshold === 0 && scope !== "all") return 0;
    if (state[EvacuationState.delay] > 0 && scope === "worthwhile") {
      state[EvacuationState.delay]--;
      return 0;
    }
    const before = this.movingCount;
    this.lock.run(() =>
      scope === "all" ? this.selectAll(move) : this.selectSparse(move, scope === "urgent"),
    );
    if (this.movingCount > before) state[EvacuationState.delay] = this.config.evacuationDelay;
    return this.movingCount - before;
  }

  /** An object in this block is pinned, so emptying the block is in vain, now and for a while. */
  notePinned(ref: number): void {
    if (this.moveOf(ref) === Move.NONE || this.config.hunts) return;
    this.penalties[ref >>> BLOCK_SHIFT] = this.config.evacuationPinPenalty;
    this.cancel(ref);
  }

  /** A pin points at this cell, which forwards. Its block has to go on saying so after this major. */
  notePinnedForwarder(ref: number): void {
    this.moves[ref >>> BLOCK_SHIFT] = Move.PINNED_FORWARD;
  }

  /** The rest of this block's objects stay. */
  cancel(ref: number): void {
    if (this.moveOf(ref) === Move.EVACUATE) this.moves[ref >>> BLOCK_SHIFT] = Move.FORWARD;
  }

  /** Before a major looks for pins. */
  forgetPins(): void {
    for (const block of this.movingBlocks)
      if (this.moves[block] === Move.PINNED_FORWARD) this.moves[block] = Move.FORWARD;
  }

  /** Forgets the concurrent marker's marks in the evacuating blocks: the finishing pause reaches their objects anew. */
  whitenEvacuating(): void {
    for (const block of this.movingBlocks) {
      if (this.moves[block] === Move.EVACUATE) this.marks.whiten(block * BLOCK_SIZE, BLOCK_SIZE);
    }
  }

  /** A major has rewritten every slot, so only the cells that pins keep still forward. */
  finish(): void {
    const blocks = this.movingBlocks.slice();
    this.state[EvacuationState.movingBlocks] = 0;
    for (const block of blocks) {
      if (this.moves[block] === Move.PINNED_FORWARD) this.add(block, Move.PINNED_FORWARD);
      else this.moves[block] = Move.NONE;
    }
  }

  /** Derives the list from the table, and copies nothing more. */
  rebuild(): void {
    this.state[EvacuationState.movingBlocks] = 0;
    for (let block = this.blocks.first; block < this.blocks.end; block++) {
      if (this.moves[block] !== Move.NONE) this.add(block, Math.max(this.moves[block], Move.FORWARD));
    }
  }

  private add(block: number, move: number): void {
    this.moves[block] = move;
    this.list[this.state[EvacuationState.movingBlocks]++] = block;
  }

  private selectAll(move: number): void {
    for (const kind of MOVABLE_KINDS) this.blocks.unlistAll(kind);
    this.blocks.forEachBlock((block) => {
      if (!(this.blocks.kinds[block] & PINNED_KIND) && this.moves[block] === Move.NONE) this.add(block, move);
    });
  }

  private selectSparse(move: number, urgent: boolean): void {
    const { blocks, config } = this;
    let blocksLeft = urgent ? Infinity : Math.floor((blocks.count * config.evacuationMaxFraction) / 100);
    let bytesLeft = urgent ? Infinity : config.evacuationMaxBytes;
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
        (urgent || liveCells[block] * 100 < cells * this.config.evacuationThreshold)
      );
    });
    if (sparse.length <= (urgent ? 1 : MIN_SPARSE_BLOCKS)) return [];
    const room = listed.reduce((sum, block) => sum + cells - liveCells[block], 0);
    // Each block that is emptied takes its free cells away, and needs cells for its objects: a whole block in all.
    return sparse.sort((a, b) => liveCells[a] - liveCells[b] || b - a).slice(0, Math.floor(room / cells));
  }
}
