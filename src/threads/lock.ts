import { ABANDONED } from "../abi/heap-records.js";
import { SgenError } from "../platform/errors.js";
import type { Registry } from "./registry.js";
import type { Watchdog } from "./watchdog.js";

/** The lock word holds its owner's id times two, with this bit if any thread sleeps on it. */
const CONTENDED = 1;
const SPINS = 200;

/**
 * One of the collector's own locks. It is not re-entrant, and waiting for it is no safepoint.
 *
 * A lock is abandoned when its holder dies, or throws while it holds it. The next thread that wants it then takes it
 * over and runs `repair`, which must be safe to interrupt and to repeat.
 */
export class Lock {
  private readonly mine = this.registry.id << 1;

  constructor(
    private readonly words: Int32Array,
    private readonly index: number,
    private readonly registry: Registry,
    private readonly watchdog: Watchdog,
    /** Completes "thread 3 made no progress …". */
    readonly doing: string,
    private readonly repair: () => void = () => undefined,
  ) {}

  /** The id of the thread that holds it, or 0. */
  get holder(): number {
    return Atomics.load(this.words, this.index) >>> 1;
  }

  get isMine(): boolean {
    return this.holder === this.registry.id;
  }

  get isAbandoned(): boolean {
    const { holder } = this;
    return holder !== 0 && this.registry.isGone(holder) && this.holder === holder;
  }

  /** Waits for the lock, and holds it while `task` runs. */
  run<T>(task: () => T): T {
    return this.hold(this.acquire, task) as T;
  }

  /** As `run`, if the lock is free. Otherwise it returns undefined. */
  tryRun<T>(task: () => T): T | undefined {
    return this.hold(this.tryAcquire, task);
  }

  /** As `run`, if the lock is abandoned. Otherwise it returns undefined. */
  takeOverAndRun<T>(task: () => T): T | undefined {
    return this.hold(this.takeOver, task);
  }

  /** Whether another thread sleeps on it. */
  get isContended(): boolean {
    return (Atomics.load(this.words, this.index) & CONTENDED) !== 0;
  }

  /** Waits for the present holder to let go, and may return early. Returns false if the holder is gone. */
  awaitRelease(): boolean {
    const { words, index } = this;
    let held = 0;
    for (let spin = 0; spin < SPINS; spin++) if ((held = Atomics.load(words, index)) === 0) return true;
    if (Atomics.compareExchange(words, index, held, held | CONTENDED) !== held) return true;
    return this.watchdog.waitWhile(words, index, held | CONTENDED, () => held >>> 1, this.doing);
  }

  private hold<T>(take: () => boolean, task: () => T): T | undefined {
    const { words, index, mine } = this;
    let before = 0;
    try {
      if (!take.call(this)) return undefined;
      const result = task();
      // A thread that has left the registry counts as gone, so the lock that it did that under may be another's by now.
      before = Atomics.compareExchange(words, index, mine, 0);
      if (before === (mine | CONTENDED)) Atomics.compareExchange(words, index, before, 0);
      return result;
    } catch (error) {
      // The error may be a full JS stack, so giving up calls only built-ins, which need no more than taking did.
      if ((Atomics.load(words, index) & ~CONTENDED) === mine)
        before = Atomics.exchange(words, index, ABANDONED);
      throw error;
    } finally {
      if (before & CONTENDED) Atomics.notify(words, index);
    }
  }

  private tryAcquire(): boolean {
    // The heartbeat comes first. Waiters time out when it stands still, and would mistake two short holds for a long one.
    this.registry.beat();
    return Atomics.compareExchange(this.words, this.index, 0, this.mine) === 0;
  }

  private acquire(): boolean {
    while (!this.tryAcquire()) {
      // Only the microtasks of a terminated worker can meet its own lock. See `Session.watchTurn`.
      if (this.isMine) throw new SgenError("THREAD_DIED", `This thread was cut short ${this.doing}`);
      if (!this.awaitRelease() && this.takeOver()) break;
    }
    return true;
  }

  private takeOver(): boolean {
    const held = Atomics.load(this.words, this.index);
    if (held === 0 || !this.registry.isGone(held >>> 1)) return false;
    if (Atomics.compareExchange(this.words, this.index, held, this.mine | CONTENDED) !== held) return false;
    this.repair();
    return true;
  }
}
