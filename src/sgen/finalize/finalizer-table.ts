import { FINALIZE_LISTED, FINALIZE_WANTED, TYPE_WORD } from "../../client/layout.js";
import type { Ref } from "../../client/types.js";
import { MAX_THREADS } from "../../memory/geometry.js";
import { SgenError } from "../../platform/errors.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Count } from "../counters.js";

/** Atomic. Entries before FIRST_YOUNG were old at the last collection, so a minor passes over them. */
const REGISTERED = 0;
const FIRST_YOUNG = 1;
// For each queue. An entry that has been taken is 0.
/** Written in pauses. */
const TAIL = 2;
/** Atomic. */
const PENDING = 4;

export const ORDINARY = 0;
export const CRITICAL = 1;
const QUEUES = [ORDINARY, CRITICAL];

/** The objects that have a finalizer to run: those still alive, and two queues of dead ones. */
export class FinalizerTable {
  private readonly state = this.core.memory.words(this.core.map.finalizerState);
  private readonly registered = this.core.memory.words(this.core.map.finalizable);
  private readonly queues = [this.core.map.ordinaryQueue, this.core.map.criticalQueue].map((region) =>
    this.core.memory.words(region),
  );

  /** A collection on this thread has queued something. Whoever passes that on clears it. */
  queuedAny = false;

  constructor(private readonly core: Core) {}

  /** It leaves an entry for every thread that may be about to register. */
  get isFull(): boolean {
    return this.state[REGISTERED] + MAX_THREADS >= this.registered.length;
  }

  get pending(): number {
    return this.pendingIn(ORDINARY) + this.pendingIn(CRITICAL);
  }

  pendingIn(queue: number): number {
    return Atomics.load(this.state, PENDING + queue);
  }

  fullError(): SgenError {
    return new SgenError(
      "LIMIT_REACHED",
      `This heap can have at most ${this.registered.length - MAX_THREADS} objects that await finalization`,
    );
  }

  /** However often an object is registered, its finalizer runs once. `ref` is resolved for writing. */
  register(ref: number): void {
    const word = Atomics.or(this.core.memory.u32, (ref >>> 2) + TYPE_WORD, FINALIZE_WANTED | FINALIZE_LISTED);
    if ((word & FINALIZE_LISTED) === 0) this.registered[Atomics.add(this.state, REGISTERED, 1)] = ref;
  }

  suppress(ref: number): void {
    Atomics.and(this.core.memory.u32, (ref >>> 2) + TYPE_WORD, ~FINALIZE_WANTED);
  }

  forEachQueued(visit: (ref: number, critical: boolean) => void): void {
    for (const queue of QUEUES) {
      for (const ref of this.queues[queue].subarray(0, this.state[TAIL + queue]))
        if (ref !== 0) visit(ref, queue === CRITICAL);
    }
  }

  forEachRegistered(visit: (ref: number) => void): void {
    for (const ref of this.registered.subarray(0, this.state[REGISTERED])) if (ref !== 0) visit(ref);
  }

  /** The queues are roots. This also closes up their gaps. */
  traceQueues(trace: (ref: number) => number): void {
    for (const queue of QUEUES) {
      const entries = this.queues[queue];
      let kept = 0;
      for (let i = 0; i < this.state[TAIL + queue]; i++)
        if (entries[i] !== 0) entries[kept++] = trace(entries[i]);
      this.state[TAIL + queue] = kept;
    }
  }

  /**
   * Moves the dead to the queues, and only then traces from them, so that a whole dead cycle is finalized at once.
   * `survivor` gives an object's new address, or 0 if nothing has reached it.
   */
  queueDead(minor: boolean, survivor: (ref: number) => number, trace: (ref: number) => number): void {
    const { state, registered, core } = this;
    const { objects, counters, memory } = core;
    const young: number[] = [];
    const dead: number[] = [];
    let kept = minor ? state[FIRST_YOUNG] : 0;
    const keep = (ref: number): void =>
      void (objects.isYoung(ref) ? young.push(ref) : (registered[kept++] = ref));

    for (let i = kept; i < state[REGISTERED]; i++) {
      if (registered[i] === 0) continue;
      core.registry.beat();
      const alive = survivor(registered[i]);
      const ref = objects.resolve(alive || registered[i]);
      registered[i] = 0;
      if ((objects.typeWord(ref) & FINALIZE_WANTED) === 0)
        memory.u32[(ref >>> 2) + TYPE_WORD] &= ~FINALIZE_LISTED;
      else if (alive) keep(alive);
      else dead.push(ref);
    }

    counters[Count.finalizationSurvivors] = counters[Count.finalizationSurvivorBytes] = 0;
    const queues = dead.map((ref) => this.announce(ref));
    dead.forEach((ref, i) => {
      // With its queue full, an object stays registered until the next collection.
      if (queues[i] < 0) keep(trace(ref));
      else this.queues[queues[i]][state[TAIL + queues[i]]++] = trace(ref);
    });
    registered.set(young, kept);
    state[FIRST_YOUNG] = kept;
    state[REGISTERED] = kept + young.length;
  }

  /**
   * Takes the first entry from `start` on that `canRun` accepts. Returns its Ref and index, or undefined. The caller
   * is inside the heap. An idle worker does this unasked and may be terminated, so it takes no lock, and leaves the
   * Ref in `receiptWord` for whoever clears up.
   */
  take(
    queue: number,
    start: number,
    receiptWord: number,
    canRun: (ref: number) => boolean,
  ): { ref: number; index: number } | undefined {
    const entries = this.queues[queue];
    for (let index = start; index < this.state[TAIL + queue]; index++) {
      const ref = entries[index];
      if (ref === 0 || !canRun(ref) || Atomics.exchange(entries, index, 0) === 0) continue;
      // A thread is killed only at a call or a loop, so not between these.
      this.core.memory.u32[receiptWord] = ref;
      Atomics.sub(this.state, PENDING + queue, 1);
      return { ref, index };
    }
    return undefined;
  }

  /** Unlists an object that has left its queue. Returns whether its finalizer is still wanted. */
  unlist(ref: number): boolean {
    const word = Atomics.and(
      this.core.memory.u32,
      (ref >>> 2) + TYPE_WORD,
      ~(FINALIZE_WANTED | FINALIZE_LISTED),
    );
    return (word & FINALIZE_WANTED) !== 0;
  }

  /** Chooses a dead object's queue and counts it there. Returns -1 if that is full. */
  private announce(ref: number): number {
    const { objects, counters, client, events } = this.core;
    const type = objects.typeOf(ref);
    const size = objects.sizeOf(ref, type);
    const queue = (client.isCritical?.(ref as Ref, type) ?? type.layout.critical) ? CRITICAL : ORDINARY;
    if (this.pendingIn(queue) === this.queues[queue].length) return -1;
    Atomics.add(this.state, PENDING + queue, 1);
    this.queuedAny = true;
    this.core.registry.beat();
    counters[Count.finalizationSurvivors]++;
    counters[Count.finalizationSurvivorBytes] += size;
    events.emit(Ev.finalizeEnqueue, ref, size, type.id, objects.isYoung(ref) ? 0 : 1, queue);
    return queue;
  }
}
