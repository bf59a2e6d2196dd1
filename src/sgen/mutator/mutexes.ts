import { ABANDONED, Signals } from "../../abi/heap-records.js";
import { COPYING, FORWARDED, TYPE_WORD } from "../../abi/object.js";
import type { Ref } from "../../client/types.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError } from "../../platform/errors.js";
import { requireStackRoom } from "../../platform/stack.js";
import { keepAlive, sleep, sleepAsync } from "../../platform/threads.js";
import type { Registry } from "../../threads/registry.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { Synchronization } from "../api/mutator.js";
import type { Session } from "../control/session.js";
import { checkTimeout } from "../control/waiting.js";
import type { ThreadState } from "../roots/thread-state.js";
import type { ObjectModel } from "../types/object-model.js";
import type { Checks } from "./checks.js";
import type { Identity } from "./identity.js";

/** In a mutex and in a condition variable: some thread waits. Above it is the owner's id, or a count of signals. */
const WAITERS = 1;
const SPINS = 100;
/** How often a waiting thread checks on the owner and the heap. */
const CHECK_INTERVAL_MS = 20;

/**
 * Mutexes and condition variables in objects. Objects move, so a thread sleeps not on the field but on one of a
 * few shared words, chosen by the object's hash. Threads that share a word wake each other early, and look again.
 */
export class Mutexes implements Synchronization {
  private readonly parking = this.memory
    .ints("signals")
    .subarray(Signals.parking, Signals.parking + Signals.FIELDS.parking.count);
  private readonly u32 = this.memory.u32;
  private readonly mine = this.registry.id << 1;
  /** The words on which this thread has promises waiting, and how many. */
  private readonly awaited = new Map<number, number>();

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
    private readonly objects: ObjectModel,
    private readonly thread: ThreadState,
    private readonly session: Session,
    private readonly check: Checks,
    private readonly identity: Identity,
  ) {}

  tryLock(ref: Ref, offset: number): boolean {
    return this.swap(this.field(ref, offset), offset, 0, this.mine) === 0;
  }

  lock(ref: Ref, offset: number): Ref {
    return this.tryLock(ref, offset)
      ? ref
      : this.rooted(ref, (slot) => (this.acquire(slot, offset, false), this.u32[slot] as Ref));
  }

  unlock(ref: Ref, offset: number): void {
    this.requireHeld(this.field(ref, offset), offset);
    this.release(ref, offset, 0);
  }

  withLock<T>(ref: Ref, offset: number, body: () => T, repair?: () => void): T {
    return this.hold(ref, offset, (slot) => {
      if (this.acquire(slot, offset, repair !== undefined)) repair?.();
      return body();
    });
  }

  tryWithLock(ref: Ref, offset: number, body: () => void, repair?: () => void): boolean {
    return this.hold(ref, offset, () => {
      if (this.swap(ref, offset, 0, this.mine) !== 0) {
        if (!repair || !this.takeOver(ref, offset)) return false;
        repair();
      }
      body();
      return true;
    });
  }

  recoverLock(ref: Ref, offset: number, repair: () => void): boolean {
    return this.hold(ref, offset, () => this.takeOver(ref, offset) && (repair(), true));
  }

  wait(ref: Ref, conditionOffset: number, mutexOffset: number, timeoutMs = Infinity): boolean {
    const deadline = performance.now() + checkTimeout(timeoutMs);
    this.session.status.requireMayBlock("wait");
    this.requireHeld(this.field(ref, mutexOffset), mutexOffset);
    // Without the room to take the mutex again, the caller would be left without it.
    requireStackRoom();
    const spot = this.spotOf(this.field(ref, conditionOffset), conditionOffset);
    const signals = this.enlist(ref, conditionOffset);
    return this.rooted(ref, (slot) => {
      this.release(ref, mutexOffset, 0);
      for (;;) {
        const ticket = Atomics.load(this.parking, spot);
        const signalled = this.load(this.u32[slot], conditionOffset) !== signals;
        const left = deadline - performance.now();
        if (signalled || left <= 0) {
          this.acquire(slot, mutexOffset, false);
          return signalled;
        }
        this.park(spot, ticket, Math.min(left, CHECK_INTERVAL_MS));
      }
    });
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
    this.field(ref, conditionOffset);
    for (let word; (word = this.load(ref, conditionOffset)) & WAITERS;) {
      // Adding one clears the bit and counts the signal.
      if (this.swapAndWake(ref, conditionOffset, word, (word + 1) | 0)) return;
    }
  }

  /** Ends this thread's promised waits, so that a closed heap keeps no process alive. */
  close(): void {
    for (const [spot, count] of this.awaited) {
      if (count === 0) continue;
      Atomics.add(this.parking, spot, 1);
      Atomics.notify(this.parking, spot);
    }
  }

  /** Runs a task that may take the mutex. Afterwards this frees it, or abandons it if the task threw. */
  private hold<T>(ref: Ref, offset: number, task: (slot: number) => T): T {
    const { u32, thread, mine } = this;
    const { i32 } = this.memory;
    if ((this.load(this.field(ref, offset), offset) & ~WAITERS) === mine)
      throw new SgenError("LOCK_MISUSE", "This thread holds the mutex already");
    const slot = thread.push(ref);
    try {
      const result = task(slot);
      this.release(u32[slot] as Ref, offset, 0);
      return result;
    } catch (error) {
      // The JS stack may be full, so this calls only built-ins. Whoever waits looks again within the interval.
      let holder = u32[slot];
      while (u32[(holder >>> 2) + TYPE_WORD] & FORWARDED)
        holder = u32[(holder >>> 2) + TYPE_WORD] - FORWARDED;
      if (this.session.status.inside && (i32[(holder + offset) >>> 2] & ~WAITERS) === mine) {
        Atomics.and(u32, (holder >>> 2) + TYPE_WORD, ~COPYING);
        if (!(u32[(holder >>> 2) + TYPE_WORD] & FORWARDED))
          Atomics.store(i32, (holder + offset) >>> 2, ABANDONED);
        else this.release(holder as Ref, offset, ABANDONED);
      }
      throw error;
    } finally {
      if (this.session.status.inside) thread.popTo(slot);
    }
  }

  /** Waits for the mutex of the object in a root. Returns true if it had been abandoned, which needs `takesOver`. */
  private acquire(slot: number, offset: number, takesOver: boolean): boolean {
    const { registry, mine } = this;
    let requireProgress: ((slot: number) => void) | undefined;
    for (let spin = 0; ; spin++) {
      const ref = this.u32[slot] as Ref;
      const held = this.swap(ref, offset, 0, mine);
      if (held === 0) return false;
      if ((held & ~WAITERS) === mine)
        throw new SgenError("LOCK_MISUSE", "This thread holds the mutex already");
      if (spin < SPINS && held !== ABANDONED) continue;
      const spot = this.spotOf(ref, offset);
      const ticket = Atomics.load(this.parking, spot);
      const owner = registry.slotOf(held >>> 1);
      // Proof of death costs a system call, so the first sleep comes before it.
      if (owner < 0 || (spin > SPINS && registry.isDead(owner))) {
        if (takesOver && this.takeOver(ref, offset)) return true;
        if (!takesOver && this.load(ref, offset) === held) throw abandonedError(held >>> 1);
        continue;
      }
      if (!registry.isCheckable(owner))
        (requireProgress ??= this.watchdog.watchProgress("while it held a mutex"))(owner);
      if (this.swap(ref, offset, held, held | WAITERS) === held)
        this.park(spot, ticket, spin === SPINS ? 1 : CHECK_INTERVAL_MS);
    }
  }

  private takeOver(ref: Ref, offset: number): boolean {
    const held = this.load(ref, offset);
    return (
      held !== 0 &&
      this.registry.isGone(held >>> 1) &&
      this.swap(ref, offset, held, this.mine | WAITERS) === held
    );
  }

  /** Does nothing if this thread does not hold the mutex. */
  private release(ref: Ref, offset: number, word: number): void {
    const { mine } = this;
    this.registry.beat();
    if (this.swap(ref, offset, mine, word) === (mine | WAITERS))
      this.swapAndWake(ref, offset, mine | WAITERS, word);
  }

  /** The change and the waking are one step, so a thread cannot be stopped with waiters left asleep. */
  private swapAndWake(ref: Ref, offset: number, expected: number, word: number): boolean {
    const spot = this.spotOf(ref, offset);
    const address = this.objects.resolveForWrite(ref) + offset;
    const ticket = this.parking.byteOffset + 4 * spot;
    return this.memory.kernels.exchangeAndWake(address, expected, word, ticket) !== 0;
  }

  private swap(ref: number, offset: number, expected: number, word: number): number {
    return this.memory.kernels.compareExchange(this.objects.resolveForWrite(ref) + offset, expected, word);
  }

  private load(ref: number, offset: number): number {
    return this.memory.kernels.atomicLoad(this.objects.resolveForWrite(ref) + offset);
  }

  private field(ref: Ref, offset: number): Ref {
    this.check.data(ref, this.check.object(ref, true), offset, 4, 4);
    return ref;
  }

  private requireHeld(ref: Ref, offset: number): void {
    if ((this.load(ref, offset) & ~WAITERS) !== this.mine)
      throw new SgenError("LOCK_MISUSE", "This thread does not hold the mutex");
  }

  /** Returns the word that the next signal will change. */
  private enlist(ref: Ref, offset: number): number {
    return Atomics.or(this.memory.i32, (this.objects.resolveForWrite(ref) + offset) >>> 2, WAITERS) | WAITERS;
  }

  private spotOf(ref: Ref, offset: number): number {
    return (this.identity.hash(ref) + (offset >>> 2)) % this.parking.length;
  }

  private rooted<T>(ref: Ref, task: (slot: number) => T): T {
    const slot = this.thread.push(ref);
    try {
      return task(slot);
    } finally {
      if (this.session.status.inside) this.thread.popTo(slot);
    }
  }

  private park(spot: number, ticket: number, timeoutMs: number): void {
    this.session.blocking(() => sleep(this.parking, spot, ticket, timeoutMs));
  }
}

function abandonedError(owner: number): SgenError {
  const cause =
    owner === ABANDONED >>> 1
      ? "was abandoned by a thread that threw while it held it"
      : `is held by thread ${owner}, which has died or closed the heap`;
  return new SgenError("THREAD_DIED", `The mutex ${cause}. Repair what it guards with recoverLock`);
}
