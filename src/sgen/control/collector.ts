import { BLOCK_SIZE, MIB } from "../../abi/geometry.js";
import { Collection, Counters } from "../../abi/heap-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { Events } from "../../probes/events.js";
import { Ev, type Outcome, OUTCOMES, type Trigger, TRIGGERS } from "../../protocol/events.js";
import type { Lock } from "../../threads/lock.js";
import type { Registry } from "../../threads/registry.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { Workers } from "../../threads/workers.js";
import type { CollectRequest } from "../api/collect.js";
import type { Config } from "../options/config.js";
import type { PageMover } from "../plan/page-mover.js";
import type { Inspector, Plan } from "../plan/plan.js";
import type { ThreadStates } from "../roots/thread-state.js";
import type { Sweeper } from "../space/major/sweeper.js";
import type { ObjectModel } from "../types/object-model.js";
import type { Pauses } from "./pauses.js";
import type { Policy } from "./policy.js";
import type { Recovery } from "./recovery.js";
import type { Session } from "./session.js";

/** The work of one pause, and why it was asked for. */
export interface Job extends Pick<CollectRequest, "inThread" | "skipConservativeRoots"> {
  readonly trigger: Trigger;
  readonly generation: number;
  readonly requested?: number;
  /** The program asked for it. */
  readonly explicit?: boolean;
  /** Another thread's collection does not stand in for this one, any more than for an explicit one. */
  readonly insistent?: boolean;
  work(): Outcome;
  /** Runs last in the pause, before any other thread can use up what was freed. */
  beforeRestart?(): void;
}

/** A mutator that has to help scans an object for this many bytes that it allocates. */
const BYTES_PER_ASSIST = 4;

/** Chooses the collections that a pause holds, and keeps mutators in step with a concurrent one. */
export class Collector {
  private readonly cycle = this.plan.cycle;
  private readonly collection = this.memory.words("collection");
  private readonly counters = this.memory.floats("counters");
  private bytesWhileSuspended = 0;

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
    private readonly workers: Workers,
    private readonly tablesLock: Lock,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly sweeper: Sweeper,
    private readonly threads: ThreadStates,
    private readonly plan: Plan,
    private readonly mover: PageMover,
    private readonly inspector: Inspector,
    private readonly policy: Policy,
    private readonly recovery: Recovery,
    private readonly pauses: Pauses,
    private readonly session: Session,
  ) {}

  /** Whether this thread may start a collection that nobody asked for. */
  get mayCollect(): boolean {
    return this.session.status.criticalDepth === 0 && !this.threads.anySuspends;
  }

  get isCycleRunning(): boolean {
    return this.cycle?.isRunning === true;
  }

  /** Whether the running cycle can go no further without a pause. */
  get cycleAwaitsPause(): boolean {
    return this.isCycleRunning && (this.cycle?.awaitsPause === true || this.recovery.isDue);
  }

  get majors(): number {
    return this.counters[Counters.collections + 1];
  }

  /** The caller is inside the heap, and may block. */
  submit(job: Job): Outcome {
    const { counters, collection, objects } = this;
    const { generation, trigger, requested = 0, explicit = false } = job;
    const traces = counters[Counters.traces];
    let outcome: Outcome = "skipped";
    this.session.pause({
      isUnnecessary: () => !explicit && !job.insistent && counters[Counters.traces] !== traces,
      announce: () =>
        this.events.emit(Ev.requested, generation, requested, Number(explicit), TRIGGERS.indexOf(trigger)),
      reaps: generation === 1,
      body: () => {
        this.recovery.requireCallbacks();
        collection[Collection.inThread] = Number(job.inThread === true);
        collection[Collection.skipConservativeRoots] = Number(job.skipConservativeRoots === true);
        outcome = "completed";
        this.pauses.collect(() => (outcome = job.work()));
        if (this.policy.isBig && this.usesWorkers) this.workers.want();
        if (explicit) counters[Counters.induced]++;
        else this.recordOutcome(generation, trigger, outcome);
        job.beforeRestart?.();
      },
    });
    objects.throwIfRefused();
    return outcome;
  }

  /** Submits a whole major that no other thread's can stand in for. */
  submitMajor(trigger: Trigger, beforeRestart?: () => void, requested = 0): void {
    this.submit({
      trigger,
      generation: 1,
      requested,
      insistent: true,
      work: () => this.collectMajor(trigger, true),
      beforeRestart,
    });
  }

  /** A pause for a look at the heap. The caller is as for `submit`. */
  inspect(look: () => void): void {
    this.session.pause({
      reaps: true,
      body: () => {
        this.recovery.requireCallbacks();
        look();
      },
    });
  }

  recordOutcome(generation: number, trigger: Trigger, outcome: Outcome): void {
    this.tablesLock.run(() => this.counters[Counters.outcomes + OUTCOMES.indexOf(outcome)]++);
    this.events.emit(Ev.outcome, generation, TRIGGERS.indexOf(trigger), OUTCOMES.indexOf(outcome));
  }

  /** Collects whatever is due: the nursery at least. */
  collectAsDue(trigger: Trigger, requested: number, beforeRestart?: () => void): void {
    const isMajor = this.isCycleRunning
      ? this.mustFinishCycle(requested)
      : !this.plan.minor || this.policy.isMajorDue(requested);
    this.submit({
      trigger,
      generation: Number(isMajor),
      requested,
      work: () => this.step(trigger, requested),
      beforeRestart,
    });
  }

  /** Called when the old generation grows by `bytes`, other than by promotion. `requested` are not counted in it yet. */
  checkpoint(trigger: Trigger, requested: number, bytes = requested): void {
    const { policy } = this;
    if (!this.mayCollect) return this.checkOnSuspenders(bytes);
    this.sweeper.advance(bytes / (BLOCK_SIZE / 64));
    this.pace(bytes);
    const isDue = this.isCycleRunning
      ? this.cycleAwaitsPause || this.mustFinishCycle(requested) || policy.areCardsDue
      : policy.isMajorDue(requested);
    if (isDue) this.collectAsDue(trigger, requested);
    else if (policy.isYoungBudgetSpent)
      this.collectAsDue(this.plan.minor ? "nursery-full" : "allowance", requested);
  }

  /** Has a mutator that is about to take `bytes` help a cycle that no worker runs, or that the heap is outrunning. */
  pace(bytes: number): void {
    if (!this.isCycleRunning || (this.workers.anyReady && this.policy.cycleLag(0) < 1)) return;
    if (!this.assist(Math.max(32, bytes / BYTES_PER_ASSIST)) && !this.cycleAwaitsPause) this.watchdog.nap();
  }

  /** Returns false if there was no work that this thread could do. */
  assist(budget: number): boolean {
    try {
      return this.session.status.guarded(() => this.cycle?.assist(budget) === true);
    } catch (cause) {
      throw this.recovery.escalate(cause, true);
    }
  }

  // The rest run in a pause.

  /** Does the least that empties the nursery and keeps the old generation in bounds. */
  step(trigger: Trigger, requested: number): Outcome {
    const { policy } = this;
    // A plan with no nursery has no cycle either. It always takes the minor first, since only that tells what is old.
    const isSerialMajorDue =
      this.cycle?.isRunning === false && policy.isMajorDue(requested) && !policy.marksConcurrently;
    return isSerialMajorDue
      ? this.collectMajor(majorTrigger(trigger), false)
      : this.collectMinor(trigger, requested);
  }

  /** A minor, and whatever it makes due. */
  collectMinor(trigger: Trigger, requested = 0): Outcome {
    const { cycle, policy, plan } = this;
    if (!plan.minor) return this.collectMajor(trigger, true);
    // A minor promotes several times faster than the pause that finishes a cycle would, so it comes before that too.
    const finishes = this.mustFinishCycle(requested);
    const advances = cycle?.awaitsPause;
    plan.minor(trigger);
    if (this.collection[Collection.promotionFailed] !== 0) return this.collectMajor("promotion-failed", true);
    if (cycle?.isRunning) {
      if (finishes || this.mustFinishCycle(requested)) return this.finishCycle(false);
      if (advances) cycle.advance();
    } else if (this.mayCollect && policy.isMajorDue(requested)) {
      return policy.marksConcurrently
        ? this.startCycle(majorTrigger(trigger))
        : this.collectMajor(majorTrigger(trigger), false);
    }
    return "completed";
  }

  /** A minor, and then the start of a cycle, unless the minor has led to a major already. */
  collectConcurrently(trigger: Trigger): Outcome {
    const { majors } = this;
    const outcome = this.collectMinor(trigger);
    return this.isCycleRunning || this.majors > majors ? outcome : this.startCycle(trigger);
  }

  /** A whole major, after which nothing is left that was dead when it began. */
  collectMajor(trigger: Trigger, fullSweep: boolean): Outcome {
    if (this.isCycleRunning) this.finishCycle(false);
    else if (this.config.debug.verify) this.inspector.verify();
    this.pauses.noteMajor();
    this.counters[Counters.growthWhileMarking] = this.counters[Counters.bornMarked] = 0;
    this.plan.major(trigger, fullSweep);
    return "completed";
  }

  /** Just after a major with a full sweep. `how` returns whether anything moved. */
  movePages(how: (mover: PageMover) => boolean): void {
    if (this.cycle && how(this.mover)) this.inspector.logState();
    if (this.config.debug.verify) this.inspector.verify();
  }

  /** Just after a minor. */
  startCycle(trigger: Trigger): Outcome {
    this.pauses.noteMajor();
    this.counters[Counters.oldBytesAtCycleStart] = this.policy.oldBytes;
    this.cycle?.start(trigger);
    return "started-concurrent";
  }

  finishCycle(fullSweep: boolean): Outcome {
    const { counters } = this;
    if (this.config.debug.verify) this.inspector.verify();
    this.pauses.noteMajor();
    counters[Counters.growthWhileMarking] = Math.max(
      0,
      this.policy.oldBytes - counters[Counters.oldBytesAtCycleStart],
    );
    this.cycle?.finish(fullSweep);
    return "completed";
  }

  /** Only a pause finds that a thread died in `suspendCollection`, and none would come until the hard limit. */
  private checkOnSuspenders(bytes: number): void {
    if (this.session.status.criticalDepth > 0 || (this.bytesWhileSuspended += bytes) < MIB) return;
    this.bytesWhileSuspended = 0;
    if (this.registry.dead().length > 0) this.session.pause({ reaps: true, body: () => undefined });
  }

  private get usesWorkers(): boolean {
    const { workers, major, minor } = this.config;
    return workers > 0 && (major !== "marksweep" || minor === "simple-par");
  }

  private mustFinishCycle(requested: number): boolean {
    return (
      this.cycle?.isRunning === true && (this.cycle.isReadyToFinish || this.policy.cycleLag(requested) >= 2)
    );
  }
}

/** A major that comes due while a minor is wanted has a cause of its own. */
function majorTrigger(trigger: Trigger): Trigger {
  return trigger === "large-allocation" || trigger === "external-memory" ? trigger : "allowance";
}
