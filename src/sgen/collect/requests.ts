import { MIB } from "../../memory/geometry.js";
import type { Outcome } from "../../protocol/events.js";
import type { CollectRequest, CollectResult } from "../api/collect.js";
import type { Core } from "../core.js";
import { Count, Flag } from "../counters.js";
import type { FinalizerRunner } from "../finalize/finalizer-runner.js";
import type { Session } from "../mutator/session.js";
import type { Collector } from "./collector.js";
import { checkRequest, type CheckedRequest } from "./request.js";

// The heuristics' thresholds, which are Chakra's.
const MIN_BYTES = MIB;
const MIN_INTERVAL_MS = 1200;
const BYTES_REGARDLESS_OF_TIME = 64 * MIB;

/** Bounds an exhaustive collection whose finalizers keep making garbage. */
const MAX_ROUNDS = 100;
/** Objects that a waiting thread marks between looks at its deadline. */
const SLICE = 4096;

/** Serves `heap.collect`. */
export class Requests {
  private readonly deferred: CheckedRequest[] = [];
  /** The index of the last major that this thread asked to be concurrent. */
  private majorAskedFor = -1;

  constructor(
    private readonly core: Core,
    private readonly session: Session,
    private readonly collector: Collector,
    private readonly finalizers: FinalizerRunner,
  ) {
    session.afterCritical = () => {
      for (let request; (request = this.deferred.shift());) this.serve(request, true);
    };
  }

  /** Whether this thread asked for the running cycle. */
  get askedForCycle(): boolean {
    return this.majorAskedFor === this.core.counters[Count.collections + 1];
  }

  collect(given?: CollectRequest): CollectResult {
    const { session } = this;
    session.requireNotInCallback("collect");
    const request = checkRequest(given);
    const { trigger } = request;
    if (session.criticalDepth === 0)
      return { outcome: this.serve(request, session.isBusy), trigger, deferred: false };
    if (!this.deferred.some((each) => JSON.stringify(each) === JSON.stringify(request)))
      this.deferred.push(request);
    return { outcome: "skipped", trigger, deferred: true };
  }

  /**
   * Moves the running cycle on by a slice of work or a pause. Returns false if it could only wait for a worker.
   * The caller is inside the heap, and may block. The safepoint comes last, so the cycle is the one that it saw.
   */
  driveCycle(): boolean {
    const { collector } = this;
    const { cycle } = collector;
    if (!collector.assist(SLICE)) {
      if (!cycle.awaitsPause && !cycle.marking.hasDeadMarker) return false;
      const work = (): Outcome => (cycle.isRunning ? collector.step("explicit", 0) : "skipped");
      collector.submit({ trigger: "explicit", generation: 1, work });
    }
    this.session.poll();
    return true;
  }

  /** Returns false on a timeout. A cycle that starts once there have been more than `majors` is not waited for. */
  awaitCycle(timeoutMs: number, majors = this.core.counters[Count.collections + 1]): boolean {
    const { counters, collectorLock } = this.core;
    const { cycle } = this.collector;
    const deadline = performance.now() + timeoutMs;
    while (cycle.isRunning && counters[Count.collections + 1] === majors) {
      if (performance.now() >= deadline) return false;
      if (!this.driveCycle()) this.nap();
    }
    for (; cycle.isEnding; this.nap()) {
      collectorLock.requireWorkingHolder();
      if (performance.now() >= deadline) return false;
    }
    return true;
  }

  private serve(request: CheckedRequest, active: boolean): Outcome {
    return this.session.run(() => {
      const outcome = this.isWanted(request, active) ? this.perform(request) : "skipped";
      this.collector.recordOutcome(request.generation, request.trigger, outcome);
      if (request.allowFinalizers) this.finalizers.runAll(true);
      return outcome;
    });
  }

  private isWanted({ when = "always", generation }: CheckedRequest, active: boolean): boolean {
    const { counters, flags, clock } = this.core;
    if (when === "always") return true;
    if (when === "never") Atomics.store(flags, Flag.GARBAGE_HINT, 1);
    if (when === "never" || flags[Flag.SUSPENDED] !== 0) return false;
    const bytes = this.collector.policy.allocatedSince(generation);
    const byTime = when === "time" || (when === "time-if-active" && active);
    const tooSoon = byTime && clock() - counters[Count.clockAtLast + generation] < MIN_INTERVAL_MS;
    return bytes >= (tooSoon ? BYTES_REGARDLESS_OF_TIME : MIN_BYTES);
  }

  private perform(request: CheckedRequest): Outcome {
    const { collector, core } = this;
    if (request.cacheCleanup) core.client.cleanCaches?.();
    let outcome: Outcome;
    let finalizersRun = Atomics.load(core.flags, Flag.FINALIZERS_RUN);
    if (request.runningCycle === "finish" && collector.cycle.isRunning) {
      outcome = this.awaitCycle(request.timeout ?? Infinity) ? "completed" : "timed-out";
    } else {
      // Where no worker runs the cycle, a program that only ever asks for minors must still get to its end.
      if (request.generation === 0) collector.pace(SLICE * 8);
      Atomics.store(core.flags, Flag.GARBAGE_HINT, 0);
      outcome = this.submit(request, () => this.work(request));
    }
    if (request.concurrent && collector.cycle.isRunning)
      this.majorAskedFor = core.counters[Count.collections + 1];
    for (let round = 1; request.exhaustive && outcome === "completed" && round < MAX_ROUNDS; round++) {
      this.awaitFinalizers();
      const before = finalizersRun;
      finalizersRun = Atomics.load(core.flags, Flag.FINALIZERS_RUN);
      if (Atomics.exchange(core.flags, Flag.GARBAGE_HINT, 0) === 0 && finalizersRun === before) break;
      this.submit(request, () => collector.collectMajor(request.trigger, true));
    }
    return outcome;
  }

  /** Other threads run finalizers too. One of theirs may be waiting for this thread, so the wait has an end. */
  private awaitFinalizers(): void {
    const isOverdue = this.core.watchdog.startTimer();
    while (!this.finalizers.settle() && !isOverdue()) this.nap();
  }

  private nap(): void {
    this.session.blocking(() => this.core.watchdog.nap());
  }

  private submit(request: CheckedRequest, work: () => Outcome): Outcome {
    const { trigger, generation } = request;
    return this.collector.submit({ trigger, generation, explicit: true, overrides: request, work });
  }

  /** In the pause. */
  private work(request: CheckedRequest): Outcome {
    const { collector } = this;
    const { cycle } = collector;
    const { trigger } = request;
    if (request.runningCycle && cycle.isRunning) return collector.finishCycle(true);
    if (request.generation === 0) {
      const outcome = collector.collectMinor(trigger);
      return request.partial ? outcome : "completed";
    }
    if (!request.concurrent || this.core.config.major === "marksweep")
      return collector.collectMajor(trigger, true);
    if (cycle.isRunning) return "skipped";
    const majors = this.core.counters[Count.collections + 1];
    const outcome = collector.collectMinor(trigger);
    return cycle.isRunning || this.core.counters[Count.collections + 1] > majors
      ? outcome
      : collector.startCycle(trigger);
  }
}
