// Stopping the world.
//
// A thread announces RUNNING and then reads the stop word; the stopper writes the stop word and then reads each
// thread's state. All four accesses are sequentially consistent, so one of the two always sees the other. That is also
// what orders every plain access before a pause ahead of the collector's, and the collector's ahead of those after.

import { Header, State, Stop, Thread } from "../abi/heap-records.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { assert } from "../platform/assert.js";
import { SgenError } from "../platform/errors.js";
import { sleep } from "../platform/threads.js";
import type { Lock } from "./lock.js";
import { type Registry, THREAD_WORDS } from "./registry.js";
import { WATCH_INTERVAL_MS, type Watchdog } from "./watchdog.js";

export class World {
  private readonly header = this.memory.ints("header");
  private readonly states = this.registry.words;
  private readonly state = this.registry.record + Thread.state;
  private readonly stateAddress = this.states.byteOffset + 4 * this.state;
  private readonly stopAddress = this.header.byteOffset + 4 * Header.stop;
  private readonly isCollector = this.registry.isCollector(this.registry.slot);
  private readonly kernels = this.memory.kernels;

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
    /** Only its holder stops the world. */
    readonly collectorLock: Lock,
  ) {}

  /** It is true on a broken heap too, so that every safepoint finds out. */
  get stopRequested(): boolean {
    return this.kernels.atomicLoad(this.stopAddress) !== Stop.NONE;
  }

  /** Announces that this thread is running. Returns false if it has to park before it touches the heap. */
  enter(): boolean {
    return this.announce(State.RUNNING) === Stop.NONE;
  }

  /** Enters unless that would mean waiting. */
  tryEnter(): boolean {
    if (this.enter()) return true;
    this.leave();
    return false;
  }

  leave(): void {
    if (this.announce(State.OUTSIDE) !== Stop.NONE) Atomics.notify(this.states, this.state);
  }

  /** Waits out the pause in progress. Returns false, with this thread still parked, if the stopper is gone. */
  park(): boolean {
    const { states, state, watchdog, collectorLock } = this;
    const stopper = (): number => collectorLock.holder;
    do {
      watchdog.jitter();
      Atomics.store(states, state, State.PARKED);
      Atomics.notify(states, state);
      if (this.stopRequested) {
        watchdog.throwIfBroken();
        // The stopper sets this thread running, so that it gets a turn even if another pause follows at once.
        return watchdog.waitWhile(states, state, State.PARKED, stopper, collectorLock.doing);
      }
    } while (!this.enter());
    return true;
  }

  /**
   * Returns once no other thread is running, but for dead ones, whose slots it returns. The caller holds the
   * collector's lock, and must `restart` even if this throws.
   */
  stop(): number[] {
    const { registry, watchdog } = this;
    assert(this.collectorLock.isMine, "only the holder of the collector's lock stops the world");
    Atomics.compareExchange(this.header, Header.stop, Stop.NONE, Stop.REQUESTED);
    // A thread that takes over from a dead one was parked for it.
    Atomics.store(this.states, this.state, State.RUNNING);
    watchdog.jitter();
    const dead: number[] = [];
    for (let slot = 0; slot < registry.slotsUsed; slot++) {
      if (slot !== registry.slot && !this.awaitStopped(slot)) dead.push(slot);
    }
    watchdog.throwIfBroken();
    return dead;
  }

  restart(): void {
    const { registry, states } = this;
    this.watchdog.jitter();
    if (Atomics.compareExchange(this.header, Header.stop, Stop.REQUESTED, Stop.NONE) === Stop.BROKEN) return;
    for (let slot = 0; slot < registry.slotsUsed; slot++) {
      const state = slot * THREAD_WORDS + Thread.state;
      if (Atomics.compareExchange(states, state, State.PARKED, State.RUNNING) === State.PARKED) {
        Atomics.notify(states, state);
      }
    }
  }

  /** Returns the stop word. Until a heap is shared no other thread reads its mutator's state, so plain accesses do. */
  private announce(state: number): number {
    if (this.header[Header.shared] !== 0 || this.isCollector)
      return this.kernels.storeThenLoad(this.stateAddress, state, this.stopAddress);
    this.states[this.state] = state;
    return this.header[Header.stop];
  }

  /** Returns false if the thread died while running. */
  private awaitStopped(slot: number): boolean {
    const { registry, watchdog, states } = this;
    const state = slot * THREAD_WORDS + Thread.state;
    if (registry.stateOf(slot) !== State.RUNNING || watchdog.spinWhile(states, state, State.RUNNING))
      return true;
    const isOverdue = watchdog.startTimer();
    for (let ms = 1; ; ms = Math.min(2 * ms, WATCH_INTERVAL_MS)) {
      const dead = registry.isDead(slot);
      if (registry.stateOf(slot) !== State.RUNNING) return true;
      if (dead) return false;
      watchdog.throwIfBroken();
      registry.beat();
      if (isOverdue()) {
        const problem = `${registry.describe(slot)} did not reach a safepoint within ${watchdog.timeoutMs} ms`;
        const advice =
          "It is stuck or dead inside run; use safepoint() in long loops and blocking() around waits";
        throw new SgenError("THREAD_TIMEOUT", `Cannot collect: ${problem}. ${advice}`);
      }
      sleep(states, state, State.RUNNING, ms);
    }
  }
}
