import { HEADER_SIZE } from "../../client/layout.js";
import { BLOCK_SIZE } from "../../memory/geometry.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Flag } from "../counters.js";
import { deadCount, liveCount } from "../marks.js";
import { POISON } from "../poison.js";
import type { Blocks } from "./blocks.js";
import { cellSizeOf, cellsOf } from "./size-classes.js";

/** A batch holds the space lock for a few microseconds. */
const BATCH = 32;
/** A fuller block would be swept at every sticky minor for the sake of a few cells, so it waits for a major. */
const YOUNG_MAX_FILL = 7 / 8;

// F64s, under the space lock. The sweep goes down from NEXT to the first block, so that low blocks are listed first.
const NEXT = 0;
const SURVIVING_BLOCKS = 1;
const SURVIVING_BYTES = 2;
const FREED_BYTES = 3;

/**
 * Sweeps blocks. That takes only their bitmaps, so it is cheap, and any thread can do it at any time: a worker in the
 * background, an allocator that needs a block, or a minor that is about to scan one.
 */
export class Sweeper {
  private readonly state = this.core.memory.floats(this.core.map.sweepState);

  constructor(
    private readonly core: Core,
    private readonly blocks: Blocks,
  ) {}

  get pending(): boolean {
    return this.state[NEXT] > this.blocks.first;
  }

  /** These two are final once the sweep is no longer pending. */
  get survivingBlocks(): number {
    return this.state[SURVIVING_BLOCKS];
  }

  get survivingBytes(): number {
    return this.state[SURVIVING_BYTES];
  }

  /** All bytes of cells ever freed. */
  get freedBytes(): number {
    return this.state[FREED_BYTES];
  }

  /** Marking is over, and no allocator holds a block. */
  begin(): void {
    if (this.reportsDead) this.blocks.forEachBlock((block) => this.reportDead(block));
    this.core.spaceLock.run(() => {
      this.blocks.beginEpoch();
      this.state[NEXT] = this.blocks.end;
      this.state[SURVIVING_BLOCKS] = this.state[SURVIVING_BYTES] = 0;
    });
  }

  /** Sticky heap: sweeps just the blocks that may hold young objects. */
  sweepYoung(): void {
    const { state, reportsDead } = this;
    const survivors = [state[SURVIVING_BLOCKS], state[SURVIVING_BYTES]];
    this.core.spaceLock.run(() => {
      for (const block of this.blocks.takeYoung().reverse()) {
        if (reportsDead) this.reportDead(block);
        this.sweep(block, YOUNG_MAX_FILL);
      }
    });
    [state[SURVIVING_BLOCKS], state[SURVIVING_BYTES]] = survivors;
  }

  /** Sweeps about `count` blocks, and lets other threads at the lock in between. */
  advance(count: number): void {
    const { spaceLock, watchdog, registry } = this.core;
    for (; count > 0 && this.pending; count -= BATCH) {
      let contended: boolean;
      spaceLock.acquire();
      try {
        this.sweepBatch();
      } finally {
        contended = spaceLock.release();
      }
      registry.beat();
      if (contended && registry.isCollector(registry.slot)) watchdog.nap(0.1);
    }
  }

  finish(): void {
    this.advance(Infinity);
    // Another thread's last batch is over, and visible, once the lock has been free.
    this.core.spaceLock.run(() => undefined);
  }

  /** Under the space lock. Returns how many blocks it looked at. */
  sweepBatch(maxCount = BATCH): number {
    const { blocks, state } = this;
    const count = Math.max(0, Math.min(maxCount, BATCH, state[NEXT] - blocks.first));
    for (let i = 1; i <= count; i++) this.sweepIfDue(state[NEXT] - i);
    state[NEXT] -= count;
    return count;
  }

  /** The block may turn out empty, and be freed. */
  ensureSwept(block: number): void {
    if (!this.blocks.isSwept(block)) this.core.spaceLock.run(() => this.sweepIfDue(block));
  }

  private sweepIfDue(block: number): void {
    if (this.blocks.kinds[block] !== 0 && !this.blocks.isSwept(block)) this.sweep(block);
  }

  private sweep(block: number, maxFill = 1): void {
    const { blocks, state, core } = this;
    const kind = blocks.kinds[block];
    const counts = core.marks.sweep(block * BLOCK_SIZE, BLOCK_SIZE);
    const live = liveCount(counts);
    state[FREED_BYTES] += deadCount(counts) * cellSizeOf(kind);
    state[SURVIVING_BYTES] += live * cellSizeOf(kind);
    blocks.liveCells[block] = live;

    // A checked heap leaves freed cells unused until the next major, so that a stale Ref finds nothing there.
    const quarantined = core.flags[Flag.QUARANTINE] !== 0 && deadCount(counts) > 0;
    if (live === 0 && !quarantined) return blocks.free(block);
    if (live > 0) state[SURVIVING_BLOCKS]++;
    if (live < cellsOf(kind) * maxFill && !quarantined) blocks.list(block);
    blocks.setSwept(block);
  }

  private get reportsDead(): boolean {
    return this.core.config.debug.poison || this.core.events.wants(Ev.majorSwept);
  }

  /** Reports and poisons in the pause, so that neither depends on when the block is swept. */
  private reportDead(block: number): void {
    const { marks, events, memory, config } = this.core;
    const size = cellSizeOf(this.blocks.kinds[block]);
    let start = 0;
    let end = 0;
    const flush = (): void => {
      if (start === end) return;
      if (config.debug.poison) memory.kernels.fill(start, POISON, end - start);
      events.emit(Ev.majorSwept, start, end - start);
    };
    this.blocks.forEachCell(block, (ref) => {
      if (!marks.isWhite(ref)) return;
      if (ref - HEADER_SIZE !== end) {
        flush();
        start = ref - HEADER_SIZE;
      }
      end = ref - HEADER_SIZE + size;
    });
    flush();
  }
}
