import { Collection } from "../../abi/heap-records.js";
import type { Client } from "../../client/client.js";
import type { Ref } from "../../client/types.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { seam } from "../../platform/assert.js";
import { SgenError, show } from "../../platform/errors.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { GatheredHandles, Handles } from "../roots/handles.js";
import type { PauseTracer } from "../trace/pause-tracer.js";
import type { ObjectModel } from "../types/object-model.js";
import type { FinalizerTable } from "./finalizer-table.js";
import type { WeakSlots } from "./weak-slots.js";

/** What follows the tracing of the strong roots: everything that is weak in some way, in SGen's order. */
export class WeakProcessing {
  private readonly collection = this.memory.words("collection");
  /** The toggle handles that the client calls weak in this collection. Any other is strong. */
  private readonly weakToggles = new Set<number>();

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly objects: ObjectModel,
    private readonly client: Client,
    private readonly events: Events,
    private readonly handles: Handles,
    private readonly finalizers: FinalizerTable,
    private readonly tracer: PauseTracer,
    private readonly slots: WeakSlots,
  ) {}

  /** Asks the client about each toggle handle, if the heap is whole. The client may make and free handles. */
  begin(isWhole: boolean): void {
    const { client, handles } = this;
    const toggles = handles.hasToggles && isWhole && client.toggleStatus ? handles.gather(true).toggle : [];
    this.slots.reset();
    this.weakToggles.clear();
    for (const [index, handle] of toggles.map((each) => [each, handles.handleAt(each)])) {
      const status = handles.isLive(handle) ? client.toggleStatus?.(handles.targetAt(index) as Ref) : "drop";
      if (status !== "strong" && status !== "weak" && status !== "drop") {
        throw new SgenError(
          "BAD_ARGUMENT",
          `toggleStatus must return "strong", "weak" or "drop", not ${show(status)}`,
        );
      }
      if (!handles.isLive(handle)) continue;
      if (status === "drop") handles.update(index, 0);
      if (status === "weak") this.weakToggles.add(handle);
      this.events.emit(Ev.toggle, handle, Number(status === "strong"));
    }
  }

  run(gathered: GatheredHandles, minor: boolean, drain: () => void): void {
    const { tracer, slots, handles } = this;
    drain();
    for (const index of gathered.toggle)
      if (!this.weakToggles.has(handles.handleAt(index))) tracer.trace(handles.targetAt(index));
    drain();
    slots.traceToFixpoint(drain);
    slots.clearDeadSlots();
    this.settleWeak(gathered.weak, false);
    if (this.finalizers.queueDead(minor, tracer.survivor, tracer.trace))
      this.collection[Collection.queuedFinalizers] = 1;
    drain();
    slots.traceToFixpoint(drain);
    slots.clearDeadSlots();
    slots.clearDeadEphemerons();
    for (const index of gathered.toggle) handles.update(index, tracer.survivor(handles.targetAt(index)));
    this.settleWeak(gathered["weak-track"], true);
  }

  /** Clears the handles whose targets are dead, and updates those whose targets moved. */
  private settleWeak(indices: readonly number[], tracking: boolean): void {
    const { events, objects, handles } = this;
    for (const index of indices) {
      this.registry.beat();
      const target = seam("clear a weak handle") ? 0 : this.tracer.survivor(handles.targetAt(index));
      if (target === handles.targetAt(index) || seam("leave a weak handle")) continue;
      handles.update(index, target);
      if (!events.wants(Ev.weakUpdate)) continue;
      const [size, type] = target === 0 ? [0, 0] : [objects.sizeOf(target), objects.typeOf(target).id];
      events.emit(Ev.weakUpdate, handles.addressAt(index), target, size, type, Number(tracking));
    }
  }
}
