import { Cycle, Tallies } from "../../../abi/heap-records.js";
import { Tracer } from "../../../abi/space-records.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import type { Events } from "../../../probes/events.js";
import type { Watchdog } from "../../../threads/watchdog.js";
import type { World } from "../../../threads/world.js";
import type { Config } from "../../options/config.js";
import type { Roots } from "../../roots/roots.js";
import type { Cementing } from "../../space/nursery/cementing.js";
import type { Spaces } from "../../space/spaces.js";
import type { TracerContext } from "../../trace/gray-pool.js";
import type { Marker } from "../../trace/marker.js";
import type { Cards } from "../../trace/scanner.js";
import type { FinalizerTable } from "../../weak/finalizer-table.js";
import type { Pinning } from "../pinning.js";

/** Gray objects between looks at whether to stop: some tens of microseconds. */
const STEP = 512;
/** Cards in one step of precleaning, which holds up a pause. */
const PRECLEAN_CARDS = 64;

/** Concurrent marking, as a job that any thread can put some work into. Its state is all in the gray pool. */
export class Marking {
  private readonly state = this.memory.ints("cycle");
  private readonly tallies = this.memory.words("tallies");
  private readonly gray = this.marker.gray;
  /** Under `yieldSeed` the steps are tiny, so that mutators get in between them. */
  private readonly stepSize = this.config.debug.yieldSeed < 0 ? STEP : 8;

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly world: World,
    private readonly watchdog: Watchdog,
    private readonly events: Events,
    private readonly cards: Cards,
    private readonly spaces: Spaces,
    private readonly cementing: Cementing,
    private readonly roots: Roots,
    private readonly finalizers: FinalizerTable,
    private readonly pinning: Pinning,
    private readonly marker: Marker,
  ) {}

  /** A guess, made without locks. Whatever it overlooks, the finishing pause does. */
  get isIdle(): boolean {
    const { gray } = this;
    const isBusy = gray.contexts.some((context) => context.lock.holder !== 0 || gray.sizeOf(context) > 0);
    return !isBusy && !gray.anyOffered && !this.canPreclean;
  }

  get roundWork(): number {
    return Atomics.load(this.state, Cycle.roundWork);
  }

  /** A marker was cut short, so some black objects may never have been scanned. */
  get isLost(): boolean {
    return this.state[Cycle.marksLost] !== 0;
  }

  /** In a pause, just after a minor: makes gray all that the roots and the nursery's objects refer to. */
  shadeRoots(first: boolean): void {
    const { marker } = this;
    const { nursery } = this.spaces;
    const { nurseryEnd, end } = this.memory.map;
    this.halt();
    if (this.isLost) return;
    marker.use(this.gray.contexts[0]);
    nursery.makeWalkable();
    this.pinning.forEachPinnedByRoots(this.roots.handles.gather(true).pinned, end, true, (ref) => {
      if (ref >= nurseryEnd) marker.shadeRoot(ref);
      else if (first) this.cementing.force(ref);
    });
    this.roots.forEachStrong((ref) => marker.shadeRoot(ref));
    this.finalizers.forEachQueued((ref) => marker.shadeRoot(ref));
    for (const ref of nursery.retained) marker.scanYoung(ref);
    Atomics.store(this.state, Cycle.roundWork, 0);
    Atomics.store(this.state, Cycle.open, 1);
  }

  /** In the finishing pause: leaves what is still gray on the mod-union cards. Returns false if the marks are lost. */
  close(): boolean {
    this.halt();
    const isIntact = !this.isLost;
    if (isIntact) this.gray.spillAll();
    else this.abandon();
    return isIntact;
  }

  /** In a pause: stops the markers, and forgets what they had yet to do. */
  abandon(): void {
    this.halt();
    this.gray.discardAll();
    this.cards.deferred.clear(this.spaces.pool.top);
    Atomics.store(this.state, Cycle.marksLost, 0);
  }

  /**
   * Marks about `budget` objects, or until it is interrupted. Returns false if there was nothing that this thread could
   * do. A mutator is inside the heap for this, and a worker is not.
   */
  work(budget: number, onWorker: boolean, isInterrupted?: () => boolean): boolean {
    const { gray } = this;
    if (!this.isOpen) return false;
    for (const context of gray.contexts.toSorted((a, b) => gray.sizeOf(b) - gray.sizeOf(a))) {
      const done = context.lock.tryRun(() => this.mark(context, budget, onWorker, isInterrupted));
      if (done === undefined) continue;
      if (done === 0) break;
      if (!onWorker) Atomics.add(this.tallies, Tallies.mutatorSlices, 1);
      return true;
    }
    // Taking over the context of a marker that died notes that the marks are lost, which ends the cycle.
    for (const { lock } of gray.contexts) lock.takeOverAndRun(() => undefined);
    return false;
  }

  /** Runs `task` as a running thread, so that no pause overlaps it. Returns false if one is pending. */
  betweenPauses(onWorker: boolean, task: () => void): boolean {
    if (onWorker && !this.world.tryEnter()) return false;
    task();
    if (onWorker) {
      this.events.logs.flush();
      this.world.leave();
    }
    return true;
  }

  private get isOpen(): boolean {
    return Atomics.load(this.state, Cycle.open) !== 0 && !this.isLost;
  }

  private get canPreclean(): boolean {
    return this.config.precleaning && !this.cards.modUnion.isClean(this.spaces.pool.top);
  }

  /** Returns how many objects it scanned. */
  private mark(
    context: TracerContext,
    budget: number,
    onWorker: boolean,
    isInterrupted?: () => boolean,
  ): number {
    const { state, watchdog } = this;
    let done = 0;
    watchdog.jitter();
    if (this.isOpen) this.marker.use(context);
    else return done;
    while (
      done < budget &&
      this.isOpen &&
      !isInterrupted?.() &&
      this.step(context, Math.min(this.stepSize, budget - done), onWorker)
    ) {
      watchdog.jitter();
      const scanned = context.words[Tracer.scanned] + 1;
      context.words[Tracer.scanned] = 0;
      done += scanned;
      if (this.roundWork < 2 ** 30) Atomics.add(state, Cycle.roundWork, scanned);
      if (onWorker) Atomics.add(state, Cycle.workerObjects, scanned);
    }
    return done;
  }

  private step(context: TracerContext, budget: number, onWorker: boolean): boolean {
    const { gray, marker } = this;
    if (marker.isEmpty && !(gray.anyOffered && gray.lock.run(() => gray.steal(context)))) {
      return this.canPreclean && this.betweenPauses(onWorker, () => this.preclean());
    }
    if (gray.contexts.length > 1) gray.offer(context);
    // The marker's fix-ups are logged, and replay needs each before the pause that follows it.
    if (this.events.logsStores && this.config.compaction === "concurrent")
      return this.betweenPauses(onWorker, () => marker.drainSome(budget));
    marker.drainSome(budget);
    return true;
  }

  /**
   * Mod-union cards are dirtied in pauses, by a minor that has handshaken with every mutator and taken its cards. So
   * between pauses the stores behind them are all visible, and a later store has a card of the barrier's.
   */
  private preclean(): void {
    const runs = this.gray.lock.run(() => this.cards.modUnion.take(this.spaces.pool.top, PRECLEAN_CARDS));
    this.watchdog.jitter();
    this.marker.scanCards(runs, true);
  }

  private halt(): void {
    Atomics.store(this.state, Cycle.open, 0);
    this.watchdog.jitter();
    this.gray.awaitContexts();
  }
}
