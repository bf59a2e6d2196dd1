import { MAX_THREADS } from "../abi/geometry.js";
import { Header, State, Thread } from "../abi/heap-records.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { seam } from "../platform/assert.js";
import {
  awaitDeath,
  isCheckable,
  isUrlRevoked,
  isWatchable,
  NO_PROOF,
  ownProof,
  type Proof,
  ProofKind,
  proofSettled,
  provesDeath,
} from "../platform/liveness.js";
import { readText, writeText } from "../platform/text.js";
import { hostThreadId, hostThreadName } from "../platform/threads.js";

export const THREAD_WORDS = Thread.BYTES / 4;

/** A newcomer that finds every other slot taken borrows this one, for as long as it takes to free those of the dead. */
const SPARE_SLOT = MAX_THREADS - 1;

/** Every thread that is attached to a heap, and which of them this one is. */
export class Registry {
  readonly words = this.memory.ints("threads");
  private readonly header = this.memory.ints("header");
  slot = -1;
  id = 0;
  /** The index in `words` of this thread's record. */
  record = 0;
  /** The threads whose Web Locks this one is waiting for. */
  private readonly watched = new Set<number>();

  constructor(
    private readonly memory: LinearMemory,
    private readonly givenName: string | undefined,
  ) {}

  /** No slot at or above this has ever been taken. */
  get slotsUsed(): number {
    return Atomics.load(this.header, Header.slotsUsed);
  }

  get hasSpareSlot(): boolean {
    return this.slot === SPARE_SLOT;
  }

  /** Takes a free slot for this thread, which starts outside the heap. Returns false if there is none. */
  join(isCollector: boolean): boolean {
    const { words, header } = this;
    const id = Atomics.add(header, Header.lastThreadId, 1) + 1;
    // The heap's creator is alone, so it puts off making a proof until it shares the heap.
    const proof = id === 1 ? NO_PROOF : ownProof();
    for (let slot = 0; slot < MAX_THREADS; slot++) {
      if (slot === SPARE_SLOT && (isCollector || this.dead().length === 0)) break;
      for (let used; (used = this.slotsUsed) <= slot;)
        Atomics.compareExchange(header, Header.slotsUsed, used, slot + 1);
      const record = slot * THREAD_WORDS;
      // The slot and the proof come in one step, or a thread could die in a slot that no other would ever free.
      if (!this.memory.kernels.takeThread(this.addressOf(slot), id, Number(isCollector), ...proof)) continue;
      this.slot = slot;
      this.id = id;
      this.record = record;
      seam("joined");
      writeText(this.nameField(slot), this.givenName ?? "");
      words[record + Thread.hostId] = 0;
      if (id !== 1) this.identify();
      return true;
    }
    return false;
  }

  /** Lets other threads name this one, and tell when it has died. */
  identify(): void {
    const { words, record, id } = this;
    const publishProof = (): void => {
      const [kind, ...evidence] = ownProof();
      if (this.idOf(this.slot) !== id) return;
      words.set(evidence, record + Thread.proof + 1);
      Atomics.store(words, record + Thread.proof, kind);
    };
    publishProof();
    if (ownProof()[0] === ProofKind.WEB_LOCK_REQUESTED) void proofSettled.then(publishProof);
    words[record + Thread.hostId] = hostThreadId();
    writeText(this.nameField(this.slot), this.givenName ?? hostThreadName());
  }

  free(slot: number): void {
    const { words } = this;
    const record = slot * THREAD_WORDS;
    Atomics.store(words, record + Thread.state, State.OUTSIDE);
    this.memory.kernels.freeThread(this.addressOf(slot));
    Atomics.notify(words, record + Thread.state);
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
      if (slot !== this.slot && this.stateOf(slot) !== State.OUTSIDE) count++;
    }
    return count;
  }

  stateOf(slot: number): number {
    return Atomics.load(this.words, slot * THREAD_WORDS + Thread.state);
  }

  idOf(slot: number): number {
    return Atomics.load(this.words, slot * THREAD_WORDS + Thread.id);
  }

  /** Returns -1 if no slot holds this thread. */
  slotOf(id: number): number {
    return this.slots().find((slot) => this.idOf(slot) === id) ?? -1;
  }

  isCollector(slot: number): boolean {
    return this.words[slot * THREAD_WORDS + Thread.isCollector] !== 0;
  }

  /** True only on proof that the thread in this slot will never run again. */
  isDead(slot: number): boolean {
    const provedDead = slot * THREAD_WORDS + Thread.provedDead;
    const id = this.idOf(slot);
    if (id === 0 || slot === this.slot) return false;
    if (Atomics.load(this.words, provedDead) === id) return true;
    // A thread that detached and then ended is gone too, but then the record is no longer its own.
    if (!provesDeath(this.proofOf(slot)) || this.idOf(slot) !== id) return false;
    Atomics.store(this.words, provedDead, id);
    return true;
  }

  /** Whether the thread with this id has died or left. */
  isGone(id: number): boolean {
    const slot = this.slotOf(id);
    return slot < 0 || this.isDead(slot);
  }

  /** Whether `isDead` would tell of this thread's death with no help from an event loop. */
  isCheckable(slot: number): boolean {
    return isCheckable(this.proofOf(slot));
  }

  /** In a browser, death can only be awaited, and `isDead` tells of it afterwards. Resolves to false if some cannot be yet. */
  async watchOthers(): Promise<boolean> {
    let isWatchingAll = true;
    for (const slot of this.slots()) {
      const [id, proof] = [this.idOf(slot), this.proofOf(slot)];
      if (this.watched.has(id) || isCheckable(proof) || this.isDead(slot)) continue;
      const announceDeath = (): void => {
        if (this.idOf(slot) === id) Atomics.store(this.words, slot * THREAD_WORDS + Thread.provedDead, id);
      };
      if (!(await isWatchable(proof))) {
        if (await isUrlRevoked(proof)) announceDeath();
        else isWatchingAll = false;
        continue;
      }
      if (this.idOf(slot) !== id) continue;
      this.watched.add(id);
      void awaitDeath(proof).then(() => {
        this.watched.delete(id);
        announceDeath();
      });
    }
    return isWatchingAll;
  }

  /** Tells those who wait for this thread that it is still at work. */
  beat(): void {
    this.words[this.record + Thread.heartbeat]++;
  }

  heartbeatOf(slot: number): number {
    return Atomics.load(this.words, slot * THREAD_WORDS + Thread.heartbeat);
  }

  /** Its own name, or else Node's number for it. */
  nameOf(slot: number): string {
    const hostId = this.words[slot * THREAD_WORDS + Thread.hostId];
    return readText(this.nameField(slot)) || (hostId === 0 ? "" : `worker ${hostId}`);
  }

  describe(slot: number): string {
    const name = this.nameOf(slot);
    const kind = this.isCollector(slot) ? "collector thread" : "thread";
    return `${kind} ${this.idOf(slot)}${name && ` (${name})`}`;
  }

  private addressOf(slot: number): number {
    return this.words.byteOffset + slot * Thread.BYTES;
  }

  private proofOf(slot: number): Proof {
    const at = slot * THREAD_WORDS + Thread.proof;
    const { words } = this;
    return [Atomics.load(words, at), words[at + 1], words[at + 2], words[at + 3], words[at + 4]];
  }

  private nameField(slot: number): Uint16Array {
    const start = (slot * Thread.BYTES) / 2 + Thread.name;
    return this.memory.halves("threads").subarray(start, start + Thread.FIELDS.name.count);
  }
}
