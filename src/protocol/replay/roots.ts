// Stacks, handles and ranges. A stack has one writer, so its events are in order; the rest may arrive in any.

import type { HandleKind, RangeKind } from "../events.js";
import type { ReplayedRoot } from "./types.js";
import type { Words } from "./words.js";

export const SLOT = 4;

export interface Stacks {
  readonly precise: number[];
  /** The slots by index. The map is sparse, because a frame's size costs nothing in the log. */
  readonly conservative: Map<number, number>;
  conservativeSize: number;
}

interface LoggedHandle {
  readonly kind: HandleKind;
  value: number;
  strong: boolean;
}

interface Range {
  readonly kind: RangeKind;
  readonly end: number;
}

export type RootVisit = (kind: ReplayedRoot["kind"], value: number, thread: number, index: number) => void;

export class Roots {
  readonly handles = new Map<number, LoggedHandle>();
  readonly ranges = new Map<number, Range>();
  private readonly stacks = new Map<number, Stacks>();
  /** Handles whose freeing arrived before their creation. */
  private readonly freedEarly = new Set<number>();

  constructor(private readonly words: Words) {}

  stacksOf(thread: number): Stacks {
    let stacks = this.stacks.get(thread);
    if (!stacks)
      this.stacks.set(thread, (stacks = { precise: [], conservative: new Map(), conservativeSize: 0 }));
    return stacks;
  }

  resizeFrames(stacks: Stacks, size: number): void {
    const { conservative, conservativeSize } = stacks;
    if (conservativeSize - size <= conservative.size) {
      for (let index = size; index < conservativeSize; index++) conservative.delete(index);
    } else for (const index of conservative.keys()) if (index >= size) conservative.delete(index);
    stacks.conservativeSize = size;
  }

  dropThread(thread: number): void {
    this.stacks.delete(thread);
  }

  createHandle(handle: number, kind: HandleKind, value: number): void {
    if (this.freedEarly.delete(handle)) return;
    this.handles.set(handle, { kind, value, strong: kind !== "weak" && kind !== "weak-track" });
  }

  freeHandle(handle: number): void {
    if (!this.handles.delete(handle)) this.freedEarly.add(handle);
  }

  addRange(address: number, slots: number, kind: RangeKind): void {
    this.ranges.set(address, { kind, end: Math.min(address + slots * SLOT, 2 ** 32) });
  }

  dropRange(address: number): void {
    const range = this.ranges.get(address);
    if (range) this.words.clear(address, range.end);
    this.ranges.delete(address);
  }

  /** Stack slots, strong handles, and the ranges of these kinds. */
  eachPrecise(visit: RootVisit, kinds: readonly RangeKind[] = ["precise", "barriered", "values"]): void {
    for (const [thread, { precise }] of this.stacks) {
      for (let index = 0; index < precise.length; index++) visit("stack", precise[index], thread, index);
    }
    for (const [handle, { value, strong }] of this.handles) if (strong) visit("handle", value, 0, handle);
    this.eachRangeSlot(kinds, "range", visit);
  }

  eachConservative(visit: RootVisit): void {
    for (const [thread, { conservative }] of this.stacks) {
      for (const [index, word] of conservative) visit("conservative", word, thread, index);
    }
    this.eachRangeSlot(["conservative"], "conservative", visit);
  }

  private eachRangeSlot(kinds: readonly RangeKind[], as: ReplayedRoot["kind"], visit: RootVisit): void {
    for (const [start, { kind, end }] of this.ranges) {
      if (!kinds.includes(kind)) continue;
      for (let slot = start; (slot = this.words.next(slot, end, SLOT)) < end; slot += SLOT) {
        visit(as, this.words.get(slot), 0, slot);
      }
    }
  }
}
