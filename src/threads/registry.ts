import { MAX_THREADS, type Region } from "../memory/geometry.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { hostThreadId, kernelThreadId, kernelThreadIsGone } from "../platform/threads.js";

export const State = {
  FREE: 0,
  /** Outside `run`, or in a blocking section: it does not touch the heap, and delays nobody. */
  OUTSIDE: 1,
  RUNNING: 2,
  /** Waiting for the world to restart. */
  PARKED: 3,
} as const;

// A thread's record. Only the thread writes it, except as noted.
/** Atomic. Whoever restarts the world turns PARKED into RUNNING. */
const STATE = 0;
/** Written last and cleared first, so that 0 means a record in flux. */
const ID = 1;
const IS_COLLECTOR = 2;
const KERNEL_ID = 3;
const HOST_ID = 4;
/** The ID of a thread whose parent saw it end. */
const DEAD_ID = 5;
/** Nonzero while its death would leave something half done. */
const FRAGILE = 6;
const HEARTBEAT = 7;
const RECORD_WORDS = 32;

// The words after the last record.
const LAST_ID = MAX_THREADS * RECORD_WORDS;
const SLOTS_USED = LAST_ID + 1;

/** Lent to a newcomer that finds every other slot taken, just for as long as it takes to free those of the dead. */
const SPARE_SLOT = MAX_THREADS - 1;

export const REGISTRY_SIZE = (MAX_THREADS + 1) * RECORD_WORDS * 4;

/** Every thread that is attached to a heap, and which of them this one is. */
export class Registry {
  readonly words: Int32Array;
  slot = -1;
  id = 0;

  constructor(memory: LinearMemory, region: Region) {
    this.words = memory.ints(region);
  }

  /** No slot at or above this has ever been taken. */
  get slotsUsed(): number {
    return Atomics.load(this.words, SLOTS_USED);
  }

  get hasSpareSlot(): boolean {
    return this.slot === SPARE_SLOT;
  }

  /** Takes a free slot for this thread, which starts outside the heap. Returns false if there is none. */
  join(isCollector: boolean): boolean {
    const { words } = this;
    // Found first, so that no thread is in the registry whose death could not be proved. The maker is alone yet.
    const isMaker = Atomics.load(words, LAST_ID) === 0;
    const [hostId, kernelId] = isMaker ? [0, 0] : [hostThreadId(), kernelThreadId()];
    for (let slot = 0; slot < MAX_THREADS; slot++) {
      if (slot === SPARE_SLOT && (isCollector || this.dead().length === 0)) break;
      const record = slot * RECORD_WORDS;
      if (Atomics.compareExchange(words, record + STATE, State.FREE, State.OUTSIDE) !== State.FREE) continue;
      for (let used; (used = this.slotsUsed) <= slot;)
        Atomics.compareExchange(words, SLOTS_USED, used, slot + 1);
      this.slot = slot;
      this.id = Atomics.add(words, LAST_ID, 1) + 1;
      words[record + IS_COLLECTOR] = Number(isCollector);
      words[record + HOST_ID] = hostId;
      words[record + KERNEL_ID] = kernelId;
      words[record + FRAGILE] = 0;
      Atomics.store(words, record + ID, this.id);
      return true;
    }
    return false;
  }

  /** Lets others name the heap's maker and tell that it has died. It takes milliseconds, so it waits for `share`. */
  identify(): void {
    Atomics.store(this.words, this.slot * RECORD_WORDS + HOST_ID, hostThreadId());
    Atomics.store(this.words, this.slot * RECORD_WORDS + KERNEL_ID, kernelThreadId());
  }

  /** No call comes between the stores: a thread that was terminated there would be running for ever, with no ID. */
  free(slot: number): void {
    const state = this.stateIndex(slot);
    Atomics.store(this.words, slot * RECORD_WORDS + ID, 0);
    Atomics.store(this.words, state, State.FREE);
    Atomics.notify(this.words, state);
  }

  /** The slots that hold a thread. */
  slots(): number[] {
    const slots: number[] = [];
    for (let slot = 0, used = this.slotsUsed; slot < used; slot++)
      if (this.idOf(slot) !== 0) slots.push(slot);
    return slots;
  }

  /** The slots of the mutators, or of the collector workers, that are not known to be dead. */
  living(collectors: boolean): number[] {
    return this.slots().filter((slot) => this.isCollector(slot) === collectors && !this.isDead(slot));
  }

  dead(): number[] {
    return this.slots().filter((slot) => this.isDead(slot));
  }

  /** The threads that are running or parked, this one counted in any case. */
  get insideCount(): number {
    let count = 1;
    for (let slot = 0, used = this.slotsUsed; slot < used; slot++) {
      if (slot !== this.slot && this.stateOf(slot) >= State.RUNNING) count++;
    }
    return count;
  }

  stateIndex(slot: number): number {
    return slot * RECORD_WORDS + STATE;
  }

  stateOf(slot: number): number {
    return Atomics.load(this.words, this.stateIndex(slot));
  }

  idOf(slot: number): number {
    return Atomics.load(this.words, slot * RECORD_WORDS + ID);
  }

  isCollector(slot: number): boolean {
    return this.words[slot * RECORD_WORDS + IS_COLLECTOR] !== 0;
  }

  /** True only on proof that the thread will never run again. */
  isDead(slot: number): boolean {
    const record = slot * RECORD_WORDS;
    const id = this.idOf(slot);
    if (id === 0 || slot === this.slot) return false;
    if (Atomics.load(this.words, record + DEAD_ID) === id) return true;
    const kernelId = this.words[record + KERNEL_ID];
    // A thread that detached and then ended is gone too, but then the record is no longer its own.
    return kernelId !== 0 && kernelThreadIsGone(kernelId) && this.idOf(slot) === id;
  }

  noteWorkerEnded(hostId: number): void {
    for (const slot of this.slots()) {
      const record = slot * RECORD_WORDS;
      const id = this.idOf(slot);
      if (this.words[record + HOST_ID] === hostId) Atomics.store(this.words, record + DEAD_ID, id);
    }
  }

  /** Counts the sections that this thread is in whose interruption could not be repaired. */
  addFragile(change: number): void {
    this.words[this.slot * RECORD_WORDS + FRAGILE] += change;
  }

  isFragile(slot: number): boolean {
    return this.words[slot * RECORD_WORDS + FRAGILE] !== 0;
  }

  /** Tells those who wait for this thread that it is still at work. */
  beat(): void {
    this.words[this.slot * RECORD_WORDS + HEARTBEAT]++;
  }

  heartbeatOf(slot: number): number {
    return Atomics.load(this.words, slot * RECORD_WORDS + HEARTBEAT);
  }

  describe(slot: number): string {
    const hostId = this.words[slot * RECORD_WORDS + HOST_ID];
    const kind = this.isCollector(slot) ? "collector thread" : "thread";
    return `${kind} ${this.idOf(slot)}${hostId === 0 ? "" : ` (worker threadId ${hostId})`}`;
  }
}
