import type { RawMemory } from "../client/client.js";
import { arrayLayout, fixedLayout, stringLayout, type TypeLayout } from "../client/definition.js";
import type { ArrayTypeDefinition, HeapType, StringTypeDefinition, TypeDefinition } from "../client/types.js";
import { SgenError, show } from "../platform/errors.js";
import { hasRoom, requireHeadroom, Room } from "../platform/headroom.js";
import { canShareMemory, onThreadExit, onWorkerExit } from "../platform/threads.js";
import type { Probes } from "../probes/probes.js";
import type { CollectRequest, CollectResult, IdleOptions } from "./api/collect.js";
import type { Awaitable, Heap, HeapToken } from "./api/heap.js";
import type { HeapStats, HeapVisitor, Segment } from "./api/inspection.js";
import type { FrozenSegment, Mutator, RootRange } from "./api/mutator.js";
import { Background } from "./background.js";
import { collectWhenIdle } from "./collect/idle.js";
import { waitFor, waitForAsync } from "./collect/waiting.js";
import { Count, Flag } from "./counters.js";
import { logSnapshots } from "./inspect/snapshots.js";
import { listSegments, readStats } from "./inspect/stats.js";
import { checkVisitor, walkHeap } from "./inspect/walk.js";
import { createMutator } from "./mutator/mutator.js";
import type { Runtime } from "./runtime.js";

/** The public face of one thread's runtime. See `Heap` for what each call means. */
export class AttachedHeap implements Heap {
  readonly mutator: Mutator;
  readonly probes: Probes;
  readonly memory: RawMemory;
  readonly id: string;
  readonly threadId: number;
  readonly traits: Heap["traits"];
  readonly #runtime: Runtime;
  readonly #background: Background;
  readonly #cleanUps: (() => void)[];
  #isClosing = false;
  #closesAtExit = false;
  #watchesOthers = false;

  constructor(runtime: Runtime, isMaker: boolean) {
    const { core } = runtime;
    const { mutator, close } = createMutator(runtime);
    this.mutator = mutator;
    this.probes = core.events.hub.probes;
    this.memory = core.objects.raw;
    this.id = core.shared.id;
    this.threadId = core.registry.id;
    this.traits = {
      checked: core.config.checked,
      moving: !core.sticky,
      concurrentCompaction: core.config.compaction === "concurrent",
    };
    this.#runtime = runtime;
    this.#cleanUps = [close];
    this.#background = new Background(runtime, isMaker, () => this.#closeAtExit());
    if (core.events.log) this.#closeAtExit();
    if (!isMaker) this.#watchOthers();
  }

  get closed(): boolean {
    return this.#runtime.session.closed;
  }

  defineType(definition: TypeDefinition): HeapType {
    return this.#define(fixedLayout(definition), definition.finalize);
  }

  defineArrayType(definition: ArrayTypeDefinition): HeapType {
    return this.#define(arrayLayout(definition), definition.finalize);
  }

  defineStringType(definition: StringTypeDefinition): HeapType {
    return this.#define(stringLayout(definition), undefined);
  }

  findType(name: string): HeapType | undefined {
    return this.#open.core.types.find(name);
  }

  addRootRange(request: Parameters<Heap["addRootRange"]>[0]): RootRange {
    const { roots, session, allocator } = this.#open;
    session.requireNotInCallback("add a root range");
    const bytes = roots.ranges.measure(request);
    requireHeadroom();
    return session.run(() => {
      const address = request.address ?? allocator.insist(bytes, () => roots.ranges.takePages(bytes));
      return roots.ranges.add({ address, slots: request.slots, kind: request.kind });
    });
  }

  removeRootRange(range: RootRange): void {
    const { roots, session } = this.#open;
    session.requireMayBlock("remove a root range");
    roots.ranges.find(range);
    this.#inPause("remove a root range", () => roots.ranges.remove(range));
  }

  unregisterFrozen(segment: FrozenSegment): void {
    const { session, freezer } = this.#open;
    session.requireMayBlock("unregister a frozen segment");
    session.run(() => freezer.unregister(segment));
  }

  collect(request?: CollectRequest): CollectResult {
    return this.#open.requests.collect(request);
  }

  suspendCollection<T>(fn: () => T): T {
    return this.#open.session.suspending(fn);
  }

  collectWhenIdle(options?: IdleOptions): () => void {
    const stop = collectWhenIdle(this.#open, options);
    this.#cleanUps.push(stop);
    return stop;
  }

  adjustExternalMemory(bytes: number): void {
    const { core, session, collector } = this.#open;
    const { counters } = core;
    requireHeadroom();
    session.run(() => {
      core.tablesLock.run(() => {
        if (!Number.isSafeInteger(bytes) || counters[Count.external] + bytes < 0) {
          const rule = `a whole number of bytes that leaves the total of ${counters[Count.external]} at 0 or more`;
          throw new SgenError("BAD_ARGUMENT", `adjustExternalMemory takes ${rule}, not ${show(bytes)}`);
        }
        counters[Count.external] += bytes;
      });
      if (bytes > 0 && !session.inCallback) collector.checkpoint("external-memory", 0, bytes);
    });
  }

  isCollecting(): boolean {
    const { watchdog, world, collectorLock } = this.#open.core;
    watchdog.throwIfBroken();
    collectorLock.requireWorkingHolder();
    return world.stopRequested;
  }

  isCycleRunning(): boolean {
    const { core, collector } = this.#open;
    core.watchdog.throwIfBroken();
    core.collectorLock.requireWorkingHolder();
    return !collector.cycle.isOver;
  }

  waitFor(what: Awaitable, timeoutMs?: number): boolean {
    return waitFor(this.#open, what, timeoutMs);
  }

  waitForAsync(what: Awaitable, timeoutMs?: number): Promise<boolean> {
    return waitForAsync(this.#runtime, what, timeoutMs);
  }

  runFinalizers(): number {
    const { finalizers, roots, workers } = this.#open;
    try {
      return finalizers.runAll(true);
    } finally {
      if (roots.finalizers.pending > 0) workers.ring();
    }
  }

  verify(): void {
    this.#inspect("verify", () => this.#runtime.collector.phases.verifier.verify());
  }

  stats(): HeapStats {
    const { core, spaces, roots, collector } = this.#open;
    return readStats(core, spaces, roots, collector.cycle.compaction.phase);
  }

  segments(): Segment[] {
    return listSegments(this.#open.spaces);
  }

  walk(visitor: HeapVisitor): void {
    const { core, spaces, roots } = this.#open;
    checkVisitor(visitor);
    this.#inspect("walk the heap", () => walkHeap(core, spaces, roots, visitor));
  }

  share(): HeapToken {
    const { core, session } = this.#open;
    if (!canShareMemory)
      throw new SgenError("UNSUPPORTED", "Only a cross-origin-isolated page can share a heap");
    if (!this.#watchesOthers) core.registry.identify();
    // The plain stores logged so far do not commute with another thread's, so they go out first.
    if (Atomics.exchange(core.flags, Flag.SHARED, 1) === 0) session.run(() => core.events.log?.flush());
    this.#watchOthers();
    return { sgenHeap: core.shared };
  }

  close(): void {
    const { session } = this.#runtime;
    if (this.#isClosing) return;
    if (session.isBusy && !this.#runtime.core.watchdog.broken) {
      throw new SgenError("BAD_REQUEST", "Cannot close the heap inside run, a finalizer or a listener");
    }
    requireHeadroom(Room.ANYTHING);
    this.#detach();
  }

  get #open(): Runtime {
    this.#runtime.session.requireOpen();
    return this.#runtime;
  }

  #define(layout: TypeLayout, finalize: unknown): HeapType {
    const { core, session } = this.#open;
    requireHeadroom();
    return session.run(() => core.types.define(layout, finalize));
  }

  #inPause(action: string, body: () => void): void {
    const { session, collector } = this.#open;
    session.requireMayBlock(action);
    session.run(() => collector.pauses.run({ reap: true, body }));
  }

  /** Also works from a listener, at a point where this thread has the world stopped and the heap is whole. */
  #inspect(action: string, look: () => void): void {
    const { collector, core, session } = this.#open;
    if (collector.pauses.holding && !collector.phases.tracing && !core.spaceLock.isMine) return look();
    session.requireMayBlock(action);
    session.run(() => collector.inspect(look));
  }

  #watchOthers(): void {
    if (this.#watchesOthers) return;
    this.#watchesOthers = true;
    this.#closeAtExit();
    this.#cleanUps.push(onWorkerExit((hostId) => this.#runtime.core.registry.noteWorkerEnded(hostId)));
    this.#background.listen();
  }

  /** A heap that nothing else depends on has no hook, so that it is freed when the program drops it. */
  #closeAtExit(): void {
    if (this.#closesAtExit) return;
    this.#closesAtExit = true;
    const { core, collector, session } = this.#runtime;
    const { watchdog, registry, events } = core;
    const atExit = (isLastCall: boolean): void => {
      if (collector.pauses.holding || (session.inCallback && session.isBusy))
        watchdog.breakHeap(
          `${registry.describe(registry.slot)} exited in the middle of a collection or a callback`,
        );
      if (isLastCall || watchdog.broken) return this.#detach();
      // The program's listeners find the heap as it was, but one of them may end the thread with no last call.
      registry.addFragile(-session.criticalDepth);
      if (events.log && hasRoom(Room.ANYTHING))
        watchdog.tolerateBreak(() => session.run(() => events.log?.flush()));
    };
    this.#cleanUps.push(onThreadExit(atExit));
  }

  #detach(): void {
    const { core, session, spaces, roots } = this.#runtime;
    this.#isClosing = true;
    try {
      session.abandon();
      const needsSnapshot =
        core.events.full && (core.types.hasTraced || core.config.reserve > 0) && !core.types.unsupported;
      if (needsSnapshot && !core.watchdog.broken)
        core.watchdog.tolerateBreak(() => this.#inPause("close", () => logSnapshots(core, spaces, roots)));
    } finally {
      for (const cleanUp of this.#cleanUps) cleanUp();
      this.#background.stop();
      this.#runtime.depart();
    }
  }
}
