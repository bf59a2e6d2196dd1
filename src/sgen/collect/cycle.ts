// A concurrent major. It is incremental-update: no read barrier and no snapshot, only the cards.
//
// 1. With concurrent compaction, its pin and copy phases come first, each ending at a minor's pause.
// 2. Start, in a minor's pause: begin the major, have the barrier remember old-to-old stores too, shade the roots.
// 3. Marking, on a worker or in slices on the mutators. Minors go on, and hand the marker mod-union cards for the
//    white objects that they see stored. The marker precleans those.
// 4. Update, in the pause of a minor that finds the marker idle: shade the roots again, and go back to 3.
// 5. Finish, in a pause of its own, once a round has found little to do: `major.ts` completes the marking.

import { Ev, TRIGGERS, type Trigger } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Count, Flag } from "../counters.js";
import type { Compaction } from "./compaction.js";
import type { MajorCollector } from "./major.js";
import type { Marking } from "./marking.js";
import type { Policy } from "./policy.js";

// Written in pauses.
const RUNNING = 0;
const ROUND = 1;
const TRIGGER = 2;

/** A round that scanned no more objects than this promises a short finishing pause. */
const SMALL_ROUND = 4096;
const MAX_ROUNDS = 8;
/** What a step of compaction counts as. */
const OBJECTS_PER_BLOCK = 512;

export class Cycle {
  private readonly state = this.core.memory.words(this.core.map.cycleState);

  constructor(
    private readonly core: Core,
    private readonly major: MajorCollector,
    readonly marking: Marking,
    readonly compaction: Compaction,
    private readonly policy: Policy,
  ) {}

  get isRunning(): boolean {
    return Atomics.load(this.state, RUNNING) !== 0;
  }

  /**
   * The thread that finished it still holds a lock. Programs see the cycle as running until it lets go, because they
   * may then terminate that thread.
   */
  get isEnding(): boolean {
    return this.core.collectorLock.isFlagged;
  }

  get isOver(): boolean {
    return !this.isRunning && !this.isEnding;
  }

  get isMarking(): boolean {
    return this.isRunning && this.core.marks.marking;
  }

  /** The work between pauses is done, and it takes one to go on. */
  get awaitsPause(): boolean {
    return (
      this.isRunning &&
      (this.isMarking ? this.marking.isIdle || this.marking.isLost : !this.compaction.hasWork)
    );
  }

  get isReadyToFinish(): boolean {
    if (!this.isMarking || !this.awaitsPause) return false;
    const round = this.state[ROUND];
    const converged = round > 0 && this.marking.roundWork <= SMALL_ROUND;
    return converged || round >= MAX_ROUNDS || !this.core.config.precleaning || this.marking.isLost;
  }

  /** In a pause, just after a minor. */
  start(trigger: Trigger): void {
    const { state, core } = this;
    Atomics.store(state, RUNNING, 1);
    state[TRIGGER] = TRIGGERS.indexOf(trigger);
    core.counters[Count.oldBytesAtCycleStart] = this.policy.oldBytes;
    if (core.config.compaction !== "concurrent" || !this.compaction.start()) this.startMarking();
  }

  /** In a pause, just after a minor, when the cycle awaits one. */
  advance(): void {
    if (this.isMarking) {
      this.core.events.emit(Ev.concurrentUpdateFinish, 1, 0, 0);
      this.state[ROUND]++;
      this.core.counters[Count.precleanRounds]++;
      this.marking.shadeRoots(false);
    } else if (this.compaction.phase === "pin") {
      this.compaction.pinAndStartCopying();
    } else {
      this.compaction.startFixUp();
      this.startMarking();
    }
  }

  /** In a pause: does whatever is left, however much that is. */
  finish(fullSweep: boolean): void {
    const { core, major, compaction } = this;
    const { counters } = core;
    let resumes = false;
    if (this.isMarking) {
      core.events.emit(Ev.concurrentUpdateFinish, 1, 0, 1);
      counters[Count.concurrentCycles]++;
      resumes = this.marking.close();
      counters[Count.workerObjects] += Atomics.exchange(core.flags, Flag.WORKER_OBJECTS, 0);
      if (!resumes) major.whitenAll();
    } else {
      compaction.startFixUp();
      major.begin(TRIGGERS[this.state[TRIGGER]]);
    }
    counters[Count.growthWhileMarking] = Math.max(
      0,
      this.policy.oldBytes - counters[Count.oldBytesAtCycleStart],
    );
    if (compaction.phase) compaction.finish();
    major.complete(resumes, fullSweep);
    core.collectorLock.flag();
    Atomics.store(this.state, RUNNING, 0);
  }

  /** Puts in about `budget` objects' worth of work, from inside the heap. Returns false if there was none to do. */
  assist(budget: number): boolean {
    if (this.isMarking) return this.marking.work(budget, false);
    const worked = this.compaction.step();
    for (; budget > OBJECTS_PER_BLOCK && this.compaction.step(); budget -= OBJECTS_PER_BLOCK);
    return worked;
  }

  private startMarking(): void {
    this.core.events.emit(Ev.concurrentStart, 1);
    this.major.begin(TRIGGERS[this.state[TRIGGER]]);
    this.core.flags[Flag.WATCH_OLD_STORES] = 1;
    this.state[ROUND] = 0;
    this.marking.shadeRoots(true);
  }
}
