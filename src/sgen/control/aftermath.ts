import { Collection } from "../../abi/heap-records.js";
import type { Client } from "../../client/client.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { PagePool } from "../../memory/page-pool.js";
import { type ErrorReporter, messageOf, SgenError } from "../../platform/errors.js";
import type { Workers } from "../../threads/workers.js";
import type { Config } from "../options/config.js";
import type { ConcurrentCycle } from "../plan/plan.js";
import type { Sweeper } from "../space/major/sweeper.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";
import type { Alarm } from "./alarm.js";
import { MIN_SPARE } from "./trimmer.js";

/** Blocks that a mutator sweeps after a pause, when no worker does. */
const SWEEP_STEP = 1024;
const LOW_PAUSE_SWEEP_STEP = 192;
/** How soon an idle thread takes up the rest of a major. */
export const DRIVE_INTERVAL_MS = 10;

/** Starts the work that a collection leaves, on the thread that collected, before it passes a safepoint. */
export class Aftermath {
  private readonly collection = this.memory.words("collection");
  private hasQueuedFinalizers = false;

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly client: Client,
    private readonly report: ErrorReporter,
    private readonly workers: Workers,
    private readonly alarm: Alarm,
    private readonly pool: PagePool,
    private readonly sweeper: Sweeper,
    private readonly finalizers: FinalizerTable,
    private readonly cycle: ConcurrentCycle | undefined,
  ) {}

  /** The world runs again, but this thread still has the collector's lock. */
  moveOn(): void {
    const { workers, sweeper, config } = this;
    const sweepsOnWorker = sweeper.pending && config.concurrentSweep && workers.anyReady;
    this.hasQueuedFinalizers = this.collection[Collection.queuedFinalizers] !== 0;
    this.collection[Collection.queuedFinalizers] = 0;
    if (sweepsOnWorker || this.cycle?.isRunning) workers.wake();
    if (this.hasQueuedFinalizers) workers.ring();
    if (!sweepsOnWorker) sweeper.advance(config.lowPause ? LOW_PAUSE_SWEEP_STEP : SWEEP_STEP);
  }

  /** This thread holds no lock. */
  tellClient(didMajor: boolean): void {
    // This thread may never return to its event loop, so the others are told that there may be pages to give back.
    if (didMajor && !this.cycle?.isRunning && this.pool.residentBytes >= MIN_SPARE) this.workers.ring();
    if (this.hasQueuedFinalizers) this.alarm.set(0);
    else if (didMajor || this.cycle?.isRunning) this.alarm.set(DRIVE_INTERVAL_MS);
    try {
      if (this.hasQueuedFinalizers) this.client.finalizersPending?.(this.finalizers.pending);
    } catch (cause) {
      this.report(
        new SgenError("CALLBACK_FAILED", `The client's finalizersPending threw: ${messageOf(cause)}`, {
          cause,
        }),
      );
    }
  }
}
