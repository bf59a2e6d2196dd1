import { BLOCK_SIZE } from "../../../abi/geometry.js";
import { Header } from "../../../abi/heap-records.js";
import { HEADER_SIZE } from "../../../abi/object.js";
import { cellSizeOf, cellsOf, MIXED_KIND } from "../../../abi/size-classes.js";
import { Sweep } from "../../../abi/space-records.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import { assert, seam } from "../../../platform/assert.js";
import type { Lock } from "../../../threads/lock.js";
import type { Registry } from "../../../threads/registry.js";
import type { Disposal } from "../common/disposal.js";
import { deadCount, liveCount, type Marks } from "../common/marks.js";
import type { Blocks } from "./blocks.js";

/** A batch holds the space lock for a few microseconds. */
const BATCH = 32;
/** A fuller block would be swept at every sticky minor for the sake of a few cells, so it waits for a major. */
const YOUNG_MAX_FILL = 7 / 8;

/**
 * Sweeps blocks. That takes only their bitmaps, so it is cheap, and any thread can do it at any time: a worker in the
 * background, an allocator that needs a block, or a minor that is about to scan one.
 *
 * A block is swept in two steps, and its epoch rises by one with each: its white objects are freed, and then its
 * survivors are made white. Either step can be repeated, so a thread may die anywhere in them.
 */
export class Sweeper {
  private readonly state = this.memory.floats("sweep");
  private readonly header = this.memory.words("header");

  constructor(
    private readonly memory: LinearMemory,
    private readonly lock: Lock,
    private readonly registry: Registry,
    private readonly blocks: Blocks,
    private readonly marks: Marks,
    private readonly disposal: Disposal,
    /** Whether survivors become white again. If they stay black, white means young. */
    readonly whitens: boolean,
  ) {}

  get pending(): boolean {
    return this.state[Sweep.next] > this.blocks.first;
  }

  /** These two are final once the sweep is no longer pending. */
  get survivingBlocks(): number {
    return this.state[Sweep.survivingBlocks];
  }

  get survivingBytes(): number {
    return this.state[Sweep.survivingBytes];
  }

  get freedBytes(): number {
    return this.state[Sweep.freedBytes];
  }

  set freedBytes(bytes: number) {
    this.state[Sweep.freedBytes] = bytes;
  }

  /** The epoch that the next sweep begins. */
  get nextEpoch(): number {
    return this.blocks.epoch + 2;
  }

  /** Marking is over, and no allocator holds a block. */
  begin(epoch: number): void {
    const { blocks, state } = this;
    assert(!this.marks.marking, "a sweep begins only when marking is over");
    if (blocks.epoch !== epoch && this.disposal.isWanted)
      blocks.forEachBlock((block) => this.disposeOfDead(block));
    this.lock.run(() => {
      blocks.beginEpoch(epoch);
      state[Sweep.next] = blocks.end;
      state[Sweep.survivingBlocks] = state[Sweep.survivingBytes] = 0;
    });
  }

  /** Sweeps just the blocks that may hold young objects. */
  sweepYoung(): void {
    const { blocks } = this;
    this.lock.run(() => {
      for (const block of blocks.young.toReversed()) {
        if (blocks.kinds[block] === 0) continue;
        if (this.disposal.isWanted) this.disposeOfDead(block);
        this.settle(block, this.freeWhite(block), YOUNG_MAX_FILL);
      }
      blocks.forgetYoung();
    });
  }

  /** Sweeps about `count` blocks, and lets other threads at the lock in between. */
  advance(count: number): void {
    for (; count > 0 && this.pending; count -= BATCH) this.lock.run(() => this.sweepBatch());
  }

  finish(): void {
    this.advance(Infinity);
    // Another thread's last batch is over, and visible, once the lock has been free.
    this.lock.run(() => undefined);
  }

  /** The caller holds the space lock. Returns how many blocks it looked at. */
  sweepBatch(maxCount = BATCH): number {
    const { blocks, state } = this;
    const count = Math.max(0, Math.min(maxCount, BATCH, state[Sweep.next] - blocks.first));
    for (let i = 1; i <= count; i++) this.sweepIfDue(state[Sweep.next] - i);
    state[Sweep.next] -= count;
    this.registry.beat();
    return count;
  }

  /** The block may turn out empty, and be freed. */
  ensureSwept(block: number): void {
    if (!this.blocks.isSwept(block) && !this.lock.isMine) this.lock.run(() => this.sweepIfDue(block));
  }

  private sweepIfDue(block: number): void {
    const { blocks, state } = this;
    const { epoch, epochs } = blocks;
    if (blocks.kinds[block] === 0 || epochs[block] === epoch) return;
    assert(this.lock.isMine, "a block is swept under the space lock");
    const hadDead = epochs[block] !== epoch - 1 && this.freeWhite(block);
    if (!seam("forget the first step of a sweep")) epochs[block] = epoch - 1;
    if (this.whitens) this.marks.whiten(block * BLOCK_SIZE, BLOCK_SIZE);
    state[Sweep.survivingBytes] += this.liveBytesOf(block);
    if (blocks.liveCells[block] > 0) state[Sweep.survivingBlocks]++;
    this.settle(block, hadDead, 1);
    Atomics.store(epochs, block, epoch);
  }

  /** Returns whether it freed anything. */
  private freeWhite(block: number): boolean {
    const { blocks } = this;
    const isMixed = blocks.kinds[block] & MIXED_KIND;
    const bytesBefore = isMixed && this.liveBytesOf(block);
    const counts = this.marks.freeWhite(block * BLOCK_SIZE, BLOCK_SIZE);
    blocks.liveCells[block] = liveCount(counts);
    this.freedBytes += isMixed
      ? bytesBefore - this.liveBytesOf(block)
      : deadCount(counts) * cellSizeOf(blocks.kinds[block]);
    return deadCount(counts) > 0;
  }

  private liveBytesOf(block: number): number {
    const { blocks } = this;
    if (!(blocks.kinds[block] & MIXED_KIND)) return blocks.liveCells[block] * cellSizeOf(blocks.kinds[block]);
    let bytes = 0;
    blocks.forEachCell(block, (ref) => (bytes += blocks.limitOf(ref) - ref + HEADER_SIZE));
    return bytes;
  }

  /** Frees or lists a block. A checked heap leaves freed cells unused for a while, so that a stale Ref finds nothing. */
  private settle(block: number, hadDead: boolean, maxFill: number): void {
    const { blocks } = this;
    const live = blocks.liveCells[block];
    const isQuarantined = hadDead && this.header[Header.quarantine] !== 0;
    if (live === 0) blocks.free(block);
    else if (live < cellsOf(blocks.kinds[block]) * maxFill && !isQuarantined) blocks.list(block);
  }

  /** This is done in the pause, so that neither reports nor poison depend on when the block is swept. */
  private disposeOfDead(block: number): void {
    const { blocks, disposal } = this;
    // The sweep reads the sizes of a mixed block's objects from their headers, so those are not poisoned.
    const isMixed = blocks.kinds[block] & MIXED_KIND;
    let [start, end] = [0, 0];
    const flush = (): void => (isMixed ? disposal.report(start, end) : disposal.dispose(start, end));
    blocks.forEachCell(block, (ref) => {
      if (!this.marks.isWhite(ref)) return;
      if (ref - HEADER_SIZE !== end) {
        flush();
        start = ref - HEADER_SIZE;
      }
      end = blocks.limitOf(ref);
    });
    flush();
  }
}
