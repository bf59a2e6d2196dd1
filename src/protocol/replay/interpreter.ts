// What each event means to the model.

import { Ev, type EventSpec, HANDLE_KINDS, NO_OFFSET, RANGE_KINDS } from "../events.js";
import type { LogEvent } from "../read/types.js";
import { Auditor } from "./auditor.js";
import type { HeapModel, Snapshot } from "./model.js";
import { Flag } from "./objects.js";
import type { Stacks } from "./roots.js";
import type { Violations } from "./violations.js";

/** A handler's arguments are the event's values. */
type Handler = (...values: number[]) => void;

const HEARD_WHILE_DORMANT: readonly EventSpec[] = [Ev.end, Ev.threadAttach, Ev.threadDetach];

export class Interpreter {
  readonly auditor: Auditor;
  /** The mutators that have not left. */
  readonly mutators: Set<number>;
  readonly collections: { minor: number; major: number };
  /** The heap is changing in a way that the log does not tell, so the model is of no use until the next state. */
  isDormant = false;

  private readonly handlers: (Handler | undefined)[] = [];
  private thread = -1;
  private stacks: Stacks;
  private epoch = 0;
  private skipsConservative = false;
  /** What the current run of `gc-edge` events describes: an object with its snapshot, or a range. */
  private edgeHolder = 0;
  /** What the next `gc-state-word` fills. */
  private addWord: (value: number) => void = () => undefined;
  private edges: Snapshot | undefined;

  constructor(
    private readonly model: HeapModel,
    private readonly violations: Violations,
    /** The interpreter whose model a description of the heap's state replaces. */
    before?: Interpreter,
  ) {
    this.mutators = before?.mutators ?? new Set();
    this.collections = before?.collections ?? { minor: 0, major: 0 };
    this.auditor = new Auditor(model, violations);
    this.auditor.shared = before !== undefined;
    this.stacks = model.roots.stacksOf(0);
    this.onObjects();
    this.onRoots();
    this.onCollections();
    this.onThreads();
    this.onState();
  }

  apply(event: LogEvent): void {
    this.violations.event = event.number;
    if (this.isDormant && !HEARD_WHILE_DORMANT.includes(event.spec)) return;
    if (event.spec === Ev.domainUnloadEnd) this.auditor.checkUnloaded(event.texts[0]);
    if (event.thread !== this.thread) {
      this.auditor.shared ||= this.thread >= 0;
      this.thread = event.thread;
      this.stacks = this.model.roots.stacksOf(event.thread);
      this.auditor.races.switchTo(event.thread);
    }
    if (event.epoch !== this.epoch) {
      this.epoch = event.epoch;
      this.auditor.settle();
      this.auditor.races.beginEpoch(event.thread);
    }
    const { values } = event;
    this.handlers[event.spec.id]?.(values[0], values[1], values[2], values[3], values[4], values[5]);
  }

  private on(event: { readonly id: number }, handler: Handler): void {
    this.handlers[event.id] = handler;
  }

  private onObjects(): void {
    const { auditor, model } = this;
    for (const event of [Ev.allocNursery, Ev.allocDegraded, Ev.allocMature]) {
      this.on(event, (ref, size, type) => auditor.allocate(ref, size, type, Flag.young));
    }
    for (const event of [Ev.allocLarge, Ev.allocPinned]) {
      this.on(event, (ref, size, type) => auditor.allocate(ref, size, type, Flag.young | Flag.fixed));
    }
    const freeze: Handler = (ref, size, type) => {
      auditor.allocate(ref, size, type, Flag.fixed);
      model.frozen.add(ref);
    };
    this.on(Ev.allocFrozen, freeze);
    this.on(Ev.stateObject, (ref, size, type, isFrozen) =>
      isFrozen ? freeze(ref, size, type) : auditor.allocate(ref, size, type, Flag.young),
    );
    this.on(Ev.store, (holder, offset, value) => auditor.plainStore(holder, offset, value));
    this.on(Ev.exchange, (holder, offset, value, previous) =>
      auditor.exchange(holder, offset, value, previous),
    );
    this.on(Ev.barrier, (address, length) => auditor.remembered.dirty(address, length));
    this.on(Ev.edges, (ref) => {
      this.edgeHolder = ref;
      this.edges = { offsets: [], values: [] };
      if (model.objects.flags(ref) === 0) return;
      model.words.clear(ref, model.objects.end(ref));
      if (model.typeOf(ref)?.trace || model.typeOf(ref)?.conservative) model.snapshots.set(ref, this.edges);
    });
    this.on(Ev.edge, (offset, value) => {
      if (this.edges && offset === NO_OFFSET) this.edges.values.push(value);
      else {
        this.edges?.offsets.push(offset);
        auditor.store(this.edgeHolder, offset, value);
      }
    });
    this.on(Ev.finalizeInvoke, (ref) => auditor.dequeue(ref, true));
    this.on(Ev.finalizeSkip, (ref) => auditor.dequeue(ref, false));
    this.on(Ev.finalizeWanted, (ref, wanted) => wanted && auditor.rearm(ref));
  }

  private onRoots(): void {
    const { roots, words } = this.model;
    this.on(Ev.rootPush, (value) => this.stacks.precise.push(value));
    this.on(Ev.rootPop, (count) => {
      const { precise } = this.stacks;
      if (count > precise.length) this.reportRoot("popped more roots than it had");
      for (let left = Math.min(count, precise.length); left > 0; left--) precise.pop();
    });
    this.on(Ev.rootSet, (index, value) => {
      if (index < this.stacks.precise.length) this.stacks.precise[index] = value;
      else this.reportRoot(`set root ${index}, which it does not have`);
    });
    this.on(Ev.frameResize, (size) => roots.resizeFrames(this.stacks, size));
    this.on(Ev.frameSet, (index, word) => {
      if (index < this.stacks.conservativeSize) this.stacks.conservative.set(index, word);
      else this.reportRoot(`set conservative word ${index}, which it does not have`);
    });
    this.on(Ev.rangeAdd, (address, slots, kind) => roots.addRange(address, slots, RANGE_KINDS[kind]));
    this.on(Ev.rangeRemove, (address) => this.auditor.removeRange(address));
    this.on(Ev.rangeSnapshot, (address) => {
      this.edgeHolder = address;
      this.edges = undefined;
      words.clear(address, roots.ranges.get(address)?.end ?? address);
    });
    this.on(Ev.handleCreate, (handle, kind, value) => roots.createHandle(handle, HANDLE_KINDS[kind], value));
    this.on(Ev.handleFree, (handle) => roots.freeHandle(handle));
    this.on(Ev.toggle, (number, strong) => {
      const handle = roots.handles.get(number);
      if (handle) handle.strong = strong !== 0;
    });
  }

  private onCollections(): void {
    const { auditor, model } = this;
    const { remembered, rewrites } = auditor;
    this.on(Ev.skipConservative, () => (this.skipsConservative = true));
    this.on(Ev.markBegin, (generation) => {
      auditor.beginCollection(generation === 0, this.skipsConservative);
      this.skipsConservative = false;
    });
    this.on(Ev.pinned, (ref) => auditor.collection?.pin(ref));
    this.on(Ev.cemented, (ref) => model.cemented.add(ref));
    this.on(Ev.cementReset, () => remembered.releaseCemented());
    this.on(Ev.moved, (to, from, _toGeneration, _fromGeneration, size, type) =>
      auditor.move(to, from, size, type),
    );
    this.on(Ev.slotUpdate, (slot, value) => rewrites.slot(slot, value));
    this.on(Ev.rootUpdate, (thread, index, value) => rewrites.root(thread, index, value));
    this.on(Ev.handleUpdate, (handle, value) => rewrites.handle(handle, value));
    this.on(Ev.remsetAdd, (slot) => remembered.dirty(slot, 1));
    this.on(Ev.finalizeEnqueue, (ref) => auditor.collection?.enqueue(ref));
    this.on(Ev.markEnd, () => auditor.collection?.endMarking());
    for (const event of [Ev.nurserySwept, Ev.majorSwept]) {
      this.on(event, (address, length) => auditor.sweep(address, length, this.epoch % 2 === 1));
    }
    this.on(Ev.reclaimEnd, () => auditor.endCollection());
    this.on(Ev.end, (generation) => this.collections[generation === 0 ? "minor" : "major"]++);
  }

  private onThreads(): void {
    this.on(Ev.threadAttach, (thread, collector) => collector || this.mutators.add(thread));
    this.on(Ev.threadDetach, (thread) => {
      this.mutators.delete(thread);
      this.model.roots.dropThread(thread);
    });
  }

  private onState(): void {
    const { model } = this;
    for (const event of [Ev.recovery, Ev.pagesMoving]) this.on(event, () => (this.isDormant = true));
    this.on(Ev.stateStacks, (thread, roots, words) => {
      const stacks = model.roots.stacksOf(thread);
      let index = 0;
      stacks.precise.length = 0;
      stacks.conservative.clear();
      stacks.conservativeSize = words;
      this.addWord = (value) =>
        stacks.precise.length < roots ? stacks.precise.push(value) : stacks.conservative.set(index++, value);
    });
    this.on(Ev.stateWord, (value) => this.addWord(value));
    this.on(Ev.stateQueued, (ref) => model.queued.add(ref));
    this.on(Ev.stateOld, (ref) => model.objects.unset(ref, Flag.young));
    this.on(Ev.stateForwarder, (cell, ref) => {
      this.auditor.allocate(cell, model.objects.size(ref), model.objects.type(ref), 0);
      model.objects.forward(cell, ref, Flag.forwards);
    });
  }

  private reportRoot(problem: string): void {
    this.violations.add("inconsistent", 0, `Thread ${this.thread} ${problem}`);
  }
}
