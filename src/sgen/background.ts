import { SgenError, messageOf } from "../platform/errors.js";
import { later } from "../platform/node.js";
import { canBeTerminated, canShareMemory } from "../platform/threads.js";
import { startWorker } from "../platform/workers.js";
import type { SharedHeap } from "./core.js";
import type { Runtime } from "./runtime.js";

export interface WorkerStart {
  readonly shared: SharedHeap;
  readonly clientUrl: string | undefined;
}

const WORKER_FILE = "./collector-worker.js";
/** How often an idle thread moves a cycle on, and how long it then works at it. */
const DRIVE_INTERVAL_MS = 10;
const DRIVE_SLICE_MS = 1;

/**
 * What a thread does for its heap unasked: it runs finalizers and finishes cycles from its event loop, and, if it
 * made the heap, starts the collector workers. None of it keeps the process alive.
 */
export class Background {
  private workersStarted = false;
  private listening = false;
  private cancelTurn: (() => void) | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly isMaker: boolean,
    private readonly onWorkersStarted: () => void,
  ) {
    runtime.collector.afterPause = (queuedFinalizers) => {
      this.startWorkersIfWanted();
      if (queuedFinalizers) this.schedule(0);
      else if (runtime.collector.cycle.isRunning && !this.cancelTurn) this.schedule(DRIVE_INTERVAL_MS);
    };
  }

  /** In a shared heap, work for this thread can also come of another's collection. */
  listen(): void {
    const { workers, session } = this.runtime;
    if (this.listening) return;
    this.listening = true;
    void workers.listen(() => {
      if (!session.closed) this.turn();
      return !session.closed;
    });
  }

  /** Called before the thread detaches. */
  stop(): void {
    const { workers } = this.runtime;
    this.cancelTurn?.();
    if (this.isMaker) workers.retire();
    // The ring is answered from the event loop, when the heap has been closed.
    if (this.listening) workers.ring();
  }

  /** A worker that is terminated in its own pause breaks the heap for all, so an idle one starts none unasked. */
  private get drivesCycle(): boolean {
    return !this.listening || !canBeTerminated() || this.runtime.requests.askedForCycle;
  }

  private schedule(delayMs: number): void {
    this.cancelTurn?.();
    this.cancelTurn = later(() => {
      this.cancelTurn = undefined;
      this.turn();
    }, delayMs);
  }

  private turn(): void {
    const { core, collector, session, requests } = this.runtime;
    if (core.watchdog.broken) return;
    try {
      this.startWorkersIfWanted();
      this.runFinalizers();
      if (!collector.cycle.isRunning || core.types.unsupported || !this.drivesCycle) return;
      const deadline = performance.now() + DRIVE_SLICE_MS;
      session.run(() => {
        while (
          collector.mayCollect &&
          collector.cycle.isRunning &&
          this.drivesCycle &&
          requests.driveCycle() &&
          performance.now() < deadline
        );
      });
      if (collector.cycle.isRunning && !this.cancelTurn) this.schedule(DRIVE_INTERVAL_MS);
    } catch (error) {
      core.report(
        error instanceof SgenError
          ? error
          : new SgenError("CALLBACK_FAILED", messageOf(error), { cause: error }),
      );
    }
  }

  private runFinalizers(): void {
    const { core, roots, finalizers, workers } = this.runtime;
    const { pending } = roots.finalizers;
    if (pending === 0 || !core.types.hasFinalizer) return;
    finalizers.runAll(false);
    if (roots.finalizers.pending === 0) return;
    // What is left may have been waiting for these, on a thread that has its function.
    if (roots.finalizers.pending < pending) workers.ring();
    // The thread that this one waits for may lack the critical ones' functions, or die.
    if (finalizers.stoodBack) this.schedule(DRIVE_INTERVAL_MS);
  }

  private startWorkersIfWanted(): void {
    const { core, workers } = this.runtime;
    if (!this.isMaker || this.workersStarted || !workers.wanted || !canShareMemory) return;
    this.workersStarted = true;
    this.onWorkersStarted();
    const failed = (cause: unknown): void =>
      core.report(
        new SgenError(
          "UNSUPPORTED",
          `A collector worker failed, so the mutators do its work: ${messageOf(cause)}`,
          { cause },
        ),
      );
    const message: WorkerStart = { shared: core.shared, clientUrl: core.client.url };
    const makeWebWorker = (): Worker =>
      new Worker(new URL("./collector-worker.js", import.meta.url), { type: "module" });
    try {
      for (let i = 0; i < core.config.workers; i++)
        startWorker(new URL(WORKER_FILE, import.meta.url).href, makeWebWorker, message, failed);
    } catch (error) {
      failed(error);
    }
  }
}
