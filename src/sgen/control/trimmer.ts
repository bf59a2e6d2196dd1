import { MIB } from "../../abi/geometry.js";
import { Header } from "../../abi/heap-records.js";
import { ARENA_UNIT } from "../../abi/regions.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { PagePool } from "../../memory/page-pool.js";
import { canDecommit } from "../../platform/decommit.js";
import { hostThreadId, sleep } from "../../platform/threads.js";
import type { Lock } from "../../threads/lock.js";
import type { Workers } from "../../threads/workers.js";
import type { Sweeper } from "../space/major/sweeper.js";
import type { Policy } from "./policy.js";
import type { Session } from "./session.js";

/** Less than this is not worth the page faults of taking it back, nor the loading of the library that gives it. */
export const MIN_SPARE = 16 * MIB;
/** Memory has to stay spare this long before it goes back unasked. */
const SPARE_FOR_MS = 1000;
/** The most that is given back under one hold of the space lock, which takes a few milliseconds. */
const STEP = 32 * MIB;

/** How long a worker waits for the main thread to give everything back. A busy one does so later. */
const MAIN_THREAD_WAIT_MS = 500;

/**
 * Gives free pages back to the system. It runs outside pauses, on a thread that is inside the heap.
 * Node aborts the process if a worker is terminated while it loads koffi, so workers leave this to the main thread
 * whenever that is attached.
 */
export class Trimmer {
  private readonly header = this.memory.ints("header");
  private spareSince: number | undefined;

  constructor(
    private readonly memory: LinearMemory,
    private readonly workers: Workers,
    private readonly spaceLock: Lock,
    private readonly pool: PagePool,
    private readonly sweeper: Sweeper,
    private readonly policy: Policy,
    private readonly session: Session,
  ) {}

  /** Whether the system holds well over what the next cycle needs, or may once the sweep is over. */
  get hasWork(): boolean {
    return (
      this.isAsked ||
      (this.pool.residentBytes >= MIN_SPARE && (this.sweeper.pending || this.spareBytes >= MIN_SPARE))
    );
  }

  /** Called as this thread begins, and ceases, to answer the doorbell. */
  setAnswering(isAnswering: boolean): void {
    if (hostThreadId() === 0) Atomics.add(this.header, Header.mainThreads, isAnswering ? 1 : -1);
  }

  /** Gives back a step's worth of what has been spare for long enough. Returns the milliseconds until it is next due. */
  trimUnasked(): number {
    if (this.isAsked) this.trimAll();
    if (this.sweeper.pending || this.spareBytes < MIN_SPARE) {
      this.spareSince = undefined;
      return Infinity;
    }
    const now = performance.now();
    const waitMs = (this.spareSince ??= now) + SPARE_FOR_MS - now;
    if (waitMs > 0) return waitMs;
    return !this.leavesItToMainThread && this.giveBack(Math.min(this.spareBytes, STEP)) > 0 ? 0 : Infinity;
  }

  trimAll(): void {
    const { header, pool, session } = this;
    session.status.guarded(() => this.sweeper.finish());
    const hasSpare = pool.residentBytes - pool.usedBytes > ARENA_UNIT;
    if (!this.leavesItToMainThread) {
      if (hasSpare) while (this.giveBack(STEP) > 0);
      if (Atomics.exchange(header, Header.trimWanted, 0) !== 0) Atomics.notify(header, Header.trimWanted);
    } else if (hasSpare && this.workers.raise(Header.trimWanted)) {
      session.blocking(() => sleep(header, Header.trimWanted, 1, MAIN_THREAD_WAIT_MS));
    }
  }

  private get leavesItToMainThread(): boolean {
    return Atomics.load(this.header, Header.mainThreads) > 0 && hostThreadId() !== 0;
  }

  private get isAsked(): boolean {
    return Atomics.load(this.header, Header.trimWanted) !== 0 && !this.leavesItToMainThread;
  }

  private get spareBytes(): number {
    return this.pool.residentBytes - this.policy.expectedPeak;
  }

  private giveBack(maxBytes: number): number {
    return canDecommit() ? this.spaceLock.run(() => this.pool.decommit(maxBytes)) : 0;
  }
}
