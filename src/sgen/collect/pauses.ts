import { SgenError, messageOf } from "../../platform/errors.js";
import { requireHeadroom } from "../../platform/headroom.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Count, Flag } from "../counters.js";
import type { Session } from "../mutator/session.js";
import type { ThreadStates } from "../roots/thread-state.js";

export interface PausePlan<T> {
  /** Asked each time this thread has waited for the lock: whether another thread's pause did the job. */
  unnecessary?(): boolean;
  /** Called with the lock held, before the world is asked to stop. */
  announce?(): void;
  /** Also looks for threads that died outside the heap, which costs a system call for each thread. */
  reap?: boolean;
  body(): T;
  /** Called once the world runs again, with the lock still held. */
  afterRestart?: () => void;
}

/** About what it takes to wake a thread. */
const WAKE_MS = 0.1;

/** Stops the world, for a collection or for a look at the heap. Any mutator can. */
export class Pauses {
  /** This thread has the world stopped. */
  holding = false;
  /** The oldest generation that this pause has worked on. */
  generation = 0;
  /** When the present pause began. */
  startTime = 0;
  /** When this thread last gave the lock up to one that was waiting. */
  private yieldedAt = -Infinity;

  constructor(
    private readonly core: Core,
    private readonly session: Session,
    private readonly threads: ThreadStates,
    private readonly onThreadDied: (slot: number) => void,
  ) {}

  /** The caller is inside the heap, and may block. Returns undefined if the pause was unnecessary. */
  run<T>(plan: PausePlan<T>): T | undefined {
    const { collectorLock } = this.core;
    requireHeadroom();
    // Without this, a thread that collects in a loop would keep the lock from one that has to be woken for it.
    if (performance.now() - this.yieldedAt < WAKE_MS) {
      this.session.blocking(() => this.core.watchdog.nap(WAKE_MS));
      if (plan.unnecessary?.()) return undefined;
    }
    this.core.registry.beat();
    for (let first = true; !collectorLock.tryAcquire(); first = false) {
      // Parking is the quicker way to sit out a pause, but only waiting on the lock gets this thread its turn.
      if (first && this.core.world.stopRequested) this.session.poll();
      else this.session.blocking(() => collectorLock.awaitRelease());
      if (plan.unnecessary?.()) return undefined;
    }
    try {
      const result = this.session.stopped(() => this.pause(plan));
      if (plan.afterRestart) this.session.guarded(plan.afterRestart);
      return result;
    } finally {
      if (collectorLock.release()) this.yieldedAt = performance.now();
    }
  }

  /** Runs a part of a collection. One that is cut short leaves the heap in no state that anyone could use. */
  mustFinish(work: () => void): void {
    const { watchdog } = this.core;
    try {
      work();
    } catch (cause) {
      watchdog.throwIfBroken();
      const broken = watchdog.breakHeap(`a collection was cut short: ${messageOf(cause)}`, cause);
      throw cause instanceof SgenError && cause.code === "VERIFY_FAILED" ? cause : broken;
    }
  }

  private pause<T>(plan: PausePlan<T>): T {
    const { events, world, registry } = this.core;
    const { log } = events;
    this.generation = 0;
    events.emit(Ev.locked);
    plan.announce?.();
    this.startTime = this.core.now();
    events.emit(Ev.worldStopBegin);
    try {
      const diedRunning = world.stop();
      this.holding = true;
      if (log) {
        // A collector worker writes its own buffer out before it lets a pause begin.
        for (const slot of registry.slots())
          if (slot !== registry.slot && !registry.isCollector(slot)) log.drain(slot);
        if (events.full) log.flush();
        log.nextEpoch();
      }
      if (diedRunning.length > 0) Atomics.store(this.core.flags, Flag.NEEDS_REPAIR, 1);
      for (const slot of new Set([...diedRunning, ...(plan.reap ? registry.dead() : [])])) this.reap(slot);
      events.emit(Ev.worldStopEnd);
      return plan.body();
    } finally {
      events.emit(Ev.worldRestartBegin, this.generation);
      if (this.holding) {
        log?.nextEpoch();
        this.count();
      }
      this.holding = false;
      events.emit(Ev.worldRestartEnd, this.generation);
      events.emit(Ev.unlocked);
      log?.flush();
      world.restart();
    }
  }

  private reap(slot: number): void {
    const { events, registry } = this.core;
    // Once its slot is free, nothing says whose a lock was.
    for (const lock of this.core.locks) lock.requireNotHeldBy(slot);
    events.log?.drain(slot);
    this.threads.of(slot).logInterrupted();
    events.emit(Ev.threadDetach, registry.idOf(slot), 1);
    events.hub.releaseThread(slot);
    this.threads.of(slot).reset();
    this.onThreadDied(slot);
    registry.free(slot);
  }

  private count(): void {
    const { counters } = this.core;
    const now = this.core.now();
    const length = now - this.startTime;
    counters[Count.pauses]++;
    counters[Count.pauseTotal] += length;
    counters[Count.pauseMax] = Math.max(counters[Count.pauseMax], length);
    counters[Count.timeInGc] = Math.min(1, length / (now - counters[Count.lastPauseEnd]) || 0);
    counters[Count.lastPauseEnd] = now;
  }
}
