// The collector's own writes to slots, roots and handles. Each must name the same object as the value that it
// replaces, unless it clears a weak reference.

import { TOMBSTONE } from "../../client/types.js";
import { hex } from "../../platform/errors.js";
import { describeRoot, type HeapModel } from "./model.js";
import { UNKNOWN } from "./races.js";
import type { Violations } from "./violations.js";

/** A weak reference that the collector cleared. */
export interface Cleared {
  readonly place: () => string;
  readonly target: number;
  readonly tracksResurrection: boolean;
  readonly event: number;
}

/** Rewrites are held back until `apply`, by which time every copy that they name has been made. */
export class Rewrites {
  // Flat records, each of which ends with the value and the event's number.
  private slots: number[] = [];
  private roots: number[] = [];
  private handles: number[] = [];

  constructor(
    private readonly model: HeapModel,
    private readonly violations: Violations,
  ) {}

  slot(slot: number, value: number): void {
    this.slots.push(slot, value, this.violations.event);
  }

  root(thread: number, index: number, value: number): void {
    this.roots.push(thread, index, value, this.violations.event);
  }

  handle(handle: number, value: number): void {
    this.handles.push(handle, value, this.violations.event);
  }

  apply(): Cleared[] {
    const { slots, roots, handles } = this;
    this.slots = [];
    this.roots = [];
    this.handles = [];
    const cleared: Cleared[] = [];
    for (let i = 0; i < slots.length; i += 3) this.applySlot(slots[i], slots[i + 1], slots[i + 2], cleared);
    for (let i = 0; i < roots.length; i += 4)
      this.applyRoot(roots[i], roots[i + 1], roots[i + 2], roots[i + 3]);
    for (let i = 0; i < handles.length; i += 3)
      this.applyHandle(handles[i], handles[i + 1], handles[i + 2], cleared);
    return cleared;
  }

  private applySlot(slot: number, value: number, event: number, cleared: Cleared[]): void {
    const { model } = this;
    const old = model.words.get(slot);
    model.words.set(slot, value);
    if (old === UNKNOWN || this.isSame(old, value)) return;
    const place = (): string => model.describeSlot(slot);
    const holder = model.objects.containing(slot);
    const entry = holder === 0 ? 0 : model.entryAt(holder, slot);
    if (slot === entry ? value === TOMBSTONE : value === 0 && holder !== 0 && model.isWeakSlot(holder, slot))
      cleared.push({ place, target: old, tracksResurrection: false, event });
    else if (entry === 0 || slot !== model.dependentOf(holder, entry) || model.isPointer(value))
      this.report(place(), old, value, event);
  }

  private applyRoot(thread: number, index: number, value: number, event: number): void {
    const { precise } = this.model.roots.stacksOf(thread);
    const place = (): string => describeRoot("stack", thread, index);
    if (index >= precise.length) {
      this.violations.add(
        "inconsistent",
        value,
        `${place()} was rewritten, but there is no such root`,
        event,
      );
      return;
    }
    if (!this.isSame(precise[index], value)) this.report(place(), precise[index], value, event);
    precise[index] = value;
  }

  private applyHandle(number: number, value: number, event: number, cleared: Cleared[]): void {
    const handle = this.model.roots.handles.get(number);
    // Another thread may have freed it since.
    if (!handle) return;
    const { kind, value: old } = handle;
    const place = (): string => describeRoot("handle", 0, number);
    handle.value = value;
    // A client may drop a toggle handle's target whenever it likes.
    if (this.isSame(old, value) || (value === 0 && kind === "toggle")) return;
    if (value !== 0 || handle.strong) this.report(place(), old, value, event);
    else cleared.push({ place, target: old, tracksResurrection: kind === "weak-track", event });
  }

  private isSame(old: number, value: number): boolean {
    return this.model.objects.resolve(old) === this.model.objects.resolve(value);
  }

  private report(place: string, old: number, value: number, event: number): void {
    const message = `${place} held ${this.model.describe(old)}, and was rewritten to ${hex(value)}, which is not a copy of it`;
    this.violations.add("stale-slot", old, message, event);
  }
}
