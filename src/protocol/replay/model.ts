// The logged heap's state: objects, the words of their slots, and roots. It is kept by address, so that a store
// can be applied before the allocation of its object has arrived from another thread.

import { qualifiedName } from "../../client/definition.js";
import { hex, show } from "../../platform/errors.js";
import type { LoggedType } from "../events.js";
import type { HeapInfo } from "../log-writer.js";
import type { TypeTable } from "../read/types.js";
import { Flag, HEADER, ObjectTable } from "./objects.js";
import { Roots, SLOT } from "./roots.js";
import type { ReplayedRoot } from "./types.js";
import { Words } from "./words.js";

/** The `slot` of a reference that a custom-traced object reported by value. */
export const BY_VALUE = 0;

export interface EdgeVisitor {
  edge(holder: number, slot: number, value: number): void;
  /** An ephemeron entry, whose key is at `slot`. */
  entry(holder: number, slot: number): void;
  weak?(holder: number, slot: number): void;
}

/** What a custom-traced object last reported. The values of its slots are among the words. */
export interface Snapshot {
  readonly offsets: number[];
  readonly values: number[];
}

export class HeapModel {
  readonly words = new Words();
  readonly objects = new ObjectTable();
  readonly roots = new Roots(this.words);
  readonly snapshots = new Map<number, Snapshot>();
  readonly queued = new Set<number>();
  readonly cemented = new Set<number>();
  readonly frozen = new Set<number>();

  constructor(
    readonly info: HeapInfo,
    readonly types: TypeTable,
  ) {}

  /** Nulls, immediates and addresses outside the heap are not references. */
  isPointer(value: number): boolean {
    return (value & 7) === 0 && value !== 0 && value >= this.info.nurseryStart && value < this.info.heapEnd;
  }

  isYoung(ref: number): boolean {
    const { sticky, nurseryStart, nurseryEnd } = this.info;
    return sticky ? (this.objects.flags(ref) & Flag.young) !== 0 : ref >= nurseryStart && ref < nurseryEnd;
  }

  typeOf(ref: number): LoggedType | undefined {
    return this.types.get(this.objects.type(ref));
  }

  /** The object that a conservative word keeps: it points at or into the payload. */
  pinnedBy(word: number): number {
    const ref = word < this.info.heapEnd ? this.objects.containing(word) : 0;
    return word >= ref ? ref : 0;
  }

  /** Visits the references of an object. Nulls may be left out. */
  eachEdge(ref: number, visitor: EdgeVisitor): void {
    const { words } = this;
    const type = this.typeOf(ref);
    if (!type) return;
    if (type.trace || type.conservative) {
      const snapshot = this.snapshots.get(ref);
      for (const offset of snapshot?.offsets ?? []) visitor.edge(ref, ref + offset, words.get(ref + offset));
      for (const value of snapshot?.values ?? []) visitor.edge(ref, BY_VALUE, value);
      return;
    }
    const visit = (
      base: number,
      refs: readonly number[],
      values?: readonly number[],
      weak?: readonly number[],
    ): void => {
      for (const offset of refs) visitor.edge(ref, base + offset, words.get(base + offset));
      // A log has the addresses in encoded values, and not their bits.
      if (values) for (const offset of values) visitor.edge(ref, base + offset, words.get(base + offset));
      if (weak) for (const offset of weak) visitor.weak?.(ref, base + offset);
    };
    visit(ref, type.refs, type.values, type.weak);
    const { elementSize, elementRefs, elementValues, elementWeak, ephemerons } = type;
    if (elementSize === 0 || (elementRefs.length === 0 && !elementValues && !elementWeak && !ephemerons))
      return;
    // Padding may pass for an element, but nothing is ever stored there.
    const last = ref + this.objects.size(ref) - type.overhead - elementSize;
    for (let element = ref + type.size; element <= last; element += elementSize) {
      if (ephemerons) visitor.entry(ref, element);
      visit(element, elementRefs, elementValues, elementWeak);
    }
  }

  /** The slot of the value of an ephemeron, given its key's. */
  dependentOf(table: number, keySlot: number): number {
    return keySlot + (this.typeOf(table)?.elementSize ?? 0) / 2;
  }

  isWeakSlot(ref: number, slot: number): boolean {
    const type = this.typeOf(ref);
    if (!type?.weak && !type?.elementWeak) return false;
    const offset = slot - ref - type.size;
    return (
      (offset < 0
        ? type.weak?.includes(slot - ref)
        : type.elementWeak?.includes(offset % type.elementSize)) === true
    );
  }

  /** The key's slot, if this slot of the object is part of an ephemeron entry. Otherwise 0. */
  entryAt(ref: number, slot: number): number {
    const type = this.typeOf(ref);
    const offset = slot - ref - (type?.size ?? 0);
    return type?.ephemerons && offset >= 0 ? slot - (offset % type.elementSize) : 0;
  }

  /** Merges the source's slots into the copy's, which other threads' later stores may have reached first. */
  copyContents(source: number, destination: number): void {
    const { words } = this;
    const end = this.objects.end(source);
    for (let slot = source; (slot = words.next(slot, end, SLOT)) < end; slot += SLOT) {
      words.xor(destination + (slot - source), words.get(slot));
    }
    const snapshot = this.snapshots.get(source);
    if (snapshot) this.snapshots.set(destination, snapshot);
    this.snapshots.delete(source);
    if (this.queued.delete(source)) this.queued.add(destination);
  }

  /** Forgets an object, but not its words. */
  remove(ref: number): void {
    this.objects.remove(ref);
    for (const table of [this.snapshots, this.queued, this.cemented, this.frozen]) {
      if (table.size > 0) table.delete(ref);
    }
  }

  /** An address for a message, with its object's type if it has one. */
  describe(ref: number): string {
    const type = this.objects.flags(ref) === 0 ? undefined : this.typeOf(ref);
    if (!type) return hex(ref);
    return `${show(qualifiedName(type))} at ${hex(ref)}`;
  }

  describeSlot(slot: number, holder = this.objects.containing(slot)): string {
    if (slot === BY_VALUE) return `a reference of ${this.describe(holder)}`;
    if (this.objects.flags(holder) === 0 || slot < holder - HEADER) return `the slot at ${hex(slot)}`;
    return `slot ${slot - holder} of ${this.describe(holder)}`;
  }
}

export function describeRoot(kind: ReplayedRoot["kind"], thread: number, index: number): string {
  switch (kind) {
    case "stack":
      return `root ${index} of thread ${thread}`;
    case "conservative":
      return thread === 0
        ? `the conservative word at ${hex(index)}`
        : `conservative word ${index} of thread ${thread}`;
    case "range":
      return `the root at ${hex(index)}`;
    case "handle":
      return `handle ${index}`;
    case "finalizer-queue":
      return "the finalizer queue";
    case "cemented":
      return "the cement table";
    case "frozen":
      return "a frozen segment";
  }
}
