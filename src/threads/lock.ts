import { requireHeadroom, Room } from "../platform/headroom.js";
import type { Registry } from "./registry.js";
import type { Watchdog } from "./watchdog.js";

/** The lock word holds its owner's slot + 1, with this bit if anyone sleeps on it. */
const CONTENDED = 1 << 16;
const FLAGGED = 1 << 17;
const SPINS = 200;

/** A lock for the collector's own tables. It is not re-entrant, and waiting for it is no safepoint. */
export class Lock {
  private requireProgress: ((slot: number) => void) | undefined;

  constructor(
    private readonly word: Int32Array,
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
    /** Completes "thread 3 died …". */
    private readonly doing: string,
  ) {}

  /** The slot of the thread that holds it, or -1. */
  get holder(): number {
    return (Atomics.load(this.word, 0) & ~(CONTENDED | FLAGGED)) - 1;
  }

  get isMine(): boolean {
    return this.holder === this.registry.slot;
  }

  get isFlagged(): boolean {
    return (Atomics.load(this.word, 0) & FLAGGED) !== 0;
  }

  /** For the holder: shows other threads a flag that goes down in the very step that releases the lock. */
  flag(): void {
    Atomics.or(this.word, 0, FLAGGED);
  }

  tryAcquire(): boolean {
    return Atomics.compareExchange(this.word, 0, 0, this.registry.slot + 1) === 0;
  }

  acquire(): void {
    while (!this.tryAcquire()) this.awaitRelease();
  }

  /** Returns whether another thread was waiting. */
  release(): boolean {
    if ((Atomics.exchange(this.word, 0, 0) & CONTENDED) === 0) return false;
    Atomics.notify(this.word, 0);
    return true;
  }

  run<T>(task: () => T): T {
    // Or the JS stack might have room to take the lock, and none to release it.
    requireHeadroom(Room.LOCK);
    this.acquire();
    try {
      return task();
    } finally {
      this.release();
    }
  }

  /** For a thread that has died. What it was doing under the lock can never be finished. */
  requireNotHeldBy(slot: number): void {
    if (this.holder === slot)
      throw this.watchdog.breakHeap(`${this.registry.describe(slot)} died ${this.doing}`);
  }

  /**
   * For a thread that looks at the lock again and again, and so never waits on it. Its looks can be far apart, so
   * whoever takes this lock must beat first, or two of its turns could pass for one.
   */
  requireWorkingHolder(): void {
    const { holder, registry } = this;
    if (holder < 0 || holder === registry.slot) return;
    if (registry.isDead(holder)) this.requireNotHeldBy(holder);
    else (this.requireProgress ??= this.watchdog.watchProgress(this.doing))(holder);
  }

  /** Waits for the present holder to let go. It may return early. */
  awaitRelease(): void {
    const { word } = this;
    let held = 0;
    for (let spin = 0; spin < SPINS; spin++) if ((held = Atomics.load(word, 0)) === 0) return;
    if (Atomics.compareExchange(word, 0, held, held | CONTENDED) !== held) return;
    this.watchdog.waitWhile(word, 0, held | CONTENDED, () => this.holder, this.doing);
  }
}
