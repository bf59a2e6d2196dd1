import { SLOT_SIZE } from "../../abi/object.js";
import { TOMBSTONE } from "../../client/types.js";
import { SlotKind } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { seam } from "../../platform/assert.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { PauseTracer } from "../trace/pause-tracer.js";
import { AddressMap } from "../types/address-map.js";
import type { ObjectModel, ReferenceVisitor } from "../types/object-model.js";

/**
 * Settles the ephemerons and the weak slots of the objects that a collection has reached.
 *
 * An ephemeron whose key has not been reached waits under that key, and the tracer says when it is. So each is looked
 * at twice at most, in whatever order they chain. An ephemeron is named here by its key's slot, plus one if it is encoded.
 */
export class WeakSlots {
  private waiting = new AddressMap<number[]>();
  private ready: number[] = [];
  private weak: number[] = [];

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly tracer: PauseTracer,
  ) {}

  /** Forgets what an interrupted collection left. */
  reset(): void {
    this.waiting = new AddressMap();
    this.ready = [];
    this.weak = [];
  }

  /** Traces the values of the ephemerons whose keys are alive, until that reaches no more. */
  traceToFixpoint(drain: () => void): void {
    const { weakParts } = this.tracer;
    const { ready, objects } = this;
    do {
      while (weakParts.length > 0) {
        const [ref, start, end] = weakParts.splice(-3);
        const type = objects.typeOf(ref);
        const encoded = Number(type.isEncoded(SlotKind.KEY));
        const sort: ReferenceVisitor = (value, slot, kind) => {
          if (kind === SlotKind.KEY) this.consider(slot + encoded, value);
          else if (kind === SlotKind.WEAK && objects.isRef(value)) this.weak.push(slot);
        };
        objects.forEachReference(ref, type, sort, start, end);
        this.registry.beat();
      }
      for (let ephemeron; (ephemeron = ready.pop()) !== undefined;) this.keep(ephemeron);
      drain();
    } while (weakParts.length + ready.length > 0);
  }

  /** Clears the weak slots found so far whose targets nothing has reached, and updates the rest. */
  clearDeadSlots(): void {
    const { u32 } = this.memory;
    for (const slot of this.weak.splice(0)) {
      if (this.tracer.survivor(u32[slot >>> 2]) !== 0) this.tracer.visit(u32[slot >>> 2], slot);
      else if (u32[slot >>> 2] !== 0) {
        u32[slot >>> 2] = 0;
        if (this.events.full) this.events.emit(Ev.slotUpdate, slot, 0);
      }
    }
  }

  /** Tombstones the ephemerons whose keys nothing reached. */
  clearDeadEphemerons(): void {
    const { u32 } = this.memory;
    this.waiting.drain((ephemerons) => {
      for (const ephemeron of ephemerons) {
        const key = ephemeron - (ephemeron & 1);
        const dependent = this.dependentOf(ephemeron);
        // Each half is one word or two. No call comes between the stores, so a tombstone never keeps its value.
        const lastWord = (dependent - key - SLOT_SIZE) >>> 2;
        u32[key >>> 2] = u32[(key >>> 2) + lastWord] = TOMBSTONE;
        u32[dependent >>> 2] = u32[(dependent >>> 2) + lastWord] = 0;
        if (!this.events.full) continue;
        this.events.emit(Ev.slotUpdate, key, TOMBSTONE);
        this.events.emit(Ev.slotUpdate, dependent, 0);
      }
      this.registry.beat();
    });
    this.tracer.watch(undefined);
  }

  private consider(ephemeron: number, key: number): void {
    const { tracer, waiting } = this;
    if ((key === 0 || tracer.survivor(key) !== 0) && !seam("overlook a live key"))
      return this.keep(ephemeron);
    const present = tracer.locate(key);
    const ephemerons = waiting.get(present);
    if (ephemerons) ephemerons.push(ephemeron);
    else waiting.set(present, [ephemeron]);
    if (!tracer.isWatching) tracer.watch((ref) => this.keyReached(ref));
  }

  private keyReached(key: number): void {
    const ephemerons = this.waiting.get(key);
    if (!ephemerons) return;
    this.waiting.delete(key);
    for (const ephemeron of ephemerons) this.ready.push(ephemeron);
  }

  private keep(ephemeron: number): void {
    const encoded = ephemeron & 1;
    const [key, dependent] = [ephemeron - encoded, this.dependentOf(ephemeron)];
    this.tracer.visit(this.objects.read(key, encoded === 1), key);
    this.tracer.visit(this.objects.read(dependent, encoded === 1), dependent);
  }

  private dependentOf(ephemeron: number): number {
    return ephemeron & 1 ? ephemeron - 1 + this.objects.format.valueSize : ephemeron + SLOT_SIZE;
  }
}
