import { Ev } from "../protocol/events.js";
import { Workers } from "../threads/workers.js";
import { Collector } from "./collect/collector.js";
import { Requests } from "./collect/requests.js";
import { Core, type Attachment, type SharedHeap } from "./core.js";
import { Count, Flag } from "./counters.js";
import { FinalizerRunner } from "./finalize/finalizer-runner.js";
import { KIND_BY_SIZE } from "./major/size-classes.js";
import { Allocator } from "./mutator/allocator.js";
import { Freezer } from "./mutator/freezer.js";
import { Session } from "./mutator/session.js";
import { Roots } from "./roots/roots.js";
import { Spaces } from "./spaces.js";

/** About what the smallest heap touches of them. */
const SIDE_TABLE_BYTES = 256 * 1024;

/** One thread's whole collector. Mutators and collector workers each build one over the same memory. */
export class Runtime {
  readonly core: Core = new Core(this.shared, this.attachment, {
    entered: (task) => this.session.run(task),
    guarded: (listener) => this.session.guarded(listener),
    listenersChanged: () => this.session.arm(),
  });
  readonly workers = new Workers(
    this.core.memory,
    this.core.map.workerState,
    this.core.registry,
    this.core.watchdog,
  );
  readonly spaces = new Spaces(this.core);
  readonly roots = new Roots(this.core);
  readonly session: Session = new Session(this.core, this.roots.threads.own);
  readonly collector = new Collector(this.core, this.spaces, this.roots, this.session, this.workers);
  readonly allocator = new Allocator(this.core, this.spaces, this.roots, this.session, this.collector);
  readonly freezer = new Freezer(
    this.core,
    this.spaces,
    this.roots,
    this.session,
    this.collector,
    this.allocator,
  );
  readonly finalizers = new FinalizerRunner(this.core, this.roots, this.session);
  readonly requests = new Requests(this.core, this.session, this.collector, this.finalizers);

  constructor(
    private readonly shared: SharedHeap,
    private readonly attachment: Attachment,
  ) {}

  /** Sets up what is not zero in a new heap. */
  initialize(): void {
    const { memory, map, flags, counters, config, sticky } = this.core;
    memory.bytes(map.sizeClasses).set(KIND_BY_SIZE);
    this.spaces.nursery.initialize();
    this.collector.phases.tracer.gray.initialize();
    this.collector.cycle.marking.marker.gray.initialize();
    flags[Flag.QUARANTINE] = Number(config.checked);
    flags[Flag.WATCH_OLD_STORES] = Number(sticky);
    // A marker's fix-ups race with the mutator's stores, just as another mutator's would.
    flags[Flag.SHARED] = Number(config.compaction === "concurrent");
    counters.fill(this.core.clock(), Count.clockAtLast, Count.clockAtLast + 2);
  }

  /** Makes this thread known. Like leaving, it is done from inside, so that no pause is in progress. */
  arrive(): void {
    const { world, events, registry, client } = this.core;
    const { isCollector } = this.attachment;
    world.enter();
    this.roots.threads.own.reset();
    this.session.guarded(() => events.emit(Ev.threadAttach, registry.id, Number(isCollector)));
    if (client.roots && !isCollector) events.emit(Ev.clientRoots);
    events.log?.flush();
    world.leave();
  }

  /** Frees this thread's slot. On a heap that is broken, or turns out to be, it only lets go. */
  depart(): void {
    const { events, watchdog } = this.core;
    if (!watchdog.broken) watchdog.tolerateBreak(() => this.departInOrder());
    if (this.session.closed) return;
    watchdog.tolerateBreak(() => events.hub.close());
    this.release(false);
  }

  private departInOrder(): void {
    const { world, events, registry, tablesLock } = this.core;
    world.enter();
    const { handles } = this.roots;
    for (const handle of handles.local) if (handles.isLive(handle)) handles.free(handle);
    this.roots.threads.own.reset();
    events.emit(Ev.threadDetach, registry.id, 0);
    events.hub.close();
    const isLast = (): boolean => !this.attachment.isCollector && registry.living(false).length === 1;
    // A log must be ended by exactly one of two threads that leave together. Otherwise no lock is taken, since a
    // worker that has run out of work comes here unasked, just as its parent may be terminating it.
    if (events.log) tablesLock.run(() => this.release(isLast()));
    else this.release(isLast());
  }

  private release(isLast: boolean): void {
    const { events, registry, watchdog, memory, pool, map } = this.core;
    const { session } = this;
    const touchedNursery = Math.min(this.roots.threads.youngBytes, map.nurseryEnd - map.nurseryStart);
    session.closed = true;
    session.inside = false;
    session.arm();
    watchdog.tolerateBreak(() => events.log?.close(isLast));
    registry.free(registry.slot);
    if (isLast) memory.abandon(SIDE_TABLE_BYTES + touchedNursery + pool.top - map.arena.start);
  }
}
