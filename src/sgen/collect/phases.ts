import { TRIGGERS, Ev, type Trigger } from "../../protocol/events.js";
import type { Workers } from "../../threads/workers.js";
import type { Core } from "../core.js";
import { Count, Flag } from "../counters.js";
import { logSnapshots } from "../inspect/snapshots.js";
import { Verifier } from "../inspect/verifier.js";
import type { GatheredHandles } from "../roots/handles.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";
import { ParallelDrain } from "../trace/parallel.js";
import { PauseTracer } from "../trace/pause-tracer.js";
import { Closing } from "./closing.js";
import { Pinning } from "./pinning.js";

/** What a request can ask of one collection. */
export interface Overrides {
  readonly inThread?: boolean;
  readonly skipConservativeRoots?: boolean;
}

/** Gray objects to scan before it is worth waking the helpers. */
const SOLO_STEP = 1024;

/** The steps that minors and majors share. The world is stopped throughout. */
export class Phases {
  readonly tracer = new PauseTracer(this.core, this.spaces);
  readonly parallel = new ParallelDrain(this.core, this.tracer, this.workers);
  readonly pinning = new Pinning(this.core, this.spaces, this.roots, this.tracer);
  readonly verifier = new Verifier(this.core, this.spaces, this.roots);
  private readonly closing = new Closing(this.core, this.spaces, this.roots, this.tracer);
  overrides: Overrides = {};
  /** Objects are on the move, so the heap can be neither looked at nor given new roots. */
  tracing = false;
  private generation = 0;
  private handles: GatheredHandles | undefined;
  private stayersScanned = 0;

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly workers: Workers,
  ) {}

  announceBegin(generation: number, trigger: Trigger): void {
    const { counters, events } = this.core;
    counters[Count.pendingStart + generation] = this.core.now();
    counters[Count.pendingTrigger + generation] = TRIGGERS.indexOf(trigger);
    events.emit(Ev.begin, generation, counters[Count.collections + generation], TRIGGERS.indexOf(trigger));
  }

  announceEnd(generation: number): void {
    const { counters, events, config, pool } = this.core;
    const { nursery, major, large } = this.spaces;
    const { allocatedBytes, youngBytes } = this.roots.threads;
    const trigger = counters[Count.pendingTrigger + generation];
    const index = counters[Count.collections + generation]++;
    counters[Count.triggers + trigger]++;
    counters[Count.lastTrigger + generation] = trigger;
    counters[Count.lastStart + generation] = counters[Count.pendingStart + generation];
    counters[Count.lastDuration + generation] = this.core.now() - counters[Count.lastStart + generation];
    counters[Count.youngAllocatedAtLast] = youngBytes;
    for (let younger = 0; younger <= generation; younger++) {
      counters[Count.allocatedAtLast + younger] = allocatedBytes;
      counters[Count.clockAtLast + younger] = this.core.clock();
    }
    if (config.debug.verify) this.verifier.verify();
    this.pinning.report();
    if (events.wants(Ev.heapStats)) {
      const committed = nursery.size + pool.usedBytes;
      events.emit(
        Ev.heapStats,
        generation,
        nursery.size,
        nursery.stayerBytes,
        major.blockBytes,
        large.bytes,
        committed,
        allocatedBytes,
        counters[Count.promoted],
      );
    }
    events.emit(Ev.end, generation, index, trigger);
  }

  /** Checks and logs the heap while it is whole, then readies it for tracing. Returns the dirty cards. */
  beginTracing(generation: number): number[] {
    const { events, cards, pool, flags, counters } = this.core;
    this.generation = generation;
    this.closing.classifyToggles();
    logSnapshots(this.core, this.spaces, this.roots);
    this.handles = this.roots.handles.gather(generation === 0);
    if (this.overrides.skipConservativeRoots) events.emit(Ev.skipConservative);

    this.tracing = true;
    counters[Count.traces]++;
    events.emit(Ev.markBegin, generation);
    for (const thread of this.roots.threads.all) thread.setBuffer(0, 0);
    this.spaces.nursery.beginCollection();
    this.stayersScanned = 0;
    flags[Flag.PROMOTION_FAILED] = 0;
    this.tracer.begin(0, generation === 1);
    return cards.take(pool.top);
  }

  pinRoots(): void {
    this.pinning.pinRoots(this.gathered, !this.overrides.skipConservativeRoots);
  }

  /** A minor's remembered set. What it makes gray is left for the helpers, if there are any. */
  scanDirtyCards(runs: readonly number[]): void {
    const { sticky } = this.core;
    this.tracer.scanCards(runs, sticky, !sticky && !this.drainsInParallel);
  }

  traceRoots(dirtyRuns?: readonly number[]): void {
    this.roots.trace(this.tracer.trace, this.gathered, dirtyRuns);
  }

  /** Traces all that is reachable and runs the closing sequence. Returns the bytes promoted. */
  finishTracing(): number {
    this.closing.run(this.gathered, this.generation === 0, () => this.drain());
    this.roots.handles.regroup(this.gathered);
    this.handles = undefined;
    this.core.events.emit(Ev.markEnd, this.generation);
    return (this.core.counters[Count.lastPromoted] = this.tracer.finish());
  }

  /** Frees the nursery, and whatever `sweep` does. */
  reclaim(nurserySize: number, sweep: () => void): void {
    const { events } = this.core;
    events.emit(Ev.reclaimBegin, this.generation);
    this.spaces.nursery.reclaim(nurserySize);
    this.spaces.cementing.dropBelowThreshold();
    sweep();
    events.emit(Ev.reclaimEnd, this.generation);
    this.tracing = false;
  }

  private get gathered(): GatheredHandles {
    return this.handles as GatheredHandles;
  }

  private get drainsInParallel(): boolean {
    const { minor, major } = this.core.config;
    // The survivor area of a split nursery has one allocator.
    const wanted =
      this.generation === 0 ? minor === "simple-par" : major === "marksweep-conc-par" && minor !== "split";
    return wanted && !this.overrides.inThread && !this.tracer.isWatching && this.workers.anyReady;
  }

  /** Scans until nothing is gray: neither on the stack, nor among the nursery's stayers, nor on the overflow cards. */
  private drain(): void {
    const { tracer } = this;
    const { nursery } = this.spaces;
    const step = this.core.config.debug.yieldSeed < 0 ? SOLO_STEP : 8;
    for (;;) {
      while (this.stayersScanned < nursery.stayerCount)
        tracer.scanStayer(nursery.stayers[this.stayersScanned++]);
      if (!tracer.isEmpty) tracer.drainSome(step);
      if (!tracer.isEmpty && this.drainsInParallel) this.parallel.lead(this.generation === 1);
      tracer.drain();
      if (this.stayersScanned < nursery.stayerCount) continue;
      if (!tracer.gray.overflowed) return;
      tracer.scanCards(tracer.gray.takeOverflow(), tracer.marksOld);
    }
  }
}
