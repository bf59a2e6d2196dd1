import { Collection } from "../../abi/heap-records.js";
import { FORWARDED } from "../../abi/object.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { GatheredHandles } from "../roots/handles.js";
import type { Roots } from "../roots/roots.js";
import type { Cementing } from "../space/nursery/cementing.js";
import type { Spaces } from "../space/spaces.js";
import type { PauseTracer } from "../trace/pause-tracer.js";
import type { ObjectModel } from "../types/object-model.js";

/** Finds what must not move in a collection: the targets of conservative words and pinned handles, and the cemented. */
export class Pinning {
  private readonly counts = this.memory
    .floats("collection")
    .subarray(Collection.pinned, Collection.pinned + 4);
  /** The old objects and forwarding cells pinned so far, so that each is counted once. */
  private readonly old = new Set<number>();

  constructor(
    private readonly memory: LinearMemory,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly spaces: Spaces,
    private readonly cementing: Cementing,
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
    const { map } = this.memory;
    const { marksOld } = this.tracer;
    this.old.clear();
    this.counts.fill(0);
    if (marksOld) this.spaces.major.evacuation.forgetPins();
    this.forEachPinnedByRoots(handles.pinned, marksOld ? map.end : map.nurseryEnd, conservative, (ref) =>
      this.pin(ref),
    );
    for (const ref of this.cementing.cemented) this.pin(ref);
  }

  /** After tracing: keeps the cells that concurrent compaction emptied and that a pin still points at. */
  keepForwarders(): void {
    for (const ref of this.old) if (this.objects.isForwarded(ref)) this.spaces.marks.blacken(ref, false);
  }

  private pin(ref: number): void {
    const { objects, events, spaces } = this;
    for (; objects.isForwarded(ref); ref = objects.typeWord(ref) - FORWARDED) {
      if (objects.isYoung(ref)) continue;
      this.old.add(ref);
      spaces.major.evacuation.notePinnedForwarder(ref);
    }
    const generation = objects.isYoung(ref) ? 0 : 1;
    if (generation === 1 && (spaces.frozen.contains(ref) || this.old.has(ref))) return;
    if (!this.tracer.pin(ref)) return;
    this.counts[2 * generation]++;
    this.counts[2 * generation + 1] += objects.sizeOf(ref);
    if (generation === 0) return;
    this.old.add(ref);
    if (events.wants(Ev.pinned)) events.emit(Ev.pinned, ref, objects.sizeOf(ref), objects.typeOf(ref).id, 1);
  }
}
