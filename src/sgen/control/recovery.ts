// Mends a heap after a thread was cut short, by its death or by a full JS stack. See docs/recovery.md for which
// state is the truth, and why any interruption leaves it valid. Each step here can itself be cut short and done again.

import { PAGE_SIZE } from "../../abi/geometry.js";
import { Collection, Counters, Header, Phase } from "../../abi/heap-records.js";
import type { Client } from "../../client/client.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { messageOf, SgenError } from "../../platform/errors.js";
import { isStackOverflow } from "../../platform/stack.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Lock } from "../../threads/lock.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { PageMover } from "../plan/page-mover.js";
import type { Inspector, Plan } from "../plan/plan.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../space/spaces.js";
import type { ParallelDrain } from "../trace/parallel.js";
import type { TypeTable } from "../types/type-table.js";

export class Recovery {
  private readonly header = this.memory.words("header");
  private readonly collection = this.memory.words("collection");

  constructor(
    private readonly memory: LinearMemory,
    private readonly client: Client,
    private readonly watchdog: Watchdog,
    private readonly spaceLock: Lock,
    private readonly types: TypeTable,
    private readonly events: Events,
    private readonly cards: CardTable,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly parallel: ParallelDrain,
    private readonly mover: PageMover,
    private readonly plan: Plan,
    private readonly inspector: Inspector,
  ) {}

  get isDue(): boolean {
    return Atomics.load(this.header, Header.recoveryDue) !== 0;
  }

  /** No thread may use the heap until a collection that was cut short has been dealt with. */
  get isHeapWhole(): boolean {
    return this.collection[Collection.phase] === Phase.IDLE;
  }

  /** The error that this thread gets if it has to collect, for want of one of the client's callbacks. */
  get missingCallback(): SgenError | undefined {
    return this.types.unsupported?.missing();
  }

  /** Any collection but a recovery also has to classify toggle handles. */
  requireCallbacks(): void {
    const missing = this.missingCallback;
    if (missing) throw missing;
    if (this.client.toggleStatus || !this.roots.handles.hasToggles) return;
    throw new SgenError(
      "MISSING_CALLBACK",
      "The heap has toggle handles, but this thread's client has no toggleStatus",
    );
  }

  /** The first half, after which the roots can be changed again. The world is stopped. */
  finishInterrupted(): void {
    const { collection, spaces } = this;
    const phase = collection[Collection.phase];
    this.events.emit(Ev.recovery, phase);
    // 1. Stop the markers, and the helpers of the interrupted collection.
    this.parallel.abandon();
    if (phase === Phase.RELOCATING) this.mover.finish();
    spaces.major.evacuation.rebuild();
    this.plan.cycle?.abandon();
    // 2. Finish freeing what was found dead. Otherwise a conservative word could revive an object whose children are gone.
    if (phase === Phase.RECLAIMING) {
      this.plan.reclaim(collection[Collection.generation]);
      collection[Collection.phase] = Phase.IDLE;
    }
    spaces.major.sweeper.finish();
  }

  /** The second half. */
  rebuildAndCollect(): void {
    const { collection, spaces } = this;
    // 3. Derive again what is not the truth, and free what was left half made.
    spaces.frozen.removeIncomplete();
    this.freeOrphanPages();
    this.roots.handles.rebuild();
    this.cards.clear(spaces.pool.top);
    // 4. Collect the whole heap, which needs neither cards nor marks, and follows every forwarding word.
    spaces.nursery.untagAll();
    spaces.whitenAll();
    collection[Collection.restartsTracing] = 1;
    collection[Collection.inThread] = 1;
    collection[Collection.skipConservativeRoots] = 0;
    this.plan.major("thread-died", true);
    spaces.major.recount();
    this.memory.floats("counters")[Counters.recoveries]++;
    this.inspector.logState();
    Atomics.store(this.header, Header.recoveryDue, 0);
  }

  /** Decides what an error in the collector's own work means for the heap, and returns the error to throw. */
  escalate(cause: unknown, isHeapAtStake: boolean): unknown {
    const code = cause instanceof SgenError ? cause.code : undefined;
    if (isStackOverflow(cause) || code === "THREAD_TIMEOUT" || code === "HEAP_BROKEN") return cause;
    if (!isHeapAtStake && code !== "VERIFY_FAILED") return cause;
    const broken = this.watchdog.breakHeap(`a collection was cut short: ${messageOf(cause)}`, cause);
    return code === "VERIFY_FAILED" ? cause : broken;
  }

  private freeOrphanPages(): void {
    const { spaces, roots } = this;
    const pages = new Set<number>();
    const addAll = (start: number, end: number): void => {
      for (let page = start; page < end; page += PAGE_SIZE) pages.add(page);
    };
    for (const range of roots.ranges.all) addAll(range.address, roots.ranges.endOf(range));
    for (const { address, size } of spaces.frozen.segments) addAll(address, address + size);
    this.spaceLock.run(() => spaces.rebuild((page) => pages.has(page), true));
  }
}
