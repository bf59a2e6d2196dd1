import type { Ref } from "../../client/types.js";
import { SgenError, show } from "../../platform/errors.js";
import { requireHeadroom, Room } from "../../platform/headroom.js";
import { keepAlive, sleep, sleepAsync } from "../../platform/threads.js";
import type { Accessors, Synchronization } from "../api/mutator.js";
import type { Core } from "../core.js";
import type { ThreadState } from "../roots/thread-state.js";
import type { BulkOperations } from "./bulk.js";
import type { Checks } from "./checks.js";
import type { Session } from "./session.js";

/** In a mutex and in a condition variable: some thread waits. Above it is the owner's id, or a count of signals. */
const WAITERS = 1;
const SPINS = 100;
/** How often a waiting thread checks on the owner and the heap. */
const CHECK_INTERVAL_MS = 50;

/**
 * Mutexes and condition variables in objects. Objects move, so a thread sleeps not on the field but on one of a
 * few shared words, chosen by the object's hash. Threads that share a word wake each other early, and look again.
 */
export class Locks implements Synchronization {
  private readonly parking = this.core.memory.ints(this.core.map.parking);
  private readonly mine = this.core.registry.id << 1;
  /** The words on which this thread has promises waiting, and how many. */
  private readonly awaited = new Map<number, number>();

  constructor(
    private readonly core: Core,
    private readonly session: Session,
    private readonly thread: ThreadState,
    private readonly check: Checks,
    private readonly fields: Accessors,
    private readonly bulk: BulkOperations,
  ) {}

  tryLock(ref: Ref, offset: number): boolean {
    // Or the JS stack might have room to lock, and none to unlock.
    requireHeadroom(Room.CALL);
    return this.fields.compareExchangeI32(this.field(ref, offset), offset, 0, this.mine) === 0;
  }

  lock(ref: Ref, offset: number): Ref {
    const { fields, mine } = this;
    if (this.tryLock(ref, offset)) return ref;
    let waitingSince: number | undefined;
    for (let spin = 0; ; spin++) {
      const spot = this.spotOf(ref, offset);
      const ticket = Atomics.load(this.parking, spot);
      const held = fields.compareExchangeI32(ref, offset, 0, mine);
      if (held === 0) return ref;
      if ((held & ~WAITERS) === mine)
        throw new SgenError("LOCK_MISUSE", "This thread holds the mutex already");
      if (spin < SPINS || fields.compareExchangeI32(ref, offset, held, held | WAITERS) !== held) continue;
      waitingSince ??= performance.now();
      ref = this.park(ref, spot, ticket, CHECK_INTERVAL_MS);
      // By the clock, since another mutex on the same word may never let this thread sleep that long.
      if (performance.now() - waitingSince < CHECK_INTERVAL_MS) continue;
      waitingSince = undefined;
      this.requireOwnerAlive(ref, offset, held);
    }
  }

  unlock(ref: Ref, offset: number): void {
    this.requireHeld(ref, offset);
    if (this.fields.exchangeI32(ref, offset, 0) & WAITERS) this.wake(this.spotOf(ref, offset));
  }

  withLock<T>(ref: Ref, offset: number, body: () => T, repair?: () => void): T {
    const slot = this.thread.push(ref);
    const { u32 } = this.core.memory;
    try {
      for (;;) {
        try {
          this.lock(u32[slot] as Ref, offset);
          break;
        } catch (error) {
          if (!repair || (error as SgenError).code !== "THREAD_DIED") throw error;
          this.recoverLock(u32[slot] as Ref, offset, repair);
        }
      }
      return this.holding(slot, offset, body);
    } finally {
      this.thread.popTo(slot);
    }
  }

  recoverLock(ref: Ref, offset: number, repair: () => void): boolean {
    const { registry } = this.core;
    const held = this.fields.loadI32(this.field(ref, offset), offset);
    if (held === 0 || registry.living(false).some((slot) => registry.idOf(slot) === held >>> 1)) return false;
    if (this.fields.compareExchangeI32(ref, offset, held, this.mine | WAITERS) !== held) return false;
    const slot = this.thread.push(ref);
    try {
      this.holding(slot, offset, repair);
    } finally {
      this.thread.popTo(slot);
    }
    return true;
  }

  private holding<T>(slot: number, offset: number, body: () => T): T {
    const { u32 } = this.core.memory;
    try {
      const result = body();
      this.unlock(u32[slot] as Ref, offset);
      return result;
    } catch (error) {
      this.fields.storeI32(u32[slot] as Ref, offset, -2);
      throw error;
    }
  }

  wait(ref: Ref, conditionOffset: number, mutexOffset: number, timeoutMs = Infinity): boolean {
    const deadline = performance.now() + checkTimeout(timeoutMs);
    this.session.requireMayBlock("wait");
    requireHeadroom(Room.ANYTHING);
    this.requireHeld(ref, mutexOffset);
    const spot = this.spotOf(this.field(ref, conditionOffset), conditionOffset);
    const signals = this.enlist(ref, conditionOffset);
    this.unlock(ref, mutexOffset);
    for (;;) {
      const ticket = Atomics.load(this.parking, spot);
      const signalled = this.fields.loadI32(ref, conditionOffset) !== signals;
      const left = deadline - performance.now();
      if (signalled || left <= 0) {
        this.lock(ref, mutexOffset);
        return signalled;
      }
      ref = this.park(ref, spot, ticket, Math.min(left, CHECK_INTERVAL_MS));
    }
  }

  waitAsync(ref: Ref, conditionOffset: number, timeoutMs = Infinity): Promise<boolean> {
    const { parking, awaited } = this;
    checkTimeout(timeoutMs);
    const spot = this.spotOf(this.field(ref, conditionOffset), conditionOffset);
    const ticket = Atomics.load(parking, spot);
    this.enlist(ref, conditionOffset);
    awaited.set(spot, (awaited.get(spot) ?? 0) + 1);
    const woken = sleepAsync(parking, spot, ticket, timeoutMs).then(() => {
      awaited.set(spot, (awaited.get(spot) ?? 1) - 1);
      return Atomics.load(parking, spot) !== ticket;
    });
    return keepAlive(woken);
  }

  signal(ref: Ref, conditionOffset: number): void {
    const { fields } = this;
    for (let word; (word = fields.loadI32(this.field(ref, conditionOffset), conditionOffset)) & WAITERS;) {
      // Adding one clears the bit and counts the signal.
      if (fields.compareExchangeI32(ref, conditionOffset, word, word + 1) === word)
        return this.wake(this.spotOf(ref, conditionOffset));
    }
  }

  /** Ends this thread's promised waits, so that a closed heap keeps no process alive. */
  close(): void {
    for (const [spot, count] of this.awaited) if (count > 0) this.wake(spot);
  }

  private field(ref: Ref, offset: number): Ref {
    this.check.data(ref, this.check.object(ref, true), offset, 4, 4);
    return ref;
  }

  private requireHeld(ref: Ref, offset: number): void {
    if ((this.fields.loadI32(this.field(ref, offset), offset) & ~WAITERS) === this.mine) return;
    throw new SgenError("LOCK_MISUSE", "This thread does not hold the mutex");
  }

  private requireOwnerAlive(ref: Ref, offset: number, held: number): void {
    const { registry } = this.core;
    const owner = held >>> 1;
    if (registry.living(false).some((slot) => registry.idOf(slot) === owner)) return;
    if (this.fields.loadI32(ref, offset) >>> 1 !== owner) return;
    throw new SgenError(
      "THREAD_DIED",
      `The mutex is held by thread ${owner}, which has died or closed the heap`,
    );
  }

  /** Returns the word that the next signal will change. */
  private enlist(ref: Ref, offset: number): number {
    for (;;) {
      const word = this.fields.loadI32(ref, offset);
      if (this.fields.compareExchangeI32(ref, offset, word, word | WAITERS) === word) return word | WAITERS;
    }
  }

  private spotOf(ref: Ref, offset: number): number {
    return (this.bulk.hash(ref) + (offset >>> 2)) % this.parking.length;
  }

  private wake(spot: number): void {
    Atomics.add(this.parking, spot, 1);
    Atomics.notify(this.parking, spot);
  }

  /** Returns where the object is afterwards. */
  private park(ref: Ref, spot: number, ticket: number, timeoutMs: number): Ref {
    const slot = this.thread.push(ref);
    try {
      this.session.blocking(() => sleep(this.parking, spot, ticket, timeoutMs));
      return this.core.memory.u32[slot] as Ref;
    } finally {
      this.thread.popTo(slot);
    }
  }
}

export function checkTimeout(timeoutMs: number): number {
  if (typeof timeoutMs === "number" && timeoutMs >= 0) return timeoutMs;
  throw new SgenError("BAD_ARGUMENT", `A timeout is milliseconds from 0 up, not ${show(timeoutMs)}`);
}
