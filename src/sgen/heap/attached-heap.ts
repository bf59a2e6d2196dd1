import { Counters, Header } from "../../abi/heap-records.js";
import type { RawMemory } from "../../client/client.js";
import {
  arrayLayout,
  fixedLayout,
  type LayoutContext,
  stringLayout,
  type TypeLayout,
} from "../../client/definition.js";
import type { HeapType } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import { checkCallbacks } from "../../platform/callbacks.js";
import { SgenError, show } from "../../platform/errors.js";
import { canShareMemory } from "../../platform/threads.js";
import type { Probes } from "../../probes/probes.js";
import { Ev } from "../../protocol/events.js";
import type { LogSink } from "../../protocol/log-writer.js";
import type { CollectRequest, CollectResult, IdleOptions } from "../api/collect.js";
import type { Awaitable, Domain, Heap, HeapToken, TypeDefiner } from "../api/heap.js";
import type { HeapStats, HeapVisitor, Namer, Segment } from "../api/inspection.js";
import type { FrozenSegment, Mutator, RootRange } from "../api/mutator.js";
import type { LogOptions } from "../api/options.js";
import { collectWhenIdle } from "../control/idle.js";
import { checkVisitor } from "../inspect/walk.js";
import { bindFields } from "../mutator/field-accessors.js";
import { checkLogOption } from "../options/logs.js";
import { Lifetime } from "./lifetime.js";
import { createMutator } from "./mutator.js";
import type { Parts } from "../wiring/parts.js";
import { heapInfoOf } from "../wiring/shared-heap.js";

/** Shows a heap to the tools that attach to this process. `poll` is called while the thread is busy allocating. */
export type OfferHeap = (heap: Heap) => { poll(): void; close(): void };

/** The public face of one thread's parts. See `Heap` for what each call means. */
export class AttachedHeap implements Heap {
  readonly mutator: Mutator;
  readonly probes: Probes;
  readonly memory: RawMemory;
  readonly id: string;
  readonly threadId: number;
  readonly traits: Heap["traits"];
  readonly namers: Namer[] = [];
  readonly defineType: Heap["defineType"];
  readonly defineArrayType: Heap["defineArrayType"];
  readonly defineStringType: Heap["defineStringType"];
  readonly #parts: Parts;
  readonly #lifetime: Lifetime;

  constructor(parts: Parts, isCreator: boolean, offerHeap: OfferHeap | undefined) {
    const { config, definition } = parts;
    const { mutator, close } = createMutator(parts);
    this.mutator = mutator;
    this.probes = parts.events.hub.probes;
    this.memory = parts.objects.raw;
    this.id = parts.shared.id;
    this.threadId = parts.registry.id;
    this.traits = {
      checked: config.checked,
      moving: definition.moves,
      generational: definition.generational,
      inlineAccess: !config.checked && !parts.events.logsStores,
      concurrentCompaction: config.compaction === "concurrent",
    };
    ({
      defineType: this.defineType,
      defineArrayType: this.defineArrayType,
      defineStringType: this.defineStringType,
    } = this.#definer(() => undefined));
    this.#parts = parts;
    this.#lifetime = new Lifetime(parts, isCreator, close);
    if (!config.attachable || !offerHeap) return;
    const offer = offerHeap(this);
    parts.alarm.onTurn((isIdle) => isIdle || offer.poll());
    this.#lifetime.beforeClose(offer.close);
  }

  get closed(): boolean {
    return this.#parts.session.status.closed;
  }

  findType(name: string): HeapType | undefined {
    const type = this.#open.types.find(name);
    return type && this.#withAccessors(type);
  }

  createDomain(name: string): Domain {
    if (typeof name !== "string" || name === "" || name.length > 256)
      throw new SgenError("BAD_ARGUMENT", `A domain's name has from 1 to 256 characters, not ${show(name)}`);
    const { session } = this.#open;
    let isUnloaded = false;
    const loaded = (): string => {
      if (isUnloaded) throw new SgenError("BAD_ARGUMENT", `The domain ${show(name)} has been unloaded`);
      return name;
    };
    return {
      name,
      ...this.#definer(loaded),
      unload: () => {
        if (!isUnloaded) session.run(() => this.#atSafepoint.domains.unload(name));
        isUnloaded = true;
      },
    };
  }

  addRootRange(request: Parameters<Heap["addRootRange"]>[0]): RootRange {
    const { roots, session, shortage } = this.#atSafepoint;
    session.status.requireNotInCallback("add a root range");
    const bytes = roots.ranges.measure(request);
    return session.run(() => {
      const address = request.address ?? shortage.insist(bytes, () => roots.ranges.takePages(bytes));
      return roots.ranges.add({ address, slots: request.slots, kind: request.kind });
    });
  }

  removeRootRange(range: RootRange): void {
    const { roots, session } = this.#atSafepoint;
    session.status.requireMayBlock("remove a root range");
    roots.ranges.find(range);
    session.run(() => session.pause({ reaps: true, body: () => roots.ranges.remove(range) }));
  }

  unregisterFrozen(segment: FrozenSegment): void {
    const { session, freezer } = this.#atSafepoint;
    session.status.requireMayBlock("unregister a frozen segment");
    session.run(() => freezer.unregister(segment));
  }

  collect(request?: CollectRequest): CollectResult {
    return this.#atSafepoint.requests.collect(request);
  }

  suspendCollection<T>(fn: () => T): T {
    return this.#open.session.suspending(fn);
  }

  collectWhenIdle(options?: IdleOptions): () => void {
    const { clocks, report, watchdog, roots, requests } = this.#open;
    return this.#lifetime.beforeClose(
      collectWhenIdle(clocks, report, watchdog, roots.threads, requests, options),
    );
  }

  adjustExternalMemory(bytes: number): void {
    const { memory, session, collector, tablesLock } = this.#atSafepoint;
    const counters = memory.floats("counters");
    session.run(() => {
      const isValid = (): boolean => Number.isSafeInteger(bytes) && counters[Counters.external] + bytes >= 0;
      if (!tablesLock.run(() => isValid() && (counters[Counters.external] += bytes) >= 0)) {
        const rule = `a whole number of bytes that leaves the total of ${counters[Counters.external]} at 0 or more`;
        throw new SgenError("BAD_ARGUMENT", `adjustExternalMemory takes ${rule}, not ${show(bytes)}`);
      }
      if (bytes > 0 && !session.status.inCallback) collector.checkpoint("external-memory", 0, bytes);
    });
  }

  isCollecting(): boolean {
    return this.#open.waiting.isCollecting;
  }

  isCycleRunning(): boolean {
    this.#open.watchdog.throwIfBroken();
    return this.#parts.collector.isCycleRunning;
  }

  waitFor(what: Awaitable, timeoutMs?: number): boolean {
    return this.#atSafepoint.waiting.waitFor(what, timeoutMs);
  }

  waitForAsync(what: Awaitable, timeoutMs?: number): Promise<boolean> {
    return this.#parts.waiting.waitForAsync(what, timeoutMs);
  }

  runFinalizers(): number {
    const { finalizers, finalizerTable, workers } = this.#atSafepoint;
    try {
      return finalizers.runAll(true);
    } finally {
      if (finalizerTable.pending > 0) workers.ring();
    }
  }

  verify(): void {
    this.#inspect("verify", () => this.#parts.verifier.verify());
  }

  stats(): HeapStats {
    return this.#open.statistics.read();
  }

  segments(): Segment[] {
    return this.#open.statistics.listSegments();
  }

  walk(visitor: HeapVisitor): void {
    const { walker } = this.#open;
    checkVisitor(visitor);
    this.#inspect("walk the heap", () => walker.walk(visitor));
  }

  addNamer(namer: Namer): void {
    if (typeof namer !== "object" || namer === null)
      throw new SgenError("BAD_ARGUMENT", `addNamer takes an object of callbacks, not ${show(namer)}`);
    checkCallbacks("namer", namer, ["node", "edge"]);
    this.namers.push(namer);
  }

  startLog(options: string | LogOptions): () => void {
    const { session, collector, events, logger, roots, registry, shared, clocks } = this.#atSafepoint;
    const target = checkLogOption(options, "the options of startLog");
    const inPause = (body: () => void): void => {
      session.status.requireMayBlock("start or stop a log");
      session.run(() => collector.inspect(body));
    };
    inPause(() => {
      const log = events.logs.startLate(target, {
        ...heapInfoOf(shared),
        logStart: Math.round(clocks.shared() * 1e6),
      });
      // Every thread then takes the slow path, and finds that its allocations are wanted.
      for (const thread of roots.threads.all) thread.setBuffer(0, 0);
      for (const slot of registry.slots())
        log.write(Ev.threadAttach, [
          registry.idOf(slot),
          Number(registry.isCollector(slot)),
          registry.nameOf(slot),
        ]);
      logger.logState(log);
    });
    return this.#lifetime.beforeClose(() =>
      inPause(() => {
        logger.logEdges(1);
        events.logs.stopLateOf(registry.id);
      }),
    );
  }

  writeRecent(target: string | LogSink): void {
    const { recorder, shared } = this.#open;
    const options = typeof target === "string" ? { path: target } : { sink: target };
    recorder.writeTo(
      checkLogOption({ ...options, level: "light" }, "the target of writeRecent"),
      heapInfoOf(shared),
    );
  }

  share(): HeapToken {
    const { memory, config, session, events, shared } = this.#open;
    const header = memory.words("header");
    if (!canShareMemory)
      throw new SgenError("UNSUPPORTED", "Only a cross-origin-isolated page can share a heap");
    if (!config.sharedMemory)
      throw new SgenError("UNSUPPORTED", "A heap with sharedMemory: false cannot be shared");
    this.#lifetime.expectOthers();
    header[Header.hasToken] = 1;
    // The plain stores logged so far do not commute with another thread's, so they go out first.
    if (Atomics.exchange(header, Header.shared, 1) === 0) session.run(() => events.logs.flush());
    return { sgenHeap: shared };
  }

  close(): void {
    this.#lifetime.close();
  }

  get #open(): Parts {
    this.#parts.session.status.requireOpen();
    return this.#parts;
  }

  /** For a call during which objects may move. */
  get #atSafepoint(): Parts {
    this.#open.stress.atSafepoint();
    return this.#parts;
  }

  #definer(domain: () => string | undefined): TypeDefiner {
    const by =
      <Definition extends object>(layOut: (definition: Definition, context: LayoutContext) => TypeLayout) =>
      (definition: Definition): HeapType => {
        const { types, session, config } = this.#open;
        const { valueSize } = config.values;
        const layout = layOut(definition, { valueSize, moving: this.traits.moving, domain: domain() });
        return this.#withAccessors(
          session.run(() => types.define(layout, Reflect.get(definition, "finalize"))),
        );
      };
    return {
      defineType: by(fixedLayout),
      defineArrayType: by(arrayLayout),
      defineStringType: by(stringLayout),
    } as TypeDefiner;
  }

  #withAccessors(type: VTable): HeapType {
    return bindFields(type, this.mutator, this.traits.checked ? this.#parts.check : undefined);
  }

  /** Also works from a listener, at a point where this thread has the world stopped and the heap is whole. */
  #inspect(action: string, look: () => void): void {
    const { collector, pauses, recovery, spaceLock, session } = this.#atSafepoint;
    if (pauses.holding && recovery.isHeapWhole && !spaceLock.isMine) return look();
    session.status.requireMayBlock(action);
    session.run(() => collector.inspect(look));
  }
}
