import { HEADER_SIZE } from "../../client/layout.js";
import type { VTable } from "../../client/vtable.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Move } from "../major/evacuation.js";
import type { Spaces } from "../spaces.js";
import type { EdgeVisitor } from "../types/object-model.js";
import { GrayPool } from "./gray-pool.js";
import * as L from "./layout.js";
import { Tracer } from "./tracer.js";

/**
 * Marks old objects while the program runs. It moves nothing and never enters the nursery. What it cannot settle it
 * leaves on the deferred cards, for the finishing pause. Its gray objects overflow onto the mod-union cards.
 */
export class Marker extends Tracer {
  private readonly shared = this.gray.contexts.length > 1;
  /** A client says that its callbacks can run beside its mutators by giving its URL. */
  private readonly callsBack = this.core.client.url !== undefined;

  /** A slot that a callback reports may hold data by the time that it is read. */
  private readonly wary: EdgeVisitor = {
    visit: (slot) => {
      const value = this.u32[slot >>> 2];
      if (this.core.objects.isYoung(value) || this.spaces.oldObjectAt(value) === value)
        this.visitHolding(slot, value);
    },
    visitValue: () => undefined,
  };

  constructor(core: Core, spaces: Spaces) {
    const { map, config, modUnionCards } = core;
    const count = config.major === "marksweep-conc-par" ? config.workers + 1 : 1;
    super(core, spaces, new GrayPool(core, spaces, map.markContexts, map.markStacks, modUnionCards, count));
  }

  /** The caller owns the context. */
  use(ctx: number): void {
    this.ctx = ctx;
    const moving = this.spaces.major.evacuation.movingCount > 0;
    const mode =
      L.MODE_SEE_OLD | L.MODE_MARK | (moving ? L.MODE_MOVING : 0) | (this.shared ? L.MODE_ATOMIC : 0);
    this.setMode(mode);
  }

  /** Makes a root's target gray. */
  shadeRoot(ref: number): void {
    const { objects } = this.core;
    if (!objects.isYoung(ref)) this.shade(objects.resolve(ref));
  }

  /** The world is stopped. */
  scanYoung(ref: number): void {
    const { objects } = this.core;
    objects.forEachEdge(ref, objects.typeOf(ref), {
      visit: (slot) => objects.isRef(this.u32[slot >>> 2]) && this.shadeRoot(this.u32[slot >>> 2]),
      visitValue: () => undefined,
    });
  }

  visit(slot: number): void {
    this.visitHolding(slot, this.u32[slot >>> 2]);
  }

  private visitHolding(slot: number, value: number): void {
    const { objects, marks, deferredCards } = this.core;
    if (!objects.isRef(value)) return;
    if (objects.isYoung(value)) {
      if (this.spaces.cementing.isUnforced(value)) deferredCards.dirty(slot);
      return;
    }
    const move = this.spaces.major.evacuation.moveOf(value);
    if (move === Move.EVACUATE) deferredCards.dirty(slot);
    // A header is safe to read only behind a white bit. A cell that forwards always has one.
    const forwards = move === Move.FORWARD && marks.isWhite(value) && objects.isForwarded(value);
    this.shade(forwards ? this.fixUp(slot, value) : value);
  }

  /** Tracing by value needs a sticky heap, which has no concurrent marking. */
  visitValue(): void {}

  protected foundEphemerons(start: number, end: number): void {
    this.core.deferredCards.dirtyRange(start, end);
  }

  protected scanByCallback(ref: number, type: VTable): void {
    const { objects, deferredCards } = this.core;
    if (this.callsBack && !type.missingCallback) objects.forEachEdge(ref, type, this.wary);
    else deferredCards.dirty(ref - HEADER_SIZE);
  }

  private shade(ref: number): void {
    if (this.core.marks.blacken(ref, this.shared)) this.gray.push(this.ctx, ref);
  }

  /** Points a slot at its target's copy. Losing the race is harmless: the winner's store went through the barrier. */
  private fixUp(slot: number, value: number): number {
    const { objects, events } = this.core;
    const copy = objects.resolve(value);
    if (Atomics.compareExchange(this.u32, slot >>> 2, value, copy) === value && events.full) {
      const holder = this.spaces.oldObjectAt(slot);
      events.emit(Ev.exchange, holder, slot - holder, copy, value);
    }
    return copy;
  }
}
