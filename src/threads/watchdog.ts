import { Breakage, Header, Signals, Stop } from "../abi/heap-records.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { dice } from "../platform/dice.js";
import { SgenError } from "../platform/errors.js";
import { readText, writeText } from "../platform/text.js";
import { coreCount, sleep } from "../platform/threads.js";
import type { Registry } from "./registry.js";

/** A waiting thread checks on the thread that it waits for after 1 ms, and then less and less often, down to this. */
export const WATCH_INTERVAL_MS = 20;

/** One interval between checks counts as this share of the timeout at most, since the process may have been suspended. */
const LONGEST_GAP = 1 / 4;

/** Waking a thread takes longer than most minors do, so with a core to spare a thread spins this long first. */
const SPIN_MS = 0.25;
/** The time between checks on something that another thread is about to finish. */
const NAP_MS = 0.2;

/** Makes sure that no thread waits for ever, whether for one that died or is stuck, or on a heap that is broken. */
export class Watchdog {
  private readonly header = this.memory.ints("header");
  private readonly signals = this.memory.ints("signals");
  private roll: (() => number) | undefined;

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    readonly timeoutMs: number,
    private readonly yieldSeed: number,
  ) {}

  get broken(): boolean {
    return Atomics.load(this.header, Header.stop) === Stop.BROKEN;
  }

  /** Marks the heap unusable on every thread, and returns the error for this one to throw. */
  breakHeap(reason: string, cause?: unknown): SgenError {
    if (Atomics.exchange(this.memory.ints("breakage"), Breakage.claimed, 1) === 0)
      writeText(this.reason, reason);
    Atomics.store(this.header, Header.stop, Stop.BROKEN);
    return this.brokenError(cause);
  }

  throwIfBroken(): void {
    if (this.broken) throw this.brokenError();
  }

  /** Returns a function to call at each check on what is waited for, which says whether the timeout has passed. */
  startTimer(): () => boolean {
    let last = performance.now();
    let waited = 0;
    return () => {
      const now = performance.now();
      waited += Math.min(now - last, this.timeoutMs * LONGEST_GAP);
      last = now;
      return waited > this.timeoutMs;
    };
  }

  /**
   * Returns a function to call at each check on the thread that is waited for. It throws `THREAD_TIMEOUT` once that
   * thread's heartbeat has stood still for the timeout. `doing` completes "thread 3 made no progress …".
   */
  watchProgress(doing: string): (slot: number) => void {
    const { registry, timeoutMs } = this;
    let progress = "";
    let isOverdue = (): boolean => false;
    return (slot) => {
      const latest = `${registry.idOf(slot)} ${registry.heartbeatOf(slot)}`;
      if (latest !== progress) [progress, isOverdue] = [latest, this.startTimer()];
      else if (isOverdue()) {
        const problem = `${registry.describe(slot)} made no progress for ${timeoutMs} ms ${doing}`;
        throw new SgenError("THREAD_TIMEOUT", `Cannot go on: ${problem}. It is stuck, or died without proof`);
      }
    };
  }

  /**
   * Waits while `words[index]` is `value`, which the thread whose id `holder` returns is to change. Returns false as
   * soon as that thread is gone, or there is none.
   */
  waitWhile(words: Int32Array, index: number, value: number, holder: () => number, doing: string): boolean {
    const { registry } = this;
    if (this.spinWhile(words, index, value)) return true;
    const requireProgress = this.watchProgress(doing);
    for (let ms = 1; ; ms = Math.min(2 * ms, WATCH_INTERVAL_MS)) {
      this.throwIfBroken();
      const slot = registry.slotOf(holder());
      if (slot < 0 || registry.isDead(slot)) return Atomics.load(words, index) !== value;
      requireProgress(slot);
      sleep(words, index, value, ms);
      if (Atomics.load(words, index) !== value) return true;
    }
  }

  /** Returns whether `words[index]` changed from `value` within a short spin. */
  spinWhile(words: Int32Array, index: number, value: number): boolean {
    const deadline = this.registry.insideCount <= coreCount() ? performance.now() + SPIN_MS : 0;
    do {
      for (let i = 0; i < 100; i++) if (Atomics.load(words, index) !== value) return true;
    } while (performance.now() < deadline);
    return false;
  }

  /** Gives up the processor for a moment. */
  nap(ms = NAP_MS): void {
    sleep(this.signals, Signals.nap, 0, ms);
  }

  /** Marks a handshake between threads. Under `yieldSeed` it sometimes sleeps, to widen the window for races. */
  jitter(): void {
    if (this.yieldSeed < 0) return;
    const roll = (this.roll ??= dice(this.yieldSeed + Math.imul(this.registry.id, 0x9e3779b9)))();
    if (roll >>> 13 === 0) this.nap((roll & 0xff) / 1000);
  }

  private get reason(): Uint16Array {
    return this.memory.halves("breakage").subarray(Breakage.text);
  }

  private brokenError(cause?: unknown): SgenError {
    return new SgenError("HEAP_BROKEN", `The heap is broken: ${readText(this.reason)}`, { cause });
  }
}
