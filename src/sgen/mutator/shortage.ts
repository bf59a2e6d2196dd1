import { alignUp, BLOCK_SIZE, PAGE_SIZE } from "../../abi/geometry.js";
import { Counters } from "../../abi/heap-records.js";
import { MAX_SMALL_SIZE } from "../../abi/object.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { OutOfMemoryError, SgenError } from "../../platform/errors.js";
import type { Outcome } from "../../protocol/events.js";
import type { Collector } from "../control/collector.js";
import type { FinalizerRunner } from "../control/finalizer-runner.js";
import type { Session } from "../control/session.js";
import type { Config } from "../options/config.js";
import type { PageMover } from "../plan/page-mover.js";
import type { Spaces } from "../space/spaces.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";

/** What an allocation does when the heap or the finalizer table is full, or nearly. */
export class Shortage {
  private readonly counters = this.memory.floats("counters");

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly spaces: Spaces,
    private readonly table: FinalizerTable,
    private readonly mover: PageMover,
    private readonly session: Session,
    private readonly collector: Collector,
    private readonly finalizers: FinalizerRunner,
  ) {}

  /**
   * Calls `take` until it finds memory: after a major, after a second that evacuates what the first found sparse, and
   * after the pages have been moved together. It returns 0 when there is none.
   */
  insist(size: number, take: () => number): number {
    const { collector } = this;
    const { pool } = this.spaces;
    let result = take();
    if (result !== 0) return result;
    if (this.session.status.criticalDepth > 0) {
      throw new SgenError(
        "CRITICAL_REGION",
        `Allocating ${size} bytes needs a collection, which a critical region forbids`,
      );
    }
    if (size > pool.limit) throw this.outOfMemory(size);
    collector.submitMajor("hard-limit", () => (result = take()), size);
    if (result !== 0) return result;
    let pinnedBytes = 0;
    const work = (): Outcome => {
      collector.collectMajor("hard-limit", true);
      this.compactPages(size);
      return "completed";
    };
    const beforeRestart = (): void => {
      if ((result = take()) === 0)
        pinnedBytes = this.spaces.nursery.exists ? this.mover.pinnedBytes : pool.usedBytes;
    };
    collector.submit({
      trigger: "hard-limit",
      generation: 1,
      requested: size,
      insistent: true,
      work,
      beforeRestart,
    });
    if (result === 0) throw this.outOfMemory(size, pinnedBytes);
    return result;
  }

  /** A loop that never returns to the event loop would otherwise fill the table or the heap with dead objects. */
  makeRoomForFinalizer(): void {
    const { table, session } = this;
    const { pool } = this.spaces;
    if (table.isFull && session.status.criticalDepth === 0) this.collector.submitMajor("hard-limit");
    if (table.isBackedUp || (pool.usedBytes > pool.limit / 2 && table.pending > 0))
      session.deferPastRun(this.runFinalizers);
    if (table.isFull) throw table.fullError();
  }

  /** In a pause, just after a major. */
  private compactPages(size: number): void {
    const { collector } = this;
    const { pool } = this.spaces;
    // Any run of two blocks holds an aligned one.
    const run = size > MAX_SMALL_SIZE ? alignUp(size, PAGE_SIZE) : 2 * BLOCK_SIZE;
    const isFragmented = (): boolean => pool.usedBytes + run <= pool.limit && pool.findPages(run) === 0;
    if (!isFragmented()) return;
    this.counters[Counters.pageCompactions]++;
    collector.movePages((mover) => mover.slide());
    if (!isFragmented()) return;
    collector.movePages((mover) => mover.segregate());
    collector.movePages((mover) => mover.slide());
  }

  private readonly runFinalizers = (): void => void this.finalizers.runAll(false);

  private outOfMemory(size: number, pinnedBytes?: number): OutOfMemoryError {
    const { pool, major, large, frozen } = this.spaces;
    const { pending } = this.table;
    const live = major.usedBytes + large.bytes + frozen.bytes;
    const limit = `the ${pool.limit} bytes that maxHeapSize ${this.config.maxHeapSize} leaves for old objects`;
    const pinned = pinnedBytes === undefined ? "" : `, and ${pinnedBytes} are on pinned pages`;
    const advice = pending > 0 ? `; ${pending} dead objects await runFinalizers()` : "";
    return new OutOfMemoryError(
      `Out of memory allocating ${size} bytes: of ${limit}, ${live} are live, ${pool.limit - pool.usedBytes} are free${pinned}${advice}`,
    );
  }
}
