// A concurrent major. It is incremental-update: no read barrier and no snapshot, only the cards.
//
// 1. With concurrent compaction, its pin and copy phases come first, each ending at a minor's pause.
// 2. Start, in a minor's pause: begin the major, have the barrier remember old-to-old stores too, shade the roots.
// 3. Marking, on a worker or in slices on the mutators. Minors go on, and hand the marker mod-union cards for the
//    white objects that they see stored. The marker precleans those.
// 4. Update, in the pause of a minor that finds the marker idle: shade the roots again, and go back to 3.
// 5. Finish, in a pause of its own, once a round has found little to do: the plan completes the major.

import { Counters, Cycle, Header } from "../../../abi/heap-records.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import { assert } from "../../../platform/assert.js";
import type { Events } from "../../../probes/events.js";
import { type CompactionPhase, Ev, type Trigger, TRIGGERS } from "../../../protocol/events.js";
import type { Config } from "../../options/config.js";
import type { Spaces } from "../../space/spaces.js";
import type { ConcurrentCycle, MajorSteps } from "../plan.js";
import type { Compactor } from "./compactor.js";
import type { Marking } from "./marking.js";

/** A round that scanned no more objects than this promises a short finishing pause. */
const SMALL_ROUND = 4096;
const MAX_ROUNDS = 8;
/** What a step of compaction counts as. */
const OBJECTS_PER_BLOCK = 512;

export class MajorCycle implements ConcurrentCycle {
  private readonly state = this.memory.words("cycle");
  private readonly header = this.memory.words("header");
  private readonly counters = this.memory.floats("counters");

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly events: Events,
    private readonly spaces: Spaces,
    private readonly marking: Marking,
    private readonly compactor: Compactor,
    private readonly major: MajorSteps,
  ) {}

  get isRunning(): boolean {
    return Atomics.load(this.state, Cycle.running) !== 0;
  }

  get awaitsPause(): boolean {
    return (
      this.isRunning &&
      (this.isMarking ? this.marking.isIdle || this.marking.isLost : !this.compactor.hasWork)
    );
  }

  get isReadyToFinish(): boolean {
    if (!this.isMarking || !this.awaitsPause) return false;
    const round = this.state[Cycle.round];
    const converged = round > 0 && this.marking.roundWork <= SMALL_ROUND;
    return converged || round >= MAX_ROUNDS || !this.config.precleaning || this.marking.isLost;
  }

  get compactionPhase(): CompactionPhase | undefined {
    return this.compactor.phase;
  }

  start(trigger: Trigger): void {
    assert(!this.isRunning, "one cycle runs at a time");
    Atomics.store(this.state, Cycle.running, 1);
    this.state[Cycle.trigger] = TRIGGERS.indexOf(trigger);
    if (this.config.compaction !== "concurrent" || !this.compactor.start()) this.startMarking();
  }

  advance(): void {
    if (this.isMarking) {
      this.events.emit(Ev.concurrentUpdateFinish, 1, 0, 0);
      this.state[Cycle.round]++;
      this.counters[Counters.precleanRounds]++;
      this.marking.shadeRoots(false);
    } else if (this.compactor.phase === "pin") {
      this.compactor.pinAndStartCopying();
    } else {
      this.compactor.startFixUp();
      this.startMarking();
    }
  }

  finish(fullSweep: boolean): void {
    const { counters, major, compactor } = this;
    assert(this.isRunning, "only a running cycle is finished");
    let resumes = false;
    if (this.isMarking) {
      this.events.emit(Ev.concurrentUpdateFinish, 1, 0, 1);
      counters[Counters.concurrentCycles]++;
      resumes = this.marking.close();
      counters[Counters.workerObjects] += Atomics.exchange(this.state, Cycle.workerObjects, 0);
      if (resumes)
        counters[Counters.bornMarked] = Math.max(0, this.usedBytes - counters[Counters.usedAtMarkingStart]);
      else this.spaces.whitenAll();
    } else {
      compactor.startFixUp();
      major.beginMajor(TRIGGERS[this.state[Cycle.trigger]]);
    }
    if (compactor.phase) compactor.finish();
    major.completeMajor(resumes, fullSweep);
    Atomics.store(this.state, Cycle.running, 0);
  }

  abandon(): void {
    this.marking.abandon();
    this.compactor.abandon();
    Atomics.store(this.state, Cycle.running, 0);
  }

  assist(budget: number): boolean {
    if (this.isMarking) return this.marking.work(budget, false);
    const worked = this.compactor.step();
    for (; budget > OBJECTS_PER_BLOCK && this.compactor.step(); budget -= OBJECTS_PER_BLOCK);
    return worked;
  }

  serve(isInterrupted: () => boolean): boolean {
    const { marking, compactor } = this;
    return (
      marking.work(Infinity, true, isInterrupted) ||
      (compactor.hasWork && marking.betweenPauses(true, () => compactor.step()))
    );
  }

  private get isMarking(): boolean {
    return this.isRunning && this.spaces.marks.marking;
  }

  private get usedBytes(): number {
    return this.spaces.major.usedBytes + this.spaces.large.bytes;
  }

  private startMarking(): void {
    this.events.emit(Ev.concurrentStart, 1);
    this.major.beginMajor(TRIGGERS[this.state[Cycle.trigger]]);
    this.counters[Counters.usedAtMarkingStart] = this.usedBytes;
    this.header[Header.watchOldStores] = 1;
    this.state[Cycle.round] = 0;
    this.marking.shadeRoots(true);
  }
}
