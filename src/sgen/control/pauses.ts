import { Collection, Counters, Header, Stop } from "../../abi/heap-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { callerFrames } from "../../platform/call-site.js";
import type { Clocks } from "../../platform/clocks.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Lateness } from "../../threads/lateness.js";
import type { Registry } from "../../threads/registry.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { World } from "../../threads/world.js";
import type { Roots } from "../roots/roots.js";
import type { MajorHeap } from "../space/major/major-heap.js";
import { TraceInterrupted } from "../trace/parallel.js";
import type { Aftermath } from "./aftermath.js";
import type { Recovery } from "./recovery.js";

export interface PauseJob {
  /** Asked each time this thread has waited for the lock: whether another thread's pause did the job. */
  isUnnecessary?(): boolean;
  /** Called with the lock held, before the world is asked to stop. */
  announce?(): void;
  /** Also looks for threads that died outside the heap, which costs a system call for each thread. */
  readonly reaps?: boolean;
  /** What it throws reaches the caller once the world runs again. */
  body(): void;
}

/** About what it takes to wake a thread. */
const WAKE_MS = 0.1;
/** A thread that keeps a pause waiting this long is late. */
const LATE_MS = 10;
const LATE_STACK_DEPTH = 12;
const RECOVERY: PauseJob = { reaps: true, body: () => undefined };

/** Stops the world, or waits while another thread has. The caller has put its roots where a collector finds them. */
export class Pauses {
  /** This thread has the world stopped. */
  holding = false;
  /** A wait or a collection failed, and left this thread with no right to touch the heap. */
  isAdrift = false;
  /** When this thread last gave the lock up to one that was waiting. */
  private yieldedAt = -Infinity;
  private readonly header = this.memory.words("header");
  private readonly collection = this.memory.words("collection");
  private readonly times = this.memory.floats("collection");
  private readonly counters = this.memory.floats("counters");
  private readonly lock = this.world.collectorLock;

  constructor(
    private readonly memory: LinearMemory,
    private readonly clocks: Clocks,
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
    private readonly world: World,
    private readonly lateness: Lateness,
    private readonly events: Events,
    private readonly major: MajorHeap,
    private readonly roots: Roots,
    private readonly recovery: Recovery,
    private readonly aftermath: Aftermath,
  ) {}

  /** Returns false if the pause was unnecessary. */
  run(job: PauseJob): boolean {
    const { lock, world } = this;
    // Without this, a thread that collects in a loop would keep the lock from one that has to be woken for it.
    if (performance.now() - this.yieldedAt < WAKE_MS) this.outside(() => this.watchdog.nap(WAKE_MS));
    for (let isFirst = true; !job.isUnnecessary?.(); isFirst = false) {
      if (this.attempt(job, (task) => lock.tryRun(task))) return true;
      // Parking is the quicker way to sit out a pause, but only waiting on the lock gets this thread its turn.
      if (isFirst && world.stopRequested) this.park();
      else if (
        !this.outside(() => lock.awaitRelease()) &&
        this.attempt(job, (task) => lock.takeOverAndRun(task))
      )
        return true;
    }
    return false;
  }

  /** Waits out the pause in progress. If its thread is gone, this one takes its place. */
  park(): void {
    const { recovery, watchdog } = this;
    let isOverdue: (() => boolean) | undefined;
    this.isAdrift = true;
    while (!this.world.park()) {
      const missing = recovery.isHeapWhole ? undefined : recovery.missingCallback;
      if (!missing && this.attempt(RECOVERY, (task) => this.lock.takeOverAndRun(task))) break;
      if (missing && (isOverdue ??= watchdog.startTimer())()) throw missing;
      watchdog.nap();
    }
    this.isAdrift = false;
  }

  /** Runs collections, in a job's body. */
  collect(work: () => void): void {
    const { recovery } = this;
    try {
      work();
    } catch (cause) {
      this.header[Header.recoveryDue] = 1;
      if (!(cause instanceof TraceInterrupted)) throw recovery.escalate(cause, !recovery.isHeapWhole);
      this.collect(() => this.recover([]));
    }
  }

  /** Says that this pause has worked on the old generation. */
  noteMajor(): void {
    this.collection[Collection.pauseGeneration] = 1;
  }

  /** Called by a running thread that has just seen a request to stop, so that one that was slow to is named. */
  noteArrival(): void {
    const waitedMs = this.clocks.shared() - this.times[Collection.pauseStart];
    if (waitedMs < LATE_MS || this.header[Header.stop] !== Stop.REQUESTED) return;
    const { registry } = this;
    const stack = callerFrames(LATE_STACK_DEPTH).join("\n");
    this.lateness.add(waitedMs, stack);
    this.events.emit(
      Ev.threadLate,
      registry.id,
      Math.round(waitedMs * 1000),
      registry.nameOf(registry.slot),
      stack,
    );
  }

  private outside<T>(wait: () => T): T {
    this.isAdrift = true;
    this.world.leave();
    const result = wait();
    if (!this.world.enter()) this.park();
    this.isAdrift = false;
    return result;
  }

  /** Returns false if `hold` did not get the lock. */
  private attempt(job: PauseJob, hold: (task: () => boolean) => boolean | undefined): boolean {
    const { counters, aftermath } = this;
    const failures: unknown[] = [];
    let hasCollected = false;
    let didMajor = false;
    const held = hold(() => {
      const traces = counters[Counters.traces];
      this.pause(job, failures);
      hasCollected = counters[Counters.traces] !== traces && !this.watchdog.broken;
      didMajor = this.collection[Collection.pauseGeneration] === 1;
      if (hasCollected) aftermath.moveOn();
      if (this.lock.isContended) this.yieldedAt = performance.now();
      return true;
    });
    if (hasCollected) aftermath.tellClient(didMajor);
    if (failures.length > 0) throw failures[0];
    return held === true;
  }

  /** It throws, and so abandons the lock with the world still stopped, only if the heap is not whole. */
  private pause(job: PauseJob, failures: unknown[]): void {
    const { events, world, collection, recovery } = this;
    this.isAdrift = true;
    collection[Collection.pauseGeneration] = 0;
    events.emit(Ev.locked);
    job.announce?.();
    this.times[Collection.pauseStart] = this.clocks.shared();
    events.emit(Ev.worldStopBegin);
    try {
      const diedRunning = world.stop();
      this.holding = true;
      this.major.closeRuns();
      this.drainLogs();
      events.emit(Ev.worldStopEnd);
      // A thread that died while running may have been anywhere.
      if (diedRunning.length > 0) Atomics.store(this.header, Header.recoveryDue, 1);
      if (recovery.isDue && !recovery.missingCallback) this.collect(() => this.recover(diedRunning));
      else this.reap(job.reaps ? this.registry.dead() : diedRunning);
      job.body();
    } catch (error) {
      if (!recovery.isHeapWhole && !this.watchdog.broken) {
        this.holding = false;
        throw error;
      }
      failures.push(error);
    }
    events.emit(Ev.worldRestartBegin, collection[Collection.pauseGeneration]);
    if (this.holding) this.count();
    this.holding = false;
    events.logs.nextEpoch(false);
    events.emit(Ev.worldRestartEnd, collection[Collection.pauseGeneration]);
    events.emit(Ev.unlocked);
    events.logs.flush();
    world.restart();
    this.isAdrift = false;
  }

  private drainLogs(): void {
    const { registry } = this;
    const { logs } = this.events;
    if (!logs.any) return;
    // A collector worker writes its own buffer out before it lets a pause begin.
    for (const slot of registry.slots())
      if (slot !== registry.slot && !registry.isCollector(slot)) logs.drain(slot);
    if (this.events.full) logs.flush();
    logs.nextEpoch(true);
  }

  private recover(diedRunning: readonly number[]): void {
    this.noteMajor();
    this.recovery.finishInterrupted();
    this.reap([...new Set([...diedRunning, ...this.registry.dead()])]);
    this.recovery.rebuildAndCollect();
  }

  /** Clears up after dead threads. A slot is freed last, so that this is done again if it is cut short. */
  private reap(slots: readonly number[]): void {
    const { events, registry, roots } = this;
    for (const slot of slots) {
      events.logs.drain(slot);
      roots.handles.freeLocal(slot);
      events.emit(Ev.threadDetach, registry.idOf(slot), 1);
      events.hub.releaseThread(slot);
      events.logs.stopLateOf(registry.idOf(slot));
      roots.threads.of(slot).reset();
      registry.free(slot);
    }
  }

  private count(): void {
    const { counters } = this;
    const now = this.clocks.shared();
    const length = now - this.times[Collection.pauseStart];
    counters[Counters.pauses]++;
    counters[Counters.pauseTotal] += length;
    counters[Counters.pauseMax] = Math.max(counters[Counters.pauseMax], length);
    counters[Counters.timeInGc] = Math.min(1, length / (now - counters[Counters.lastPauseEnd]) || 0);
    counters[Counters.lastPauseEnd] = now;
  }
}
