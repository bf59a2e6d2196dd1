import type { Ref } from "../../client/types.js";
import { SgenError, show } from "../../platform/errors.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import type { GatheredHandles } from "../roots/handles.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";
import type { PauseTracer } from "../trace/pause-tracer.js";
import { Ephemerons } from "./ephemerons.js";

/** What follows the tracing of the strong roots: everything that is weak in some way, in SGen's order. */
export class Closing {
  private readonly ephemerons = new Ephemerons(this.core, this.spaces, this.tracer);
  private strongToggles: number[] = [];

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly roots: Roots,
    private readonly tracer: PauseTracer,
  ) {}

  /** Asks the client about each toggle handle, while the heap is still whole. The client may make and free handles. */
  classifyToggles(): void {
    const { client, events } = this.core;
    const { handles } = this.roots;
    const toggles = handles.hasToggles ? handles.gather(true).toggle : [];
    this.strongToggles = [];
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
      if (status === "strong") this.strongToggles.push(handle);
      events.emit(Ev.toggle, handle, Number(status === "strong"));
    }
  }

  run(gathered: GatheredHandles, minor: boolean, drain: () => void): void {
    const { tracer, ephemerons } = this;
    const { handles, finalizers } = this.roots;
    drain();
    for (const handle of this.strongToggles) if (handles.isLive(handle)) tracer.trace(handles.deref(handle));
    drain();
    ephemerons.traceToFixpoint(drain);
    this.settleWeak(gathered.weak, false);
    finalizers.queueDead(minor, tracer.survivor, tracer.trace);
    drain();
    ephemerons.traceToFixpoint(drain);
    ephemerons.clearDead();
    for (const index of gathered.toggle) handles.update(index, tracer.survivor(handles.targetAt(index)));
    this.settleWeak(gathered["weak-track"], true);
  }

  /** Clears the handles whose targets are dead, and updates those whose targets moved. */
  private settleWeak(indices: readonly number[], tracking: boolean): void {
    const { events, objects } = this.core;
    const { handles } = this.roots;
    for (const index of indices) {
      this.core.registry.beat();
      const target = this.tracer.survivor(handles.targetAt(index));
      if (target === handles.targetAt(index)) continue;
      handles.update(index, target);
      if (!events.wants(Ev.weakUpdate)) continue;
      const [size, type] = target === 0 ? [0, 0] : [objects.sizeOf(target), objects.typeOf(target).id];
      events.emit(Ev.weakUpdate, handles.addressAt(index), target, size, type, Number(tracking));
    }
  }
}
