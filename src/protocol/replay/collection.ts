// Audits one tracing pause, from `gc-mark-begin` to `gc-reclaim-end`.
//
// 1. As it begins, the cards are checked, and whatever may not move is noted.
// 2. Copies are made as they arrive. Rewrites wait, since parallel workers' events are in no order.
// 3. When marking ends, the rewrites are checked and applied. Replay then traces for itself: first from the roots,
//    which finds reachable objects that were wrongly finalized or cleared, and then from all else that was kept.
// 4. Nothing that this trace reached may be swept, and afterwards no weak reference may dangle.

import { hex } from "../../platform/errors.js";
import { describeRoot, type HeapModel } from "./model.js";
import { Flag } from "./objects.js";
import type { RememberedSet } from "./remembered.js";
import type { Cleared, Rewrites } from "./rewrites.js";
import { Tracer } from "./tracer.js";
import type { Violations } from "./violations.js";

export class CollectionAudit {
  private readonly tracer: Tracer;
  private readonly pinned: number[] = [];
  /** The objects that conservative words keep alive. */
  private readonly guessed: number[] = [];
  private readonly copies: number[] = [];
  private readonly enqueued: { ref: number; event: number }[] = [];
  private traced = false;

  constructor(
    private readonly model: HeapModel,
    private readonly remembered: RememberedSet,
    private readonly rewrites: Rewrites,
    private readonly violations: Violations,
    private readonly minor: boolean,
    skipsConservative: boolean,
  ) {
    this.tracer = new Tracer(model, minor, violations);
    remembered.consumeCards();
    for (const { kind, value } of model.roots.handles.values()) if (kind === "pinned") this.hold(value);
    if (skipsConservative) return;
    model.roots.eachConservative((_, word) => {
      const ref = model.pinnedBy(word);
      this.guessed.push(ref);
      this.hold(ref);
    });
  }

  /** The collector says that this object stays where it is. */
  pin(ref: number): void {
    const { objects } = this.model;
    if (objects.flags(ref) & Flag.moved) {
      this.violations.add(
        "pinned-moved",
        ref,
        `${this.model.describe(ref)} is pinned, but was moved to ${hex(objects.resolve(ref))}`,
      );
    }
    this.hold(ref);
  }

  copied(destination: number): void {
    this.copies.push(destination);
  }

  enqueue(ref: number): void {
    this.enqueued.push({ ref, event: this.violations.event });
  }

  endMarking(): void {
    if (this.traced) return;
    this.traced = true;
    const { model, tracer } = this;
    const cleared = this.rewrites.apply();

    model.roots.eachPrecise(tracer.root, this.minor ? ["precise", "values"] : undefined);
    for (const ref of this.guessed) tracer.keep(ref);
    for (const ref of model.queued) tracer.keep(ref);
    if (this.minor) this.remembered.eachEdge(tracer);
    tracer.drain();
    this.checkCleared(cleared.filter(({ tracksResurrection }) => !tracksResurrection));
    this.queueFinalizers();

    for (const ref of model.queued) tracer.keep(ref);
    tracer.drain();
    this.checkCleared(cleared.filter(({ tracksResurrection }) => tracksResurrection));

    for (const ref of this.copies) tracer.keep(ref);
    for (const ref of this.pinned) tracer.keep(ref);
    tracer.drain();
  }

  /** A minor does not find out which old objects are dead, so it must treat them all as alive. */
  mustSpare(ref: number): boolean {
    return this.minor && !this.model.isYoung(ref);
  }

  /** Called after the sweep, to check that no weak reference dangles. */
  finish(): void {
    this.endMarking();
    this.checkWeakReferences();
    this.abandon();
    for (const copy of this.copies) this.remembered.noteCopy(copy, copy);
  }

  /** Takes this pause's marks off the objects. */
  abandon(): void {
    this.tracer.clear();
    for (const ref of this.pinned) this.model.objects.unset(ref, Flag.pinned);
    for (const ref of this.copies) this.model.objects.unset(ref, Flag.fresh);
  }

  private hold(ref: number): void {
    if (this.model.objects.flags(ref) === 0) return;
    this.model.objects.set(ref, Flag.pinned);
    this.pinned.push(ref);
  }

  private queueFinalizers(): void {
    const { model, violations } = this;
    for (const { ref: original, event } of this.enqueued) {
      const ref = model.objects.resolve(original);
      const flags = model.objects.flags(ref);
      const subject = `${model.describe(original)} was queued for finalization`;
      if (flags === 0) {
        violations.add("inconsistent", original, `${subject}, but there is no such object`, event);
        continue;
      }
      if (flags & Flag.finalized && !(flags & Flag.armed)) {
        violations.add("finalized-twice", original, `${subject} again without being registered again`, event);
      } else if (this.tracer.isAlive(ref)) {
        violations.add("finalized-early", original, `${subject} while it was reachable`, event);
      }
      model.objects.unset(ref, Flag.armed);
      model.objects.set(ref, Flag.finalized);
      model.queued.add(ref);
    }
  }

  private checkCleared(cleared: readonly Cleared[]): void {
    for (const { place, target, event } of cleared) {
      if (!this.tracer.isAlive(target)) continue;
      const message = `${place()} was cleared, but ${this.model.describe(target)} is reachable`;
      this.violations.add("reachable-freed", target, message, event);
    }
  }

  private checkWeakReferences(): void {
    const { model, tracer } = this;
    const dangles = (value: number): boolean => model.isPointer(value) && tracer.isStale(value);
    for (const [handle, { value, strong }] of model.roots.handles) {
      if (!strong && dangles(value)) tracer.reportStale(describeRoot("handle", 0, handle), value);
    }
    for (const [holder, slot] of tracer.weakSlots) {
      const value = model.words.get(slot);
      if (model.objects.flags(holder) !== 0 && dangles(value))
        tracer.reportStale(model.describeSlot(slot, holder), value);
    }
    for (const entries of tracer.waiting.values()) {
      for (let i = 0; i < entries.length; i += 2) {
        const [table, keySlot] = [entries[i], entries[i + 1]];
        if (model.objects.flags(table) === 0) continue;
        for (const slot of [keySlot, model.dependentOf(table, keySlot)]) {
          const value = model.words.get(slot);
          if (dangles(value)) tracer.reportStale(model.describeSlot(slot, table), value);
        }
      }
    }
  }
}
