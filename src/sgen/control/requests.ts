import { MIB } from "../../abi/geometry.js";
import { Counters, Header } from "../../abi/heap-records.js";
import type { Client } from "../../client/client.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { Clocks } from "../../platform/clocks.js";
import type { Outcome } from "../../protocol/events.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { CollectRequest, CollectResult } from "../api/collect.js";
import type { Config } from "../options/config.js";
import type { ThreadStates } from "../roots/thread-state.js";
import type { Collector } from "./collector.js";
import type { FinalizerRunner } from "./finalizer-runner.js";
import type { Policy } from "./policy.js";
import { type CheckedRequest, checkRequest } from "./request.js";
import type { Session } from "./session.js";
import type { Trimmer } from "./trimmer.js";

// The heuristics' thresholds, which are Chakra's.
const MIN_BYTES = MIB;
const MIN_INTERVAL_MS = 1200;
const BYTES_REGARDLESS_OF_TIME = 64 * MIB;

/** Bounds an exhaustive collection whose finalizers keep making garbage. */
export const MAX_FINALIZER_ROUNDS = 100;
/** Objects that a waiting thread marks between looks at its deadline. */
const SLICE = 4096;

/** Serves `heap.collect`. */
export class Requests {
  private readonly header = this.memory.words("header");
  private readonly counters = this.memory.floats("counters");
  /** The requests made inside the present critical region, as text. */
  private readonly deferred = new Set<string>();
  /** The index of the last major that this thread asked to be concurrent. */
  private majorAskedFor = -1;

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly client: Client,
    private readonly clocks: Clocks,
    private readonly watchdog: Watchdog,
    private readonly threads: ThreadStates,
    private readonly policy: Policy,
    private readonly session: Session,
    private readonly collector: Collector,
    private readonly finalizers: FinalizerRunner,
    private readonly trimmer: Trimmer,
  ) {}

  /** Whether the idle collector has anything to do. */
  get isIdleCollectionUseful(): boolean {
    const askedForCycle = this.collector.isCycleRunning && this.majorAskedFor === this.collector.majors;
    return this.policy.allocatedSince(1) > 0 && !askedForCycle && !this.threads.anySuspends;
  }

  collect(given?: CollectRequest): CollectResult {
    const { session, deferred } = this;
    session.status.requireNotInCallback("collect");
    const request = checkRequest(given);
    const { trigger } = request;
    if (session.status.criticalDepth === 0)
      return { outcome: this.serve(request, session.isBusy), trigger, deferred: false };
    const text = JSON.stringify(request);
    if (!deferred.has(text))
      session.deferPastCritical(() => deferred.delete(text) && this.serve(request, true));
    deferred.add(text);
    return { outcome: "skipped", trigger, deferred: true };
  }

  /**
   * Moves the running cycle on by a slice of work or a pause. Returns false if it could only wait for a worker.
   * The caller is inside the heap, and may block. The safepoint comes last, so the cycle is the one that it saw.
   */
  driveCycle(): boolean {
    const { collector } = this;
    if (!collector.assist(SLICE)) {
      if (!collector.cycleAwaitsPause) return false;
      const work = (): Outcome => (collector.isCycleRunning ? collector.step("explicit", 0) : "skipped");
      collector.submit({ trigger: "explicit", generation: 1, work });
    }
    this.session.poll();
    return true;
  }

  /** Returns false on a timeout. A cycle that starts once there have been more than `majors` is not waited for. */
  awaitCycle(timeoutMs: number, majors = this.collector.majors): boolean {
    const { collector } = this;
    const deadline = performance.now() + timeoutMs;
    while (collector.isCycleRunning && collector.majors === majors) {
      if (performance.now() >= deadline) return false;
      if (!this.driveCycle()) this.session.blocking(() => this.watchdog.nap());
    }
    return true;
  }

  private serve(request: CheckedRequest, active: boolean): Outcome {
    return this.session.run(() => {
      const outcome = this.isWanted(request, active) ? this.perform(request) : "skipped";
      this.collector.recordOutcome(request.generation, request.trigger, outcome);
      if (request.allowFinalizers) this.finalizers.runAll(true);
      if (request.decommit) this.trimmer.trimAll();
      return outcome;
    });
  }

  private isWanted({ when = "always", generation }: CheckedRequest, active: boolean): boolean {
    if (when === "always") return true;
    if (when === "never") Atomics.store(this.header, Header.garbageHint, 1);
    if (when === "never" || this.threads.anySuspends) return false;
    const byTime = when === "time" || (when === "time-if-active" && active);
    const tooSoon =
      byTime && this.clocks.client() - this.counters[Counters.clockAtLast + generation] < MIN_INTERVAL_MS;
    return this.policy.allocatedSince(generation) >= (tooSoon ? BYTES_REGARDLESS_OF_TIME : MIN_BYTES);
  }

  private perform(request: CheckedRequest): Outcome {
    const { collector, finalizers, header } = this;
    if (request.cacheCleanup) this.client.cleanCaches?.();
    let outcome: Outcome;
    let finalizersRun = finalizers.countRun;
    if (request.runningCycle === "finish" && collector.isCycleRunning) {
      outcome = this.awaitCycle(request.timeout ?? Infinity) ? "completed" : "timed-out";
    } else {
      // Where no worker runs the cycle, a program that only ever asks for minors must still get to its end.
      if (request.generation === 0) collector.pace(SLICE * 8);
      Atomics.store(header, Header.garbageHint, 0);
      outcome = collector.submit({ ...request, explicit: true, work: () => this.work(request) });
    }
    if (request.concurrent && collector.isCycleRunning) this.majorAskedFor = collector.majors;
    for (
      let round = 1;
      request.exhaustive && outcome === "completed" && round < MAX_FINALIZER_ROUNDS;
      round++
    ) {
      finalizers.awaitAll();
      const before = finalizersRun;
      finalizersRun = finalizers.countRun;
      if (Atomics.exchange(header, Header.garbageHint, 0) === 0 && finalizersRun === before) break;
      collector.submit({
        ...request,
        explicit: true,
        work: () => collector.collectMajor(request.trigger, true),
      });
    }
    return outcome;
  }

  /** In the pause. */
  private work(request: CheckedRequest): Outcome {
    const { collector } = this;
    const { trigger } = request;
    if (request.runningCycle && collector.isCycleRunning) return collector.finishCycle(true);
    if (request.generation === 0) {
      const outcome = collector.collectMinor(trigger);
      return request.partial ? outcome : "completed";
    }
    if (!request.concurrent || this.config.major === "marksweep")
      return collector.collectMajor(trigger, true);
    return collector.isCycleRunning ? "skipped" : collector.collectConcurrently(trigger);
  }
}
