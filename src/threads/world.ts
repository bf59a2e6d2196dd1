// Stopping the world.
//
// A thread announces RUNNING and then reads STOPPER; the stopper writes STOPPER and then reads each state. All four
// are sequentially consistent, so one of the two always sees the other. That is also what orders every plain access
// before a pause ahead of the collector's, and the collector's ahead of those after.

import { SgenError } from "../platform/errors.js";
import { sleep } from "../platform/threads.js";
import { State, type Registry } from "./registry.js";
import { STOPPER, WATCH_INTERVAL_MS, type Watchdog } from "./watchdog.js";

export class World {
  private readonly control = this.watchdog.words;
  private readonly states = this.registry.words;

  constructor(
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
  ) {}

  private get state(): number {
    return this.registry.stateIndex(this.registry.slot);
  }

  /** True on a broken heap too, so that every safepoint finds out. */
  get stopRequested(): boolean {
    return Atomics.load(this.control, STOPPER) !== 0;
  }

  /** For a running thread, which may miss a request: the stopper waits until a later safepoint sees it. */
  get stopSeen(): boolean {
    return this.control[STOPPER] !== 0;
  }

  enter(): void {
    Atomics.store(this.states, this.state, State.RUNNING);
    if (this.stopRequested) this.park();
  }

  /** Enters unless that would mean waiting. */
  tryEnter(): boolean {
    Atomics.store(this.states, this.state, State.RUNNING);
    if (!this.stopRequested) return true;
    this.leave();
    return false;
  }

  leave(): void {
    Atomics.store(this.states, this.state, State.OUTSIDE);
    if (this.stopRequested) Atomics.notify(this.states, this.state);
  }

  /** Waits out the pause in progress. */
  park(): void {
    const { states, state, watchdog } = this;
    do {
      watchdog.dawdle();
      Atomics.store(states, state, State.PARKED);
      Atomics.notify(states, state);
      if (this.stopRequested) {
        watchdog.throwIfBroken();
        const stopper = (): number => Atomics.load(this.control, STOPPER) - 1;
        // The stopper sets this thread running, so that it gets a turn even if another pause follows at once.
        watchdog.waitWhile(states, state, State.PARKED, stopper, "in the middle of a collection");
        return;
      }
      Atomics.store(states, state, State.RUNNING);
    } while (this.stopRequested);
  }

  /**
   * Returns once no other thread is running, but for dead ones, whose slots it returns. The caller holds the
   * collector's lock, and must `restart` even if this throws.
   */
  stop(): number[] {
    const { registry, watchdog } = this;
    Atomics.compareExchange(this.control, STOPPER, 0, registry.slot + 1);
    watchdog.dawdle();
    const dead: number[] = [];
    for (let slot = 0; slot < registry.slotsUsed; slot++) {
      if (slot !== registry.slot && !this.awaitStopped(slot)) dead.push(slot);
    }
    watchdog.throwIfBroken();
    return dead;
  }

  restart(): void {
    const { registry, states } = this;
    this.watchdog.dawdle();
    if (Atomics.compareExchange(this.control, STOPPER, registry.slot + 1, 0) !== registry.slot + 1) return;
    for (let slot = 0; slot < registry.slotsUsed; slot++) {
      const state = registry.stateIndex(slot);
      if (Atomics.compareExchange(states, state, State.PARKED, State.RUNNING) === State.PARKED) {
        Atomics.notify(states, state);
      }
    }
  }

  /** Returns false if the thread died while running. */
  private awaitStopped(slot: number): boolean {
    const { registry, watchdog } = this;
    if (
      registry.stateOf(slot) !== State.RUNNING ||
      watchdog.spinWhile(this.states, registry.stateIndex(slot), State.RUNNING)
    )
      return true;
    const isOverdue = watchdog.startTimer();
    for (;;) {
      sleep(this.states, registry.stateIndex(slot), State.RUNNING, WATCH_INTERVAL_MS);
      const dead = registry.stateOf(slot) === State.RUNNING && registry.isDead(slot);
      if (registry.stateOf(slot) !== State.RUNNING) return true;
      if (dead && !registry.isFragile(slot)) return false;
      if (dead) {
        throw new SgenError(
          "THREAD_DIED",
          `Cannot collect: ${registry.describe(slot)} died inside a critical region, or while copying objects`,
        );
      }
      watchdog.throwIfBroken();
      registry.beat();
      if (isOverdue()) {
        const problem = `${registry.describe(slot)} did not reach a safepoint within ${watchdog.timeoutMs} ms`;
        const advice =
          "It is stuck or dead inside run; use safepoint() in long loops and blocking() around waits";
        throw new SgenError("THREAD_TIMEOUT", `Cannot collect: ${problem}. ${advice}`);
      }
    }
  }
}
