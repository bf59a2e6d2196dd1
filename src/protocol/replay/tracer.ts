// Replay's own idea of reachability: a breadth-first search that understands ephemerons and follows copies.

import { hex } from "../../platform/errors.js";
import { describeRoot, type EdgeVisitor, type HeapModel } from "./model.js";
import { COPIED, Flag } from "./objects.js";
import type { RootVisit } from "./roots.js";
import type { Violations } from "./violations.js";

/** The parent of an object that a root refers to. */
export const NO_PARENT = 0;

/** Tracers share the objects' mark flags, so only one can be in use, from its first mark until `clear`. */
export class Tracer implements EdgeVisitor {
  /** The objects in the order in which they were reached. `parents` has the object that led to each. */
  readonly reached: number[] = [];
  readonly parents: number[] = [];
  /** For each ephemeron key that is not yet known to be alive, its entries as a flat list of pairs of table and slot. */
  readonly waiting = new Map<number, number[]>();
  private readonly forwarders: number[] = [];
  private scanned = 0;

  /** The weak slots of the objects that were reached. */
  readonly weakSlots: [holder: number, slot: number][] = [];

  constructor(
    private readonly model: HeapModel,
    /** Every old object counts as alive, and is not entered. */
    private readonly youngOnly = false,
    /** Called for a reference to no object, or to where an object was before this pause. */
    private readonly violations?: Violations,
  ) {}

  readonly root: RootVisit = (kind, value, thread, index) => {
    if (!this.model.isPointer(value)) return;
    if (this.isStale(value)) this.reportStale(describeRoot(kind, thread, index), value);
    this.keep(value);
  };

  edge(holder: number, slot: number, value: number): void {
    if (!this.model.isPointer(value)) return;
    if (this.isStale(value)) this.reportStale(this.model.describeSlot(slot, holder), value);
    this.keep(value, holder);
  }

  weak(holder: number, slot: number): void {
    this.weakSlots.push([holder, slot]);
  }

  entry(holder: number, slot: number): void {
    const { model } = this;
    const key = model.words.get(slot);
    if (!model.isPointer(key) || this.isAlive(key)) {
      this.edge(holder, slot, key);
      const dependent = model.dependentOf(holder, slot);
      this.edge(holder, dependent, model.words.get(dependent));
      return;
    }
    const target = model.objects.resolve(key);
    const entries = this.waiting.get(target);
    if (entries) entries.push(holder, slot);
    else this.waiting.set(target, [holder, slot]);
  }

  /** Marks an object, wherever it now is. */
  keep(ref: number, parent = NO_PARENT): void {
    const { objects } = this.model;
    let flags = objects.flags(ref);
    if (flags & COPIED) {
      const target = objects.resolve(ref);
      if ((flags & (Flag.forwards | Flag.marked)) === Flag.forwards) {
        // The forwarder is in use too, and must outlast any copy between it and the object.
        objects.forward(ref, target, Flag.marked);
        this.forwarders.push(ref);
      }
      flags = objects.flags((ref = target));
    }
    if (flags === 0 || flags & Flag.marked || !this.covers(ref, flags)) return;
    objects.set(ref, Flag.marked);
    this.reached.push(ref);
    this.parents.push(parent);
  }

  /** Marks all that the marked objects lead to. */
  drain(): void {
    const { reached, waiting } = this;
    while (this.scanned < reached.length) {
      const ref = reached[this.scanned++];
      this.model.eachEdge(ref, this);
      const entries = waiting.size > 0 ? waiting.get(ref) : undefined;
      if (!entries) continue;
      waiting.delete(ref);
      for (let i = 0; i < entries.length; i += 2) this.entry(entries[i], entries[i + 1]);
    }
  }

  isAlive(ref: number): boolean {
    const target = this.model.objects.resolve(ref);
    const flags = this.model.objects.flags(target);
    return flags !== 0 && ((flags & Flag.marked) !== 0 || !this.covers(target, flags));
  }

  /** Whether a pointer leads to no object, or to where one was before this pause. */
  isStale(value: number): boolean {
    return (this.model.objects.flags(value) & (Flag.exists | Flag.moved)) !== Flag.exists;
  }

  reportStale(place: string, value: number): void {
    const target = this.model.objects.resolve(value);
    const fate =
      target === value ? "where there is no object" : `which is now ${this.model.describe(target)}`;
    this.violations?.add("stale-slot", value, `${place} holds ${hex(value)}, ${fate}`);
  }

  clear(): void {
    for (const ref of this.reached) this.model.objects.unset(ref, Flag.marked);
    for (const ref of this.forwarders) this.model.objects.unset(ref, Flag.marked);
  }

  private covers(ref: number, flags: number): boolean {
    return !this.youngOnly || (flags & Flag.fresh) !== 0 || this.model.isYoung(ref);
  }
}
