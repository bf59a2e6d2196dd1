// The old slots that may refer to young objects, as replay knows them from the stores, and the cards that the
// collector says it dirtied. The first let a minor be audited without reading the old heap; the two must agree.

import { BY_VALUE, type EdgeVisitor, type HeapModel } from "./model.js";
import { COPIED, Flag, HEADER } from "./objects.js";
import type { Violations } from "./violations.js";
import { Words } from "./words.js";

export class RememberedSet {
  /** A flat list of pairs of holder and slot. A holder is an object or a barriered range. */
  private slots: number[] = [];
  /** A bit for each slot in the list. */
  private readonly listed = new Words();
  /** A byte for each card. Untouched pages of it cost nothing. */
  private readonly cards: Uint8Array;
  /** The ranges of cards to clean, as a flat list of pairs of first and end. */
  private dirtied: number[] = [];
  /** Objects that were cemented until the last reset, so that the slots that refer to them have no dirty cards yet. */
  private readonly released = new Set<number>();

  constructor(
    private readonly model: HeapModel,
    private readonly violations: Violations,
  ) {
    this.cards = new Uint8Array(Math.ceil(2 ** 32 / model.info.cardSize));
  }

  /** Called for every value that is put in a slot. Neither object need have been seen yet. */
  note(holder: number, slot: number, value: number): void {
    const { model } = this;
    if (!model.isPointer(value) || model.isYoung(holder)) return;
    if (!model.isYoung(value) && !(model.info.sticky && model.objects.flags(value) === 0)) return;
    if (this.listed.get(wordOf(slot)) & bitOf(slot)) return;
    this.listed.xor(wordOf(slot), bitOf(slot));
    this.slots.push(holder, slot);
  }

  /** Notes the slots of `source` as those of its copy. */
  noteCopy(source: number, copy: number): void {
    const { model } = this;
    if (model.isYoung(copy)) return;
    const note = (slot: number): void => this.note(copy, copy + (slot - source), model.words.get(slot));
    model.eachEdge(source, {
      edge: (_, slot) => slot !== BY_VALUE && note(slot),
      entry: (_, slot) => [slot, model.dependentOf(source, slot)].forEach(note),
      weak: (_, slot) => note(slot),
    });
  }

  dirty(address: number, length: number): void {
    const { cardSize } = this.model.info;
    const [first, end] = [Math.floor(address / cardSize), Math.ceil((address + length) / cardSize)];
    if (end === first + 1 ? this.cards[first] === 1 : !this.cards.subarray(first, end).includes(0)) return;
    this.cards.fill(1, first, end);
    this.dirtied.push(first, end);
  }

  releaseCemented(): void {
    for (const ref of this.model.cemented) this.released.add(ref);
    this.model.cemented.clear();
  }

  /** Visits every reference from the old heap that may lead to a young object. */
  eachEdge(visitor: EdgeVisitor): void {
    const { model, slots } = this;
    for (let i = 0; i < slots.length; i += 2) {
      const [holder, slot] = [slots[i], slots[i + 1]];
      if (!this.isOldHolder(holder)) continue;
      const entry = model.objects.flags(holder) === 0 ? 0 : model.entryAt(holder, slot);
      if (entry !== 0) visitor.entry(holder, entry);
      else if (model.objects.flags(holder) !== 0 && model.isWeakSlot(holder, slot))
        visitor.weak?.(holder, slot);
      else visitor.edge(holder, slot, model.words.get(slot));
    }
    for (const holder of model.snapshots.keys()) {
      if (!model.isYoung(holder) && !(model.objects.flags(holder) & Flag.fresh))
        model.eachEdge(holder, visitor);
    }
  }

  /** Called as tracing begins. Checks that each old-to-young reference has a dirty card, and cleans every card. */
  consumeCards(): void {
    const { model } = this;
    this.eachEdge({
      edge: (holder, slot, value) => {
        if (!model.isPointer(value) || !model.isYoung(value) || this.hasCard(holder, slot)) return;
        if (model.cemented.has(value) || this.released.has(value)) return;
        const message = `${model.describeSlot(slot, holder)} refers to the young ${model.describe(value)}, and its card is clean`;
        this.violations.add("unremembered", slot === BY_VALUE ? holder : slot, message);
      },
      // A collector may find ephemeron tables without cards.
      entry: () => undefined,
    });
    const { cards, dirtied } = this;
    for (let i = 0; i < dirtied.length; i += 2) cards.fill(0, dirtied[i], dirtied[i + 1]);
    this.dirtied = [];
  }

  /** Forgets the slots that no longer matter. */
  prune(): void {
    const { model, slots } = this;
    this.slots = [];
    for (let i = 0; i < slots.length; i += 2) {
      const [holder, slot] = [slots[i], slots[i + 1]];
      this.listed.xor(wordOf(slot), bitOf(slot));
      if (this.isOldHolder(holder)) this.note(holder, slot, model.words.get(slot));
    }
    this.released.clear();
  }

  /** Whether the holder's slots belong in the list. Those of a custom-traced object come from its snapshots instead. */
  private isOldHolder(holder: number): boolean {
    const { model } = this;
    const flags = model.objects.flags(holder);
    if (flags === 0) return model.roots.ranges.get(holder)?.kind === "barriered";
    return !(flags & COPIED) && !model.isYoung(holder) && !model.typeOf(holder)?.trace;
  }

  /** A custom-traced object is scanned whole, so any of its cards will do. */
  private hasCard(holder: number, slot: number): boolean {
    const { info, objects, snapshots } = this.model;
    const [start, end] = snapshots.has(holder) ? [holder - HEADER, objects.end(holder)] : [slot, slot + 1];
    for (let card = Math.floor(start / info.cardSize); card * info.cardSize < end; card++) {
      if (this.cards[card] === 1) return true;
    }
    return false;
  }
}

function wordOf(slot: number): number {
  return (slot >>> 7) * 4;
}

function bitOf(slot: number): number {
  return 1 << ((slot >>> 2) & 31);
}
