import { MAX_THREADS } from "../../abi/geometry.js";
import { Counters } from "../../abi/heap-records.js";
import { FINALIZE_LISTED, FINALIZE_WANTED, TYPE_WORD } from "../../abi/object.js";
import { FinalizerState } from "../../abi/table-records.js";
import type { Client } from "../../client/client.js";
import type { Ref } from "../../client/types.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { seam } from "../../platform/assert.js";
import { SgenError } from "../../platform/errors.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Registry } from "../../threads/registry.js";
import type { Trace } from "../roots/roots.js";
import type { ObjectModel } from "../types/object-model.js";

/** The two kinds of finalizer. A queue entry is its Ref plus its kind. */
export const ORDINARY = 0;
export const CRITICAL = 1;

/**
 * The objects that have a finalizer to run: those still alive, and a queue of dead ones. An entry moves by two stores
 * with no call or loop between them, so wherever a collection is cut short, each object is in exactly one place.
 */
export class FinalizerTable {
  private readonly state = this.memory.words("finalizers");
  private readonly registered = this.memory.words("finalizable");
  private readonly queue = this.memory.words("finalizerQueue");
  private readonly counters = this.memory.floats("counters");
  private readonly registeredAddress = this.registered.byteOffset;
  private readonly countAddress = this.state.byteOffset + 4 * FinalizerState.registered;

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly objects: ObjectModel,
    private readonly client: Client,
    private readonly events: Events,
  ) {}

  /** It leaves an entry for every thread that may be about to register. */
  get isFull(): boolean {
    return this.state[FinalizerState.registered] + MAX_THREADS >= this.registered.length;
  }

  get pending(): number {
    return this.pendingOf(ORDINARY) + this.pendingOf(CRITICAL);
  }

  /** Whether so many finalizers are pending that the limit is in sight. */
  get isBackedUp(): boolean {
    return (
      this.state[FinalizerState.pending] + this.state[FinalizerState.pending + 1] > this.queue.length / 4
    );
  }

  pendingOf(kind: number): number {
    return Atomics.load(this.state, FinalizerState.pending + kind);
  }

  fullError(): SgenError {
    const limit = this.registered.length - MAX_THREADS;
    return new SgenError(
      "LIMIT_REACHED",
      `This heap has room for ${limit} live objects with finalizers, and as many dead ones. Call runFinalizers() or leave run sooner, or raise maxHeapSize`,
    );
  }

  /** However often an object is registered, its finalizer runs once. `ref` is resolved for writing. */
  register(ref: number): void {
    this.memory.kernels.listFinalizable(ref, this.registeredAddress, this.countAddress);
  }

  suppress(ref: number): void {
    Atomics.and(this.memory.u32, (ref >>> 2) + TYPE_WORD, ~FINALIZE_WANTED);
  }

  /** Takes the first entry of a kind from `start` on that `canRun` accepts. The caller is inside the heap. */
  take(
    kind: number,
    start: number,
    canRun: (ref: number) => boolean,
  ): { ref: number; index: number } | undefined {
    const { queue, state } = this;
    const pending = state.byteOffset + 4 * (FinalizerState.pending + kind);
    for (let index = start; index < state[FinalizerState.queued]; index++) {
      const ref = queue[index] - kind;
      if (ref <= 0 || ref & CRITICAL || !canRun(ref)) continue;
      if (this.memory.kernels.takeEntry(queue.byteOffset + 4 * index, pending)) return { ref, index };
    }
    return undefined;
  }

  /** Unlists an object that has left the queue. Returns whether its finalizer is still wanted. */
  unlist(ref: number): boolean {
    const word = Atomics.and(this.memory.u32, (ref >>> 2) + TYPE_WORD, ~(FINALIZE_WANTED | FINALIZE_LISTED));
    if (seam("register again")) this.register(ref);
    return (word & FINALIZE_WANTED) !== 0;
  }

  // The world is stopped for each of the rest.

  forEachQueued(visit: (ref: number, critical: boolean, slot: number) => void): void {
    this.queue.subarray(0, this.state[FinalizerState.queued]).forEach((entry, index) => {
      if (entry !== 0)
        visit(entry - (entry & CRITICAL), (entry & CRITICAL) !== 0, this.queue.byteOffset + 4 * index);
    });
  }

  forEachRegistered(visit: (ref: number, slot: number) => void): void {
    this.registered.subarray(0, this.state[FinalizerState.registered]).forEach((ref, index) => {
      if (ref !== 0) visit(ref, this.registered.byteOffset + 4 * index);
    });
  }

  /** The queue is a root. This traces it from `start` on, and closes up its gaps. */
  traceQueue(trace: Trace, start = 0): void {
    const { queue, state } = this;
    let kept = start;
    for (let index = start; index < state[FinalizerState.queued]; index++) {
      const kind = queue[index] & CRITICAL;
      if (queue[index] === 0) continue;
      const ref = trace(queue[index] - kind);
      queue[index] = 0;
      queue[kept++] = ref + kind;
    }
    state[FinalizerState.queued] = kept;
  }

  /**
   * Moves the dead to the queue, and only then traces from them, so that a whole dead cycle is finalized at once.
   * `survivor` gives an object's new address, or 0 if nothing has reached it. Returns whether it queued any.
   */
  queueDead(minor: boolean, survivor: Trace, trace: Trace): boolean {
    const { state, registered, objects, counters } = this;
    const first = minor ? state[FinalizerState.firstYoung] : 0;
    const firstQueued = state[FinalizerState.queued];
    counters[Counters.finalizationSurvivors] = counters[Counters.finalizationSurvivorBytes] = 0;
    for (let index = first; index < state[FinalizerState.registered]; index++) {
      if (registered[index] === 0) continue;
      this.registry.beat();
      const ref = objects.resolve(registered[index]);
      if ((objects.typeWord(ref) & FINALIZE_WANTED) === 0) {
        this.memory.u32[(ref >>> 2) + TYPE_WORD] &= ~FINALIZE_LISTED;
        registered[index] = 0;
      } else if (survivor(registered[index]) === 0 || seam("finalize the living")) this.enqueue(index, ref);
    }
    this.traceQueue(trace, firstQueued);
    this.closeUp(first, trace);
    return state[FinalizerState.queued] > firstQueued;
  }

  /** With the queue full, an object stays registered until the next collection. */
  private enqueue(index: number, ref: number): void {
    const { state, objects, counters } = this;
    if (state[FinalizerState.queued] === this.queue.length) return;
    const type = objects.typeOf(ref);
    const size = objects.sizeOf(ref, type);
    const kind = (this.client.isCritical?.(ref as Ref, type) ?? type.layout.critical) ? CRITICAL : ORDINARY;
    this.registered[index] = 0;
    this.queue[state[FinalizerState.queued]++] = ref + kind;
    state[FinalizerState.pending + kind]++;
    counters[Counters.finalizationSurvivors]++;
    counters[Counters.finalizationSurvivorBytes] += size;
    this.events.emit(Ev.finalizeEnqueue, ref, size, type.id, objects.isYoung(ref) ? 0 : 1, kind);
  }

  /** Updates the registered objects from `first` on, closes up their gaps, and puts the young ones last. */
  private closeUp(first: number, trace: Trace): void {
    const { state, registered } = this;
    let [old, kept] = [first, first];
    for (let index = first; index < state[FinalizerState.registered]; index++) {
      if (registered[index] === 0) continue;
      const ref = trace(registered[index]);
      const place = this.objects.isYoung(ref) ? kept : old++;
      registered[index] = 0;
      registered[kept++] = registered[place];
      registered[place] = ref;
    }
    state[FinalizerState.firstYoung] = old;
    state[FinalizerState.registered] = kept;
  }
}
