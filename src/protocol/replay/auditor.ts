// Applies allocations, stores, copies and sweeps to the model, and checks each against what it knows.

import { hex, show } from "../../platform/errors.js";
import { CollectionAudit } from "./collection.js";
import type { HeapModel } from "./model.js";
import { CELL, COPIED, Flag, HEADER } from "./objects.js";
import { Races, UNKNOWN } from "./races.js";
import { RememberedSet } from "./remembered.js";
import { Rewrites } from "./rewrites.js";
import { Tracer } from "./tracer.js";
import type { Violations } from "./violations.js";

/** The flags that a copy inherits from its source. */
const INHERITED = Flag.armed | Flag.finalized;

export class Auditor {
  readonly remembered: RememberedSet;
  readonly rewrites: Rewrites;
  readonly races = new Races();
  /** The tracing pause under way. */
  collection: CollectionAudit | undefined;
  /** More than one thread has logged, so an event can arrive before one that it depends on. */
  shared = false;

  /** Checks that must wait until every thread's events of the epoch have been read. */
  private postponed: { task: () => void; event: number }[] = [];
  /** Objects that were written to before they were seen, and the first event that did so. */
  private readonly unseen = new Map<number, number>();
  /** In a sticky heap, the objects made since the last collection. */
  private young: number[] = [];

  constructor(
    readonly model: HeapModel,
    private readonly violations: Violations,
  ) {
    this.remembered = new RememberedSet(model, violations);
    this.rewrites = new Rewrites(model, violations);
  }

  allocate(ref: number, size: number, type: number, flags: number): void {
    const { model } = this;
    if (model.types.get(type)?.finalizable) flags |= Flag.armed;
    if (!model.info.sticky) flags &= ~Flag.young;
    if (this.place(ref, size, type, flags) && flags & Flag.young) this.young.push(ref);
  }

  store(holder: number, offset: number, value: number): void {
    if (!this.accepts(holder)) return;
    this.model.words.set(holder + offset, value);
    this.remembered.note(holder, holder + offset, value);
  }

  /** A store that does not say what it replaced. In a shared heap it was made through raw memory, and may have raced. */
  plainStore(holder: number, offset: number, value: number): void {
    if (!this.accepts(holder)) return;
    const slot = holder + offset;
    this.model.words.set(slot, this.shared && this.races.isContested(slot, true) ? UNKNOWN : value);
    this.remembered.note(holder, slot, value);
  }

  /** Exchanges on one slot give the same result in any order, since each cancels the value of the one before. */
  exchange(holder: number, offset: number, value: number, previous: number): void {
    const { words } = this.model;
    const slot = holder + offset;
    if (this.races.occurred && words.get(slot) === UNKNOWN) return this.plainStore(holder, offset, value);
    if (!this.accepts(holder)) return;
    if (this.shared && this.races.isContested(slot, false)) words.set(slot, UNKNOWN);
    else words.xor(slot, value ^ previous);
    this.remembered.note(holder, slot, value);
  }

  move(destination: number, source: number, size: number, type: number): void {
    const { model, collection, violations } = this;
    const flags = model.objects.flags(source);
    if (flags === 0 || flags & COPIED || source === destination) {
      const problem = flags & COPIED ? "it had been moved already" : "there is no such object elsewhere";
      violations.add(
        "inconsistent",
        source,
        `${hex(source)} was moved to ${hex(destination)}, but ${problem}`,
      );
      return;
    }
    if (size !== model.objects.size(source) || type !== model.objects.type(source)) {
      violations.add("inconsistent", source, `${model.describe(source)} was moved with another size or type`);
      return;
    }
    if (flags & (Flag.pinned | Flag.fixed) || model.cemented.has(source)) {
      violations.add(
        "pinned-moved",
        source,
        `${model.describe(source)} is pinned, but was moved to ${hex(destination)}`,
      );
    }
    if (!this.place(destination, size, type, (flags & INHERITED) | (collection ? Flag.fresh : 0))) return;
    if (collection) collection.copied(destination);
    else this.remembered.noteCopy(source, destination);
    model.copyContents(source, destination);
    model.objects.forward(source, destination, collection ? Flag.moved : Flag.forwards);
  }

  sweep(start: number, length: number, worldStopped: boolean): void {
    const { model } = this;
    const { objects } = model;
    const end = Math.min(start + length, model.info.heapEnd);
    this.collection?.endMarking();
    // A frozen segment is freed outside any collection.
    const tracer = !this.collection && (worldStopped || !this.shared) ? this.traceAll() : undefined;
    for (let ref = objects.firstIn(start, end); ref !== 0; ref = objects.firstFrom(ref, end)) {
      const flags = objects.flags(ref);
      if (flags & Flag.marked || this.collection?.mustSpare(ref)) this.reportFreed(ref, flags);
      model.remove(ref);
    }
    model.words.clear(start, end);
    tracer?.clear();
  }

  /** The object left its finalizer queue. */
  dequeue(address: number, ran: boolean): void {
    const { model } = this;
    if (model.queued.delete(model.objects.resolve(address))) return;
    this.whenSettled(() => {
      const ref = model.objects.resolve(address);
      // A thread that is killed while taking an entry gets a skip logged for it, even if it had already logged the entry.
      if (model.queued.delete(ref) || !ran) return;
      const subject = `The finalizer of ${model.describe(address)} ran`;
      if (model.objects.flags(ref) & Flag.finalized)
        this.violations.add("finalized-twice", address, `${subject} again`);
      else this.violations.add("finalized-early", address, `${subject}, but no collection had queued it`);
    });
  }

  /** The object's finalizer was registered again. */
  rearm(address: number): void {
    const { objects } = this.model;
    const task = (): void => objects.set(objects.resolve(address), Flag.armed);
    if (objects.flags(address) === 0) this.whenSettled(task);
    else task();
  }

  /** The world is stopped, so every store to the range has been read. */
  removeRange(address: number): void {
    this.model.roots.dropRange(address);
    this.remembered.prune();
  }

  /** Called when every thread's events up to now have been read. */
  settle(): void {
    const { model, violations, postponed } = this;
    const now = violations.event;
    for (const [holder, event] of this.unseen) {
      if (model.objects.flags(holder) === 0 && !model.roots.ranges.has(holder))
        this.reportStore(holder, event);
    }
    this.unseen.clear();
    this.postponed = [];
    for (const { task, event } of postponed) {
      violations.event = event;
      task();
    }
    violations.event = now;
    if (!this.collection) this.rewrites.apply();
  }

  beginCollection(minor: boolean, skipsConservative: boolean): void {
    const { model } = this;
    this.endCollection();
    this.settle();
    this.checkPinnedHandles();
    this.collection = new CollectionAudit(
      model,
      this.remembered,
      this.rewrites,
      this.violations,
      minor,
      skipsConservative,
    );
  }

  endCollection(): void {
    if (!this.collection) return;
    this.collection.finish();
    this.collection = undefined;
    for (const ref of this.young) this.model.objects.unset(ref, Flag.young);
    this.young = [];
    this.remembered.prune();
  }

  /** Called at the end of a complete log. Checks the stores made since the last collection. */
  checkEnd(): void {
    this.settle();
    this.checkPinnedHandles();
    this.traceAll(this.violations).clear();
  }

  checkUnloaded(domain: string): void {
    const { model } = this;
    for (let ref = 0; (ref = model.objects.firstFrom(ref, model.info.heapEnd)) !== 0;) {
      if (model.typeOf(ref)?.domain !== domain || model.objects.flags(ref) & COPIED) continue;
      this.violations.add(
        "inconsistent",
        ref,
        `${model.describe(ref)} is left after the unloading of its domain ${show(domain)}`,
      );
    }
  }

  private checkPinnedHandles(): void {
    const { model } = this;
    for (const { kind, value } of model.roots.handles.values()) {
      if (kind !== "pinned" || !(model.objects.flags(value) & Flag.forwards)) continue;
      const message = `${model.describe(value)} is pinned, but was moved to ${hex(model.objects.resolve(value))}`;
      this.violations.add("pinned-moved", value, message);
    }
  }

  private traceAll(violations?: Violations): Tracer {
    const tracer = new Tracer(this.model, false, violations);
    this.model.roots.eachPrecise(tracer.root);
    for (const ref of this.model.queued) tracer.keep(ref);
    tracer.drain();
    return tracer;
  }

  /** Adds an object, in place of any that it overlaps. */
  private place(ref: number, size: number, type: number, flags: number): boolean {
    const { model, violations } = this;
    const start = ref - HEADER;
    const end = start + size;
    if (!model.isPointer(ref) || size < CELL || end > model.info.heapEnd || !model.types.has(type)) {
      violations.add(
        "inconsistent",
        ref,
        `An object of ${size} bytes and type ${type} cannot be at ${hex(ref)}`,
      );
      return false;
    }
    for (let other; (other = model.objects.firstIn(start, end)) !== 0;) {
      violations.add(
        "overlap",
        ref,
        `A new object of ${size} bytes at ${hex(ref)} overlaps ${model.describe(other)}`,
      );
      model.words.clear(other, model.objects.end(other));
      model.remove(other);
    }
    model.objects.add(ref, size, type, flags);
    return true;
  }

  /** Whether a store to this object or range can be applied. */
  private accepts(holder: number): boolean {
    const flags = this.model.objects.flags(holder);
    if (flags === 0 ? this.model.roots.ranges.has(holder) : !(flags & COPIED)) return true;
    if (flags !== 0 || !this.shared) {
      this.reportStore(holder, this.violations.event);
      return false;
    }
    if (!this.unseen.has(holder)) this.unseen.set(holder, this.violations.event);
    return true;
  }

  private whenSettled(task: () => void): void {
    if (this.shared) this.postponed.push({ task, event: this.violations.event });
    else task();
  }

  private reportStore(holder: number, event: number): void {
    const message = `A reference was stored in ${hex(holder)}, whose object has been moved or freed`;
    this.violations.add("stale-slot", holder, message, event);
  }

  private reportFreed(ref: number, flags: number): void {
    const subject = this.model.describe(ref);
    if (flags & Flag.forwards) {
      this.violations.add(
        "stale-slot",
        ref,
        `The old copy of ${subject} was freed while something refers to it`,
      );
    } else this.violations.add("reachable-freed", ref, `${subject} was freed while it was reachable`);
  }
}
