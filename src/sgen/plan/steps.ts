import { MIB } from "../../abi/geometry.js";
import { Collection, Counters, Header, Phase } from "../../abi/heap-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { assert, seam } from "../../platform/assert.js";
import type { Events } from "../../probes/events.js";
import { Ev, type Trigger } from "../../protocol/events.js";
import type { Lock } from "../../threads/lock.js";
import type { Workers } from "../../threads/workers.js";
import type { Config } from "../options/config.js";
import type { GatheredHandles } from "../roots/handles.js";
import type { Roots } from "../roots/roots.js";
import type { Cementing } from "../space/nursery/cementing.js";
import type { Spaces } from "../space/spaces.js";
import type { ParallelDrain } from "../trace/parallel.js";
import type { PauseTracer } from "../trace/pause-tracer.js";
import type { Cards } from "../trace/scanner.js";
import type { FinalizerTable } from "../weak/finalizer-table.js";
import type { WeakProcessing } from "../weak/weak-processing.js";
import type { Ledger } from "./ledger.js";
import type { Pinning } from "./pinning.js";
import type { Inspector } from "./plan.js";

/** Gray objects to scan before it is worth waking the helpers. */
const SOLO_STEP = 1024;
/** A heap that hunts for stale Refs keeps this much freed memory out of use, or a quarter of its limit. */
const HUNT_QUARANTINE = 64 * MIB;

/** Whether a major has to free all that it can, at whatever cost in time. */
export function isUrgent(trigger: Trigger): boolean {
  return trigger === "hard-limit" || trigger === "out-of-memory";
}

/** The steps from which plans make their collections. The world is stopped throughout. */
export class Steps {
  private readonly header = this.memory.words("header");
  private readonly collection = this.memory.words("collection");
  private readonly counters = this.memory.floats("counters");
  /** The handles that this collection looks at. */
  private handles: GatheredHandles = { normal: [], pinned: [], weak: [], "weak-track": [], toggle: [] };

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly events: Events,
    private readonly workers: Workers,
    private readonly spaceLock: Lock,
    private readonly cards: Cards,
    private readonly spaces: Spaces,
    private readonly cementing: Cementing,
    private readonly roots: Roots,
    private readonly finalizers: FinalizerTable,
    private readonly tracer: PauseTracer,
    private readonly parallel: ParallelDrain,
    private readonly pinning: Pinning,
    private readonly weak: WeakProcessing,
    private readonly inspector: Inspector,
    readonly ledger: Ledger,
  ) {}

  beginMinor(trigger: Trigger): void {
    const { verify, checkRemset } = this.config.debug;
    if (verify) this.inspector.verify();
    else if (checkRemset) this.inspector.checkRememberedSet();
    assert(
      this.collection[Collection.phase] === Phase.IDLE,
      "a minor begins when no collection is under way",
    );
    this.ledger.begin(0, trigger);
  }

  /** Finishes the last sweep. From here to the end of the major, new old objects are black. */
  beginMajor(trigger: Trigger): void {
    const { pool, major } = this.spaces;
    const { checked, hunts } = this.config;
    major.sweeper.finish();
    assert(!major.sweeper.pending, "marks are not changed before the last sweep has read them");
    this.ledger.begin(1, trigger);
    const quarantines = checked && !isUrgent(trigger) && trigger !== "promotion-failed";
    const keepsQuarantine =
      quarantines && hunts && pool.quarantinedBytes < Math.min(HUNT_QUARANTINE, pool.limit / 4);
    if (!keepsQuarantine) this.spaceLock.run(() => pool.endQuarantine());
    this.header[Header.quarantine] = Number(quarantines);
    this.header[Header.marking] = 1;
  }

  /** Logs the heap while it is whole, and then readies it for tracing. Returns the runs of dirty cards. */
  beginTracing(generation: number): number[] {
    const { events, collection, spaces, tracer } = this;
    const isWhole = collection[Collection.restartsTracing] === 0;
    this.weak.begin(isWhole);
    if (isWhole) this.inspector.logEdges(generation);
    this.handles = this.roots.handles.gather(generation === 0);
    if (collection[Collection.skipConservativeRoots]) events.emit(Ev.skipConservative);
    collection[Collection.generation] = generation;
    collection[Collection.promotionFailed] = collection[Collection.retainedScanned] = 0;
    collection[Collection.phase] = Phase.TRACING;
    this.counters[Counters.traces]++;
    events.emit(Ev.markBegin, generation);
    for (const thread of this.roots.threads.all) thread.setBuffer(0, 0);
    spaces.nursery.beginCollection(!isWhole || this.config.hunts);
    tracer.begin(tracer.gray.contexts[0]);
    return this.cards.dirty.take(spaces.pool.top);
  }

  /** Takes the marker's cards too. They are merged, since a busy card tends to be in all three tables. */
  withMarkersCards(dirtyRuns: readonly number[]): number[] {
    const { modUnion, deferred } = this.cards;
    const { top } = this.spaces.pool;
    for (const runs of [dirtyRuns, deferred.take(top)]) {
      for (let i = 0; i < runs.length; i += 2) modUnion.dirtyRange(runs[i], runs[i + 1]);
    }
    return modUnion.take(top);
  }

  releaseCemented(keepForced: boolean): void {
    this.cementing.reset(keepForced);
  }

  pinRoots(): void {
    if (seam("skip the pins")) return;
    this.pinning.pinRoots(this.handles, this.collection[Collection.skipConservativeRoots] === 0);
  }

  /** A copying minor's remembered set. What it makes gray is left for the helpers, if there are any. */
  scanDirtyCards(runs: readonly number[]): void {
    this.tracer.scanCards(runs, false, !this.drainsInParallel);
  }

  scanMarkedOnCards(runs: readonly number[]): void {
    if (!seam("skip the cards")) this.tracer.scanCards(runs, true);
  }

  /** A minor gives its dirty cards. */
  traceRoots(dirtyRuns?: readonly number[]): void {
    const { map } = this.memory;
    const { trace, marksOld } = this.tracer;
    this.roots.trace(trace, this.handles, marksOld ? map.end : map.nurseryEnd, dirtyRuns);
    this.finalizers.traceQueue(trace);
  }

  /** Traces all that is reachable, and settles all that is weak. Returns the bytes promoted. */
  finishTracing(): number {
    const { collection, counters } = this;
    const generation = collection[Collection.generation];
    this.weak.run(this.handles, generation === 0, () => this.drain());
    assert(this.tracer.isEmpty && !this.tracer.gray.overflowed, "nothing is gray when tracing ends");
    this.roots.handles.regroup(this.handles);
    this.events.emit(Ev.markEnd, generation);
    if (generation === 1 && this.config.debug.checkMarks)
      this.inspector.checkMarks(collection[Collection.skipConservativeRoots] === 0);
    this.pinning.keepForwarders();
    counters[Counters.lastPromoted] = this.tracer.finish();
    counters[Counters.promoted] += counters[Counters.lastPromoted];
    return counters[Counters.lastPromoted];
  }

  /** Commits to the marks, has `free` free the dead, and ends the collection. */
  reclaim({ nurserySize = 0, fullSweep = false }, free: (generation: number) => void): void {
    const { events, collection } = this;
    const generation = collection[Collection.generation];
    assert(collection[Collection.phase] === Phase.TRACING, "only a finished trace is reclaimed");
    collection[Collection.nextNurserySize] = nurserySize;
    collection[Collection.fullSweep] = Number(fullSweep);
    collection[Collection.sweepEpoch] = this.spaces.major.sweeper.nextEpoch;
    if (!seam("reclaim before saying so")) collection[Collection.phase] = Phase.RECLAIMING;
    collection[Collection.restartsTracing] = 0;
    events.emit(Ev.reclaimBegin, generation);
    free(generation);
    events.emit(Ev.reclaimEnd, generation);
    collection[Collection.phase] = Phase.IDLE;
    this.ledger.end(generation, () => this.config.debug.verify && this.inspector.verify());
  }

  // The ways to free. Each reads only the marks and the shared record, and can be done again if it is cut short.

  reclaimNursery(): void {
    this.spaces.nursery.reclaim(this.collection[Collection.nextNurserySize]);
    this.cementing.dropBelowThreshold();
  }

  /** For young objects that lie among the old. */
  sweepYoung(): void {
    const { major, large } = this.spaces;
    major.resetAllocators();
    major.sweeper.sweepYoung();
    large.sweep(true);
  }

  /** Sweeps the large objects, and starts the sweep of the blocks. */
  sweepOld(): void {
    const { events, counters, collection, header } = this;
    const { major, large } = this.spaces;
    const full = collection[Collection.fullSweep];
    header[Header.marking] = 0;
    header[Header.watchOldStores] = Number(!major.sweeper.whitens);
    events.emit(Ev.sweepBegin, 1, full);
    large.sweep(false);
    counters[Counters.largeSurvivors] = large.bytes;
    counters[Counters.otherSurvivors] = large.bytes + counters[Counters.external];
    major.resetAllocators();
    major.sweeper.begin(collection[Collection.sweepEpoch]);
    if (full) major.sweeper.finish();
    events.emit(Ev.sweepEnd, 1, full);
  }

  private get drainsInParallel(): boolean {
    const { minor, major } = this.config;
    // The survivor area of a split nursery has one allocator.
    const wanted =
      this.collection[Collection.generation] === 0
        ? minor === "simple-par"
        : major === "marksweep-conc-par" && minor !== "split";
    return (
      wanted && !this.collection[Collection.inThread] && !this.tracer.isWatching && this.workers.anyReady
    );
  }

  /** Scans until nothing is gray: neither on the stack, nor among the retained objects, nor on the overflow cards. */
  private drain(): void {
    const { tracer, collection } = this;
    const { nursery } = this.spaces;
    const step = this.config.debug.yieldSeed < 0 ? SOLO_STEP : 8;
    const hasRetained = (): boolean => collection[Collection.retainedScanned] < nursery.retainedCount;
    for (;;) {
      while (hasRetained()) tracer.scanObject(nursery.retainedAt(collection[Collection.retainedScanned]++));
      if (!tracer.isEmpty) tracer.drainSome(step);
      if (!tracer.isEmpty && this.drainsInParallel) this.parallel.lead();
      tracer.drain();
      if (hasRetained()) continue;
      if (!tracer.gray.overflowed) return tracer.flushRecords();
      tracer.scanCards(tracer.gray.takeOverflow(), tracer.marksOld);
    }
  }
}
