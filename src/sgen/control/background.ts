import { type ErrorReporter, messageOf, SgenError } from "../../platform/errors.js";
import { soon } from "../../platform/node.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { Workers } from "../../threads/workers.js";
import type { Sweeper } from "../space/major/sweeper.js";
import type { TypeTable } from "../types/type-table.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";
import { DRIVE_INTERVAL_MS } from "./aftermath.js";
import type { Alarm } from "./alarm.js";
import type { Collector } from "./collector.js";
import type { FinalizerRunner } from "./finalizer-runner.js";
import type { QuietMajors } from "./quiet-majors.js";
import type { Requests } from "./requests.js";
import type { Session } from "./session.js";
import type { Trimmer } from "./trimmer.js";

/** How long an idle thread works at a cycle or a sweep in one turn. */
const DRIVE_SLICE_MS = 1;
/** Blocks that it sweeps in one. */
const SWEEP_STEP = 2048;

/**
 * What a thread does for its heap unasked: it runs finalizers, finishes cycles and gives memory back, and if it is the
 * heap's creator it starts the collector workers. None of it keeps the process alive.
 */
export class Background {
  private cancelListening: (() => void) | undefined;

  constructor(
    private readonly report: ErrorReporter,
    private readonly watchdog: Watchdog,
    private readonly workers: Workers,
    private readonly types: TypeTable,
    private readonly sweeper: Sweeper,
    private readonly table: FinalizerTable,
    private readonly alarm: Alarm,
    private readonly session: Session,
    private readonly collector: Collector,
    private readonly requests: Requests,
    private readonly finalizers: FinalizerRunner,
    private readonly trimmer: Trimmer,
    private readonly quietMajors: QuietMajors,
  ) {
    alarm.onTurn((isIdle) => (isIdle ? this.idleTurn() : this.busyTurn()));
  }

  /** In a shared heap, work for this thread can also come of another's collection. */
  listen(): void {
    const { status } = this.session;
    const answer = (): boolean => {
      if (status.closed) return false;
      this.alarm.ring(true);
      return true;
    };
    this.trimmer.setAnswering(true);
    // A wait cannot be taken back, and would keep a heap that is closed in this same turn until the event loop runs.
    this.cancelListening = soon(() => void this.workers.listen(answer));
  }

  /** Called before the thread detaches. */
  stop(): void {
    this.alarm.close();
    if (!this.cancelListening) return;
    this.cancelListening();
    this.trimmer.setAnswering(false);
    // The ring is answered from the event loop, when the heap has been closed.
    this.workers.ring();
  }

  private busyTurn(): void {
    this.trimmer.trimUnasked();
    this.startQuietMajor();
  }

  private startQuietMajor(): void {
    const { delayMs } = this.quietMajors;
    if (delayMs <= 0) this.quietMajors.start();
    else if (delayMs < Infinity) this.alarm.setWeakly(delayMs);
  }

  private idleTurn(): void {
    if (this.watchdog.broken) return;
    try {
      this.runFinalizers();
      this.startQuietMajor();
      if (!this.collector.isCycleRunning) this.trim();
      else if (!this.types.unsupported) this.driveCycle();
    } catch (cause) {
      this.report(
        cause instanceof SgenError ? cause : new SgenError("CALLBACK_FAILED", messageOf(cause), { cause }),
      );
    }
  }

  private driveCycle(): void {
    const { collector } = this;
    const deadline = performance.now() + DRIVE_SLICE_MS;
    this.session.run(() => {
      while (
        collector.mayCollect &&
        collector.isCycleRunning &&
        this.requests.driveCycle() &&
        performance.now() < deadline
      );
    });
    this.alarm.set(DRIVE_INTERVAL_MS);
  }

  private trim(): void {
    const { trimmer, sweeper } = this;
    if (!trimmer.hasWork) return;
    const delayMs = this.session.run(() => {
      this.session.status.guarded(() => sweeper.advance(SWEEP_STEP));
      return sweeper.pending ? DRIVE_INTERVAL_MS : trimmer.trimUnasked();
    });
    if (delayMs < Infinity) this.alarm.set(delayMs);
  }

  private runFinalizers(): void {
    const { table, finalizers } = this;
    const { pending } = table;
    if (pending === 0 || !this.types.hasFinalizer) return;
    finalizers.runAll(false);
    if (table.pending === 0) return;
    // Critical finalizers wait for ordinary ones, so another thread may be able to run those that are left.
    if (table.pending < pending) this.workers.ring();
    // Another thread is in an ordinary finalizer. It may die, or be unable to run the critical ones, so this one looks again.
    if (finalizers.stoodBack) this.alarm.set(DRIVE_INTERVAL_MS);
  }
}
