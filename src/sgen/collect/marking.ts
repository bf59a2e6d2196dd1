import type { Core } from "../core.js";
import { Flag } from "../counters.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";
import { CTX_SCANNED } from "../trace/layout.js";
import { Marker } from "../trace/marker.js";
import type { Pinning } from "./pinning.js";

// Atomic.
/** Markers may take a context. A pause clears this, and then waits for every context to be given back. */
const OPEN = 0;
/** Objects scanned since the roots were last shaded. */
const ROUND_WORK = 1;
/** A thread died with a context, so some black objects may never have been scanned. */
const LOST = 2;

/** Gray objects between looks at whether to stop: some tens of microseconds. */
const STEP = 512;
/** Cards in one step of precleaning, which holds up a pause. */
const PRECLEAN_CARDS = 64;

/** Concurrent marking, as a job that any thread can put some work into. Its state is all in the gray pool. */
export class Marking {
  readonly marker = new Marker(this.core, this.spaces);
  private readonly state = this.core.memory.ints(this.core.map.markingState);
  private readonly gray = this.marker.gray;
  /** The marker's fix-ups are logged, and replay needs each before the pause that follows it. */
  private readonly logsFixUps = this.core.events.full && this.core.config.compaction === "concurrent";

  /** Under `yieldSeed` the steps are tiny, so that mutators get in between them. */
  private readonly stepSize = this.core.config.debug.yieldSeed < 0 ? STEP : 8;

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly pinning: Pinning,
  ) {}

  /** A guess, made without locks. Whatever it overlooks, the finishing pause does. */
  get isIdle(): boolean {
    const { gray } = this;
    const busy = gray.contexts.some((ctx) => gray.ownerOf(ctx) >= 0 || gray.sizeOf(ctx) > 0);
    return !busy && !gray.anyOffered && !this.canPreclean;
  }

  get roundWork(): number {
    return Atomics.load(this.state, ROUND_WORK);
  }

  get isLost(): boolean {
    return this.state[LOST] !== 0;
  }

  /** In a pause, just after a minor: makes gray all that the roots and the nursery's objects refer to. */
  shadeRoots(first: boolean): void {
    const { marker, core } = this;
    const { nursery, cementing } = this.spaces;
    this.halt();
    marker.use(this.gray.contexts[0]);
    nursery.makeWalkable();
    const pinned = this.roots.handles.gather(true).pinned;
    this.pinning.forEachPinnedByRoots(pinned, core.map.end, true, (ref) => {
      if (!core.objects.isYoung(ref)) marker.shadeRoot(ref);
      else if (first) cementing.force(ref);
    });
    this.roots.forEachStrong((ref) => marker.shadeRoot(ref));
    for (const ref of nursery.stayers.subarray(0, nursery.stayerCount)) marker.scanYoung(ref);
    Atomics.store(this.state, ROUND_WORK, 0);
    Atomics.store(this.state, OPEN, 1);
  }

  /** In the finishing pause: leaves what is still gray on the mod-union cards. Returns false if the marks are lost. */
  close(): boolean {
    this.halt();
    const intact = Atomics.exchange(this.state, LOST, 0) === 0;
    if (intact) this.gray.spillAll();
    else this.gray.discardAll();
    return intact;
  }

  /** Called in a pause, for a thread that died or a heap that needs repair. Without a slot, the marks are given up. */
  noteDeath(slot?: number): void {
    const ctx = this.gray.contexts.find((each) => this.gray.ownerOf(each) === slot);
    if (ctx !== undefined || slot === undefined) this.state[LOST] = 1;
    if (ctx !== undefined) this.gray.disown(ctx);
  }

  /** Whether a marker died at its work, which only a pause can clear up. */
  get hasDeadMarker(): boolean {
    const owners = this.gray.contexts.map((ctx) => this.gray.ownerOf(ctx));
    return owners.some((slot) => slot >= 0 && this.core.registry.isDead(slot));
  }

  /**
   * Marks about `budget` objects, or until `interrupted`. Returns false if there was nothing that this thread could
   * do. A mutator is inside the heap for this, and a worker is not.
   */
  work(budget: number, onWorker: boolean, interrupted?: () => boolean): boolean {
    const { gray, marker, state, core } = this;
    if (Atomics.load(state, OPEN) === 0) return false;
    const ctx = [...gray.contexts]
      .sort((a, b) => gray.sizeOf(b) - gray.sizeOf(a))
      .find((each) => gray.tryOwn(each));
    if (ctx === undefined) return false;
    core.watchdog.dawdle();
    marker.use(ctx);
    let done = 0;
    try {
      while (done < budget && Atomics.load(state, OPEN) !== 0 && !interrupted?.()) {
        if (!this.step(ctx, Math.min(this.stepSize, budget - done), onWorker)) break;
        core.watchdog.dawdle();
        const scanned = gray.takeCount(ctx, CTX_SCANNED) + 1;
        done += scanned;
        if (this.roundWork < 2 ** 30) Atomics.add(state, ROUND_WORK, scanned);
        if (onWorker) Atomics.add(core.flags, Flag.WORKER_OBJECTS, scanned);
      }
    } finally {
      gray.disown(ctx);
    }
    if (done > 0 && !onWorker) Atomics.add(core.flags, Flag.MUTATOR_SLICES, 1);
    return done > 0;
  }

  private get canPreclean(): boolean {
    return this.core.config.precleaning && !this.core.modUnionCards.isClean(this.core.pool.top);
  }

  private step(ctx: number, budget: number, onWorker: boolean): boolean {
    const { gray, marker, core } = this;
    if (marker.isEmpty && !(gray.anyOffered && core.grayLock.run(() => gray.steal(ctx)))) {
      return this.canPreclean && this.betweenPauses(onWorker, () => this.preclean());
    }
    if (gray.contexts.length > 1) gray.offer(ctx);
    if (this.logsFixUps) return this.betweenPauses(onWorker, () => marker.drainSome(budget));
    marker.drainSome(budget);
    return true;
  }

  /**
   * Mod-union cards are dirtied in pauses, by a minor that has handshaken with every mutator and taken its cards. So
   * between pauses the stores behind them are all visible, and a later store has a card of the barrier's.
   */
  private preclean(): void {
    const { modUnionCards, grayLock, pool, watchdog } = this.core;
    const runs = grayLock.run(() => modUnionCards.take(pool.top, PRECLEAN_CARDS));
    watchdog.dawdle();
    this.marker.scanCards(runs, true);
  }

  /** Runs `task` as a running thread, so that no pause overlaps it. Returns false if one is pending. */
  private betweenPauses(onWorker: boolean, task: () => void): boolean {
    const { world, events } = this.core;
    if (onWorker && !world.tryEnter()) return false;
    task();
    if (onWorker) {
      events.log?.flush();
      world.leave();
    }
    return true;
  }

  private halt(): void {
    const { gray, core } = this;
    Atomics.store(this.state, OPEN, 0);
    core.watchdog.dawdle();
    for (const ctx of gray.contexts) {
      for (let slot; (slot = gray.ownerOf(ctx)) >= 0;) {
        // A marker's death costs its marks and no more, so it is kept from the watchdog.
        const holder = (): number => {
          if (!core.registry.isDead(slot)) return slot;
          this.noteDeath(slot);
          return -1;
        };
        core.watchdog.waitWhile(core.memory.i32, gray.ownerWord(ctx), slot + 1, holder, "while marking");
      }
    }
  }
}
