import { SLOT_SIZE } from "../../abi/object.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { seam } from "../../platform/assert.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { RootRange } from "../api/mutator.js";
import type { ObjectModel } from "../types/object-model.js";
import type { GatheredHandles, Handles } from "./handles.js";
import type { RootRanges } from "./ranges.js";
import type { ThreadStates } from "./thread-state.js";

/** Keeps a slot's value alive, and returns what the slot should hold now. */
export type Trace = (value: number) => number;

/** The stacks, ranges and handles that refer into the heap. The world is stopped for every method here. */
export class Roots {
  private readonly u32 = this.memory.u32;

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly objects: ObjectModel,
    private readonly cards: CardTable,
    private readonly events: Events,
    readonly threads: ThreadStates,
    readonly handles: Handles,
    readonly ranges: RootRanges,
  ) {}

  /** Visits each word of the conservative frames and ranges that is an address below `end` in the heap. */
  forEachConservativeWord(end: number, visit: (word: number, thread: number) => void): void {
    const { u32 } = this;
    const { nurseryStart } = this.memory.map;
    const scan = (first: number, count: number, thread: number): void => {
      for (let i = first; i < first + count; i++)
        if (u32[i] >= nurseryStart && u32[i] < end) visit(u32[i], thread);
    };
    for (const thread of this.threads.all)
      scan(thread.frameBase, thread.frameWords, this.registry.idOf(thread.slot));
    for (const range of this.ranges.all)
      if (range.kind === "conservative") scan(range.address / 4, range.slots, 0);
  }

  conservativeWords(end: number): number[] {
    const words: number[] = [];
    this.forEachConservativeWord(end, (word) => words.push(word));
    return words;
  }

  /** Visits the objects in the root stacks and the exact ranges. `thread` is 0 for a range. */
  forEachPrecise(visit: (ref: number, slot: number, thread: number) => void): void {
    const { objects } = this;
    const scan = (start: number, end: number, stride: number, isEncoded: boolean, thread: number): void => {
      for (let slot = start; slot < end; slot += stride) {
        const value = objects.read(slot, isEncoded);
        if (objects.isRef(value)) visit(value, slot, thread);
      }
    };
    for (const { rootBase, rootTop, slot } of this.threads.all)
      scan(4 * rootBase, 4 * rootTop, SLOT_SIZE, false, this.registry.idOf(slot));
    for (const range of this.ranges.all) {
      if (range.kind !== "conservative")
        scan(
          range.address,
          this.ranges.endOf(range),
          this.ranges.strideOf(range),
          range.kind === "values",
          0,
        );
    }
  }

  /** Visits every exact strong root: stacks, ranges, and normal and pinned handles. */
  forEachStrong(visit: (ref: number) => void): void {
    const { normal, pinned } = this.handles.gather(false);
    this.forEachPrecise((ref) => visit(ref));
    for (const index of normal) visit(this.handles.targetAt(index));
    for (const index of pinned) visit(this.objects.resolve(this.handles.targetAt(index)));
  }

  /** Traces and updates each root that may move and is below `end`. With `dirtyRuns`, barriered ranges are scanned only there. */
  trace(trace: Trace, handles: GatheredHandles, end: number, dirtyRuns?: readonly number[]): void {
    for (const range of this.ranges.all) {
      if (range.kind === "conservative") continue;
      const runs = range.kind === "barriered" && dirtyRuns ? dirtyRuns : [range.address, Infinity];
      for (let i = 0; i < runs.length; i += 2) this.traceRange(trace, range, runs[i], runs[i + 1]);
    }
    for (const index of handles.normal) this.handles.update(index, trace(this.handles.targetAt(index)));
    if (!seam("skip the root stacks")) this.traceStacks(trace, end);
  }

  /** A deep stack holds mostly old objects, which a minor passes over without a call. */
  private traceStacks(trace: Trace, end: number): void {
    const { u32, events } = this;
    for (const { rootBase, rootTop, slot } of this.threads.all) {
      for (let i = rootBase; i < rootTop; i++) {
        if (u32[i] >= end) continue;
        const value = trace(u32[i]);
        if (value === u32[i]) continue;
        u32[i] = value;
        if (events.full) events.emit(Ev.rootUpdate, this.registry.idOf(slot), i - rootBase, value);
      }
    }
  }

  private traceRange(trace: Trace, range: RootRange, from: number, to: number): void {
    const { events, objects } = this;
    const [end, stride] = [Math.min(to, this.ranges.endOf(range)), this.ranges.strideOf(range)];
    const isEncoded = range.kind === "values";
    for (let slot = Math.max(from, range.address); slot < end; slot += stride) {
      const value = objects.read(slot, isEncoded);
      const target = trace(value);
      if (target !== value) {
        objects.redirect(slot, target);
        if (events.full) events.emit(Ev.slotUpdate, slot, target);
      }
      if (range.kind !== "barriered" || !objects.isYoung(target)) continue;
      this.cards.dirty(slot);
      if (events.wants(Ev.remsetAdd))
        events.emit(Ev.remsetAdd, slot, target, objects.sizeOf(target), objects.typeOf(target).id);
    }
  }
}
