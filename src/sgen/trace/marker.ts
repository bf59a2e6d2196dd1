import { Mode, Move } from "../../abi/space-records.js";
import { SlotKind, type VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { Cementing } from "../space/nursery/cementing.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel } from "../types/object-model.js";
import type { GrayPool, TracerContext } from "./gray-pool.js";
import { type Cards, Scanner } from "./scanner.js";

/**
 * Marks old objects while the program runs. It moves nothing and never enters the nursery. What it cannot settle it
 * leaves on the deferred cards, for the finishing pause. Its gray objects overflow onto the mod-union cards.
 */
export class Marker extends Scanner {
  private readonly isShared = this.gray.contexts.length > 1;

  constructor(
    memory: LinearMemory,
    registry: Registry,
    objects: ObjectModel,
    spaces: Spaces,
    gray: GrayPool,
    private readonly cards: Cards,
    private readonly cementing: Cementing,
    private readonly events: Events,
    /** A client says that its callbacks can run beside its mutators by giving its URL. */
    private readonly callsBack: boolean,
  ) {
    super(memory, registry, objects, spaces, gray);
  }

  /** The caller has the context's lock, or has halted the markers. */
  use(context: TracerContext): void {
    this.context = context;
    const moving = this.spaces.major.evacuation.movingCount > 0;
    this.setMode(Mode.SEE_OLD | Mode.MARK | (moving ? Mode.MOVING : 0) | (this.isShared ? Mode.ATOMIC : 0));
  }

  /** Makes a root's target gray. The world is stopped. */
  shadeRoot(value: number): void {
    if (this.objects.isRef(value) && value >= this.nurseryEnd) this.shade(this.objects.resolve(value));
  }

  /** The world is stopped. */
  scanYoung(ref: number): void {
    this.objects.forEachReference(ref, this.objects.typeOf(ref), (value, _, kind) => {
      if (kind <= SlotKind.ENCODED) this.shadeRoot(value);
    });
  }

  visit(value: number, slot: number): void {
    const { objects, spaces, cards } = this;
    if (!objects.isRef(value)) return;
    if (objects.isYoung(value)) {
      if (this.cementing.isUnforced(value)) cards.deferred.dirty(slot);
      return;
    }
    // A slot that a callback reported, or half of a value, may have held a number by the time that it was read.
    if (spaces.oldObjectAt(value) !== value) return;
    const move = spaces.major.evacuation.moveOf(value);
    if (move === Move.EVACUATE) cards.deferred.dirty(slot);
    // A header is safe to read only behind a white bit. A cell that forwards always has one.
    const forwards = move >= Move.FORWARD && spaces.marks.isWhite(value) && objects.isForwarded(value);
    this.shade(forwards ? this.fixUp(slot, value) : value);
  }

  protected foundWeak(_: number, start: number, end: number): void {
    this.cards.deferred.dirtyRange(start, end);
  }

  protected scanByCallback(ref: number, type: VTable, start: number, end: number): void {
    if (this.callsBack && !type.missingCallback)
      this.objects.forEachReference(ref, type, this.visitStrong, start, end);
    else this.cards.deferred.dirtyRange(start, end === Infinity ? start + 1 : end);
  }

  private shade(ref: number): void {
    if (this.spaces.marks.blacken(ref, this.isShared)) this.gray.push(this.context, ref);
  }

  /** Points a slot at its target's copy. Losing the race is harmless: the winner's store went through the barrier. */
  private fixUp(slot: number, value: number): number {
    const { objects, events } = this;
    const copy = objects.resolve(value);
    const holder = this.spaces.oldObjectAt(slot);
    const mayBeEncoded =
      objects.format.valueSize !== 0 && objects.typeOf(holder).slotAt(slot - holder) === SlotKind.ENCODED;
    if (mayBeEncoded) this.cards.deferred.dirty(slot);
    else if (Atomics.compareExchange(this.u32, slot >>> 2, value, copy) === value && events.logsStores) {
      events.emitMutation(Ev.exchange, holder, slot - holder, copy, value);
    }
    return copy;
  }
}
