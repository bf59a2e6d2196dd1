import { FORWARDED, TYPE_WORD } from "../../client/layout.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Count } from "../counters.js";
import type { GatheredHandles } from "../roots/handles.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";
import type { PauseTracer } from "../trace/pause-tracer.js";

/** Finds what must not move in a collection: the targets of conservative words and pinned handles, and the cemented. */
export class Pinning {
  /** Cells that concurrent compaction emptied and that a pin still points at. They go on forwarding. */
  readonly forwarders = new Set<number>();
  private readonly old = new Set<number>();
  private youngCount = 0;
  private youngBytes = 0;

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly tracer: PauseTracer,
  ) {}

  /** Visits the objects below `end` that the roots pin. The nursery is walkable, and any blocks below `end` swept. */
  forEachPinnedByRoots(
    pinnedHandles: readonly number[],
    end: number,
    conservative: boolean,
    visit: (ref: number) => void,
  ): void {
    const { handles } = this.roots;
    const words = conservative ? this.roots.conservativeWords(end) : [];
    if (words.length > 0) this.spaces.resolveInterior(words, visit);
    for (const index of pinnedHandles) if (handles.targetAt(index) < end) visit(handles.targetAt(index));
  }

  pinRoots(handles: GatheredHandles, conservative: boolean): void {
    const { map } = this.core;
    this.forwarders.clear();
    this.old.clear();
    this.youngCount = this.youngBytes = 0;
    this.forEachPinnedByRoots(
      handles.pinned,
      this.tracer.marksOld ? map.end : map.nurseryEnd,
      conservative,
      (ref) => this.pin(ref),
    );
    for (const ref of this.spaces.cementing.cemented) this.pin(ref);
  }

  report(): void {
    const { objects, events, counters } = this.core;
    let oldBytes = 0;
    for (const ref of this.old) oldBytes += objects.sizeOf(ref);
    counters[Count.pinnedObjects] = this.youngCount + this.old.size;
    events.emit(Ev.pinStats, this.youngCount, this.youngBytes, this.old.size, oldBytes);
  }

  private pin(ref: number): void {
    const { objects, events, memory } = this.core;
    if (objects.isYoung(ref)) {
      if (!this.tracer.pin(ref)) return;
      this.youngCount++;
      this.youngBytes += objects.sizeOf(ref);
      return;
    }
    if (this.spaces.frozen.contains(ref)) return;
    for (; objects.isForwarded(ref); ref = memory.u32[(ref >>> 2) + TYPE_WORD] - FORWARDED)
      this.forwarders.add(ref);
    if (this.old.has(ref)) return;
    this.old.add(ref);
    this.tracer.pin(ref);
    if (events.wants(Ev.pinned)) events.emit(Ev.pinned, ref, objects.sizeOf(ref), objects.typeOf(ref).id, 1);
  }
}
