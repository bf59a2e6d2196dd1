import { SLOT_SIZE } from "../../client/layout.js";
import { Ev } from "../../protocol/events.js";
import type { RootKind } from "../api/inspection.js";
import type { RootRange } from "../api/mutator.js";
import type { Core } from "../core.js";
import { FinalizerTable } from "../finalize/finalizer-table.js";
import { Handles, type GatheredHandles } from "./handles.js";
import { RootRanges, endOf } from "./ranges.js";
import { ThreadStates } from "./thread-state.js";

/** Keeps a slot's value alive, and returns what the slot should hold now. */
export type Trace = (value: number) => number;

/** Everything outside the heap that refers into it. The world is stopped for every method here. */
export class Roots {
  readonly threads = new ThreadStates(this.core);
  readonly handles = new Handles(this.core);
  readonly ranges = new RootRanges(this.core);
  readonly finalizers = new FinalizerTable(this.core);

  constructor(private readonly core: Core) {}

  /** Visits each word of the conservative frames and ranges that is an address below `end` in the heap. */
  forEachConservativeWord(end: number, visit: (word: number, thread: number) => void): void {
    const { memory, map, registry } = this.core;
    const scan = (first: number, count: number, thread: number): void => {
      const { u32 } = memory;
      for (let i = first; i < first + count; i++)
        if (u32[i] >= map.nurseryStart && u32[i] < end) visit(u32[i], thread);
    };
    for (const thread of this.threads.all)
      scan(thread.frameBase, thread.frameWords, registry.idOf(thread.slot));
    for (const range of this.ranges.all)
      if (range.kind === "conservative") scan(range.address / 4, range.slots, 0);
  }

  conservativeWords(end: number): number[] {
    const words: number[] = [];
    this.forEachConservativeWord(end, (word) => words.push(word));
    return words;
  }

  /** Visits the objects in the root stacks and the exact ranges, without changing anything. */
  forEachPrecise(visit: (ref: number, kind: RootKind, thread: number) => void): void {
    const { memory, objects, registry } = this.core;
    const scan = (first: number, end: number, kind: RootKind, thread: number): void => {
      for (let i = first; i < end; i++) if (objects.isRef(memory.u32[i])) visit(memory.u32[i], kind, thread);
    };
    for (const thread of this.threads.all)
      scan(thread.rootBase, thread.rootTop, "stack", registry.idOf(thread.slot));
    for (const range of this.ranges.all)
      if (range.kind !== "conservative") scan(range.address / 4, endOf(range) / 4, "range", 0);
  }

  /** Visits every exact strong root: stacks, ranges, normal and pinned handles, and the finalizer queues. */
  forEachStrong(visit: (ref: number) => void): void {
    const { normal, pinned } = this.handles.gather(false);
    this.forEachPrecise((ref) => visit(ref));
    for (const index of normal) visit(this.handles.targetAt(index));
    for (const index of pinned) visit(this.core.objects.resolve(this.handles.targetAt(index)));
    this.finalizers.forEachQueued((ref) => visit(ref));
  }

  /** Traces and updates every root that may move. With `dirtyRuns`, barriered ranges are scanned only there. */
  trace(trace: Trace, handles: GatheredHandles, dirtyRuns?: readonly number[]): void {
    for (const range of this.ranges.all) {
      if (range.kind === "conservative") continue;
      const runs = range.kind === "barriered" && dirtyRuns ? dirtyRuns : [range.address, endOf(range)];
      for (let i = 0; i < runs.length; i += 2) this.traceRange(trace, range, runs[i], runs[i + 1]);
    }
    for (const index of handles.normal) this.handles.update(index, trace(this.handles.targetAt(index)));
    this.traceStacks(trace, dirtyRuns && !this.core.sticky ? this.core.map.nurseryEnd : this.core.map.end);
    this.finalizers.traceQueues(trace);
  }

  /** A deep stack holds mostly old objects, which a minor passes over without a call. */
  private traceStacks(trace: Trace, end: number): void {
    const { memory, events, registry } = this.core;
    const { u32 } = memory;
    for (const { rootBase, rootTop, slot } of this.threads.all) {
      for (let i = rootBase; i < rootTop; i++) {
        if (u32[i] >= end) continue;
        const value = trace(u32[i]);
        if (value === u32[i]) continue;
        u32[i] = value;
        if (events.full) events.emit(Ev.rootUpdate, registry.idOf(slot), i - rootBase, value);
      }
    }
  }

  private traceRange(trace: Trace, range: RootRange, from: number, to: number): void {
    const { memory, events, cards, objects } = this.core;
    const { u32 } = memory;
    for (let slot = Math.max(from, range.address); slot < Math.min(to, endOf(range)); slot += SLOT_SIZE) {
      const value = trace(u32[slot >>> 2]);
      if (value !== u32[slot >>> 2] && events.full) events.emit(Ev.slotUpdate, slot, value);
      u32[slot >>> 2] = value;
      if (range.kind !== "barriered" || !objects.isYoung(value)) continue;
      cards.dirty(slot);
      if (events.wants(Ev.remsetAdd))
        events.emit(Ev.remsetAdd, slot, value, objects.sizeOf(value), objects.typeOf(value).id);
    }
  }
}
