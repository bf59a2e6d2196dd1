import { BLOCK_SIZE, MIB } from "../../memory/geometry.js";
import { SgenError, messageOf } from "../../platform/errors.js";
import { requireHeadroom } from "../../platform/headroom.js";
import { Ev, OUTCOMES, TRIGGERS, type Outcome, type Trigger } from "../../protocol/events.js";
import type { Workers } from "../../threads/workers.js";
import type { Core } from "../core.js";
import { Count, Flag } from "../counters.js";
import type { Session } from "../mutator/session.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";
import { Compaction } from "./compaction.js";
import { Cycle } from "./cycle.js";
import { MajorCollector } from "./major.js";
import { Marking } from "./marking.js";
import { MinorCollector } from "./minor.js";
import { Pauses } from "./pauses.js";
import { Phases, type Overrides } from "./phases.js";
import { Policy } from "./policy.js";

/** One trip to the collector. */
export interface Job {
  readonly trigger: Trigger;
  readonly generation: number;
  readonly requested?: number;
  /** The program asked for it. */
  readonly explicit?: boolean;
  /** Another thread's collection does not stand in for this one, any more than for an explicit one. */
  readonly insistent?: boolean;
  readonly overrides?: Overrides;
  work(): Outcome;
  /** Runs last in the pause, before any other thread can use up what was freed. It must not throw. */
  thenAlone?(): void;
}

/** Blocks that a mutator sweeps after a pause, when no worker does. */
const SWEEP_STEP = 1024;
const LOW_PAUSE_SWEEP_STEP = 192;
/** A mutator that has to help scans an object for this many bytes that it allocates. */
const BYTES_PER_ASSIST = 8;

/** The plan: which collections a pause holds, and how mutators are kept in step with a concurrent one. */
export class Collector {
  readonly policy = new Policy(this.core, this.spaces, this.roots.threads);
  readonly phases = new Phases(this.core, this.spaces, this.roots, this.workers);
  readonly pauses = new Pauses(this.core, this.session, this.roots.threads, (slot) =>
    this.cycle.marking.noteDeath(slot),
  );
  private readonly minor = new MinorCollector(this.core, this.spaces, this.phases);
  private readonly major = new MajorCollector(this.core, this.spaces, this.phases);
  readonly cycle: Cycle = new Cycle(
    this.core,
    this.major,
    new Marking(this.core, this.spaces, this.roots, this.phases.pinning),
    new Compaction(this.core, this.spaces, this.roots, this.phases.pinning),
    this.policy,
  );
  private bytesWhileSuspended = 0;
  /** Called on the collecting thread once the world runs again. */
  afterPause: ((queuedFinalizers: boolean) => void) | undefined;

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly session: Session,
    private readonly workers: Workers,
  ) {}

  /** Whether this thread may start a collection that nobody asked for. */
  get mayCollect(): boolean {
    return this.session.criticalDepth === 0 && this.core.flags[Flag.SUSPENDED] === 0;
  }

  /** The caller is inside the heap, and may block. */
  submit(job: Job): Outcome {
    const { core, pauses, phases } = this;
    const { counters, events } = core;
    const trigger = TRIGGERS.indexOf(job.trigger);
    const seen = counters[Count.traces];
    const outcome = pauses.run({
      unnecessary: () => !job.explicit && !job.insistent && counters[Count.traces] !== seen,
      announce: () =>
        events.emit(Ev.requested, job.generation, job.requested ?? 0, Number(job.explicit ?? false), trigger),
      reap: job.generation === 1,
      body: () => {
        this.requireCallbacks();
        let result: Outcome = "completed";
        pauses.mustFinish(() => {
          this.repair();
          phases.overrides = job.overrides ?? {};
          result = job.work();
          phases.overrides = {};
          if (this.policy.isBig && this.usesWorkers) this.workers.want();
        });
        if (job.explicit) counters[Count.induced]++;
        else this.recordOutcome(job.generation, job.trigger, result);
        job.thenAlone?.();
        return result;
      },
      afterRestart: () => this.moveOn(),
    });
    if (outcome !== undefined) this.followUp();
    return outcome ?? "skipped";
  }

  /** A pause for a look at the heap, which is repaired first if need be. The caller is as for `submit`. */
  inspect(look: () => void): void {
    let collected = false;
    let failure: { error: unknown } | undefined;
    this.pauses.run({
      reap: true,
      body: () => {
        this.requireCallbacks();
        this.pauses.mustFinish(() => (collected = this.repair()));
        try {
          look();
        } catch (error) {
          failure = { error };
        }
      },
      afterRestart: () => collected && this.moveOn(),
    });
    if (collected) this.followUp();
    if (failure) throw failure.error;
  }

  recordOutcome(generation: number, trigger: Trigger, outcome: Outcome): void {
    this.core.tablesLock.run(() => this.core.counters[Count.outcomes + OUTCOMES.indexOf(outcome)]++);
    this.core.events.emit(Ev.outcome, generation, TRIGGERS.indexOf(trigger), OUTCOMES.indexOf(outcome));
  }

  /** Collects whatever is due: the nursery at least. */
  collectAsDue(trigger: Trigger, requested: number, thenAlone?: () => void): void {
    const generation = Number(
      this.cycle.isRunning ? this.mustFinishCycle(requested) : this.policy.majorDue(requested),
    );
    this.submit({ trigger, generation, requested, work: () => this.step(trigger, requested), thenAlone });
  }

  /** Called when the old generation grows by `bytes`, other than by promotion. `requested` are not counted in it yet. */
  checkpoint(trigger: Trigger, requested: number, bytes = requested): void {
    const { cycle, policy } = this;
    if (!this.mayCollect) return this.checkOnSuspenders(bytes);
    this.spaces.major.sweeper.advance(bytes / (BLOCK_SIZE / 64));
    this.pace(bytes);
    const due = cycle.isRunning
      ? cycle.awaitsPause || this.mustFinishCycle(requested)
      : policy.majorDue(requested);
    if (due) this.collectAsDue(trigger, requested);
    else if (policy.stickyMinorDue) this.collectAsDue("nursery-full", requested);
  }

  /** Has a mutator that is about to take `bytes` help a cycle that no worker runs, or that the heap is outrunning. */
  pace(bytes: number): void {
    const { cycle, core } = this;
    if (!cycle.isRunning || (this.workers.anyReady && this.policy.cycleLag(0) < 1)) return;
    if (!this.assist(Math.max(32, bytes / BYTES_PER_ASSIST)) && !cycle.awaitsPause) core.watchdog.nap();
  }

  /** Returns false if there was no work that this thread could do. */
  assist(budget: number): boolean {
    let worked = false;
    requireHeadroom();
    this.session.guarded(() => this.pauses.mustFinish(() => (worked = this.cycle.assist(budget))));
    return worked;
  }

  // The rest run in a pause.

  /** Does the least that empties the nursery and keeps the old generation in bounds. */
  step(trigger: Trigger, requested: number): Outcome {
    const { cycle, policy, core } = this;
    if (this.mustFinishCycle(requested)) return this.finishCycle(false);
    const serialMajorDue = !cycle.isRunning && policy.majorDue(requested) && !policy.marksConcurrently;
    if (serialMajorDue && !core.sticky) return this.collectMajor(majorTrigger(trigger), false);
    return this.collectMinor(trigger, requested);
  }

  /** A minor, and whatever it makes due. */
  collectMinor(trigger: Trigger, requested = 0): Outcome {
    const { cycle, policy } = this;
    if (this.core.config.minor === "none") return this.collectMajor(trigger, true);
    const advances = cycle.awaitsPause;
    this.minor.collect(trigger);
    if (this.core.flags[Flag.PROMOTION_FAILED] !== 0) return this.collectMajor("promotion-failed", true);
    if (cycle.isRunning) {
      if (this.mustFinishCycle(requested)) return this.finishCycle(false);
      if (advances) cycle.advance();
    } else if (this.mayCollect && policy.majorDue(requested)) {
      return policy.marksConcurrently
        ? this.startCycle(majorTrigger(trigger))
        : this.collectMajor(majorTrigger(trigger), false);
    }
    return "completed";
  }

  /** A whole major, after which nothing is left that was dead when it began. */
  collectMajor(trigger: Trigger, fullSweep: boolean): Outcome {
    if (this.cycle.isRunning) this.finishCycle(false);
    else if (this.core.config.debug.verify && trigger !== "thread-died") this.phases.verifier.verify();
    this.pauses.generation = 1;
    this.core.counters[Count.growthWhileMarking] = 0;
    this.major.begin(trigger);
    this.major.complete(false, fullSweep);
    return "completed";
  }

  /** Just after a minor. */
  startCycle(trigger: Trigger): Outcome {
    this.pauses.generation = 1;
    this.cycle.start(trigger);
    return "started-concurrent";
  }

  finishCycle(fullSweep: boolean): Outcome {
    if (this.core.config.debug.verify && !this.cycle.marking.isLost) this.phases.verifier.verify();
    this.pauses.generation = 1;
    this.cycle.finish(fullSweep);
    return "completed";
  }

  /** A thread that was killed may have stored a reference without its barrier. A whole major needs no cards. */
  private repair(): boolean {
    if (Atomics.exchange(this.core.flags, Flag.NEEDS_REPAIR, 0) === 0) return false;
    if (this.cycle.isMarking) this.cycle.marking.noteDeath();
    this.collectMajor("thread-died", true);
    return true;
  }

  /** Finds a missing callback while that is still just an error. */
  private requireCallbacks(): void {
    const { unsupported } = this.core.types;
    if (unsupported) throw unsupported.missing();
    if (!this.core.client.toggleStatus && this.roots.handles.hasToggles) {
      throw new SgenError(
        "MISSING_CALLBACK",
        "The heap has toggle handles, but this thread's client has no toggleStatus",
      );
    }
  }

  /** Only a pause finds that a thread died in `suspendCollection`, and none would come until the hard limit. */
  private checkOnSuspenders(bytes: number): void {
    if (this.session.criticalDepth > 0 || (this.bytesWhileSuspended += bytes) < MIB) return;
    this.bytesWhileSuspended = 0;
    if (this.core.registry.dead().length > 0) this.pauses.run({ reap: true, body: () => undefined });
  }

  private get usesWorkers(): boolean {
    const { workers, major, minor } = this.core.config;
    return workers > 0 && (major !== "marksweep" || minor === "simple-par");
  }

  private mustFinishCycle(requested: number): boolean {
    return this.cycle.isRunning && (this.cycle.isReadyToFinish || this.policy.cycleLag(requested) >= 2);
  }

  /** Starts the work that a pause leaves. This thread has not passed a safepoint since. */
  private moveOn(): void {
    const { core, workers } = this;
    const { sweeper } = this.spaces.major;
    const sweepsOnWorker = sweeper.pending && core.config.concurrentSweep && workers.anyReady;
    if (sweepsOnWorker || this.cycle.isRunning) workers.wake();
    if (this.roots.finalizers.queuedAny) workers.ring();
    if (!sweepsOnWorker) sweeper.advance(core.config.lowPause ? LOW_PAUSE_SWEEP_STEP : SWEEP_STEP);
  }

  /** Tells this thread's client and event loop of a pause. This thread holds no lock, and has not passed a safepoint. */
  private followUp(): void {
    const { core } = this;
    const { finalizers } = this.roots;
    const queuedFinalizers = finalizers.queuedAny;
    finalizers.queuedAny = false;
    if (queuedFinalizers) {
      try {
        this.session.guarded(() => core.client.finalizersPending?.(finalizers.pending));
      } catch (cause) {
        core.report(
          new SgenError("CALLBACK_FAILED", `The client's finalizersPending threw: ${messageOf(cause)}`, {
            cause,
          }),
        );
      }
    }
    this.afterPause?.(queuedFinalizers);
  }
}

/** A major that comes due while a minor is wanted has a cause of its own. */
function majorTrigger(trigger: Trigger): Trigger {
  return trigger === "large-allocation" || trigger === "external-memory" ? trigger : "allowance";
}
