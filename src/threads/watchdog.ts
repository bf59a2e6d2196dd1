import type { Region } from "../memory/geometry.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { dice } from "../platform/dice.js";
import { SgenError } from "../platform/errors.js";
import { coreCount, sleep } from "../platform/threads.js";
import type { Registry } from "./registry.js";

/** How often a waiting thread looks up from its wait. */
export const WATCH_INTERVAL_MS = 20;

/** The share of the timeout that can pass from one look to the next: the process may have been suspended meanwhile. */
const LONGEST_GAP = 1 / 4;

/** Waking a thread takes longer than most minors do, so with a core to spare a thread spins this long first. */
const SPIN_MS = 0.25;
/** Between looks at something that another thread is about to finish. */
const NAP_MS = 0.2;

/** Atomic. The slot + 1 of the thread that has the world stopped, or BROKEN for ever. */
export const STOPPER = 0;
const BROKEN = -1;
/** Atomic. Taken by the first thread to break the heap, which then writes the reason. */
const REASON_CLAIMED = 1;
const REASON_LENGTH = 2;
const REASON_START = 16;
const MAX_REASON = 496;

export const WATCHDOG_SIZE = (REASON_START + MAX_REASON) * 4;

/** Sees to it that no thread waits for ever: for one that died or is stuck, or on a heap that is broken. */
export class Watchdog {
  readonly words: Int32Array;
  private roll: (() => number) | undefined;

  constructor(
    memory: LinearMemory,
    region: Region,
    private readonly registry: Registry,
    readonly timeoutMs: number,
    private readonly yieldSeed: number,
  ) {
    this.words = memory.ints(region);
  }

  get broken(): boolean {
    return Atomics.load(this.words, STOPPER) === BROKEN;
  }

  /** Marks the heap unusable on every thread, and returns the error for this one to throw. */
  breakHeap(reason: string, cause?: unknown): SgenError {
    const { words } = this;
    if (Atomics.exchange(words, REASON_CLAIMED, 1) === 0) {
      const length = Math.min(reason.length, MAX_REASON);
      for (let i = 0; i < length; i++) words[REASON_START + i] = reason.charCodeAt(i);
      Atomics.store(words, REASON_LENGTH, length);
    }
    Atomics.store(words, STOPPER, BROKEN);
    return this.brokenError(cause);
  }

  throwIfBroken(): void {
    if (this.broken) throw this.brokenError();
  }

  /** For a step of leaving the heap, which goes on though the step finds it broken. */
  tolerateBreak(step: () => void): void {
    try {
      step();
    } catch (error) {
      if (!this.broken) throw error;
    }
  }

  /** Returns a function to call at each look at what is waited for, which says whether the timeout has passed. */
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

  /** Returns a function to call at each look at the thread that is waited for. It breaks the heap if that is stuck. */
  watchProgress(doing: string): (slot: number) => void {
    const { registry, timeoutMs } = this;
    let progress = "";
    let isOverdue = (): boolean => false;
    return (slot) => {
      const latest = `${registry.idOf(slot)} ${registry.heartbeatOf(slot)}`;
      if (latest !== progress) [progress, isOverdue] = [latest, this.startTimer()];
      else if (isOverdue())
        throw this.breakHeap(`${registry.describe(slot)} made no progress for ${timeoutMs} ms ${doing}`);
    };
  }

  /**
   * Waits while `words[index]` is `value`, which the thread in slot `holder()` is to change. If that thread dies or
   * stops making progress, what it was doing can never be finished, so the heap is broken.
   */
  waitWhile(words: Int32Array, index: number, value: number, holder: () => number, doing: string): void {
    const { registry } = this;
    if (this.spinWhile(words, index, value)) return;
    const requireProgress = this.watchProgress(doing);
    for (;;) {
      sleep(words, index, value, WATCH_INTERVAL_MS);
      if (Atomics.load(words, index) !== value) return;
      this.throwIfBroken();
      const slot = holder();
      if (slot < 0) continue;
      if (registry.isDead(slot) && Atomics.load(words, index) === value && holder() === slot) {
        throw this.breakHeap(`${registry.describe(slot)} died ${doing}`);
      }
      requireProgress(slot);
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
    sleep(this.words, REASON_CLAIMED, 0, ms);
  }

  /** A handshake: under `yieldSeed`, the place to widen races. */
  dawdle(): void {
    if (this.yieldSeed < 0) return;
    const roll = (this.roll ??= dice(this.yieldSeed + Math.imul(this.registry.id, 0x9e3779b9)))();
    if (roll >>> 13 === 0) this.nap((roll & 0xff) / 1000);
  }

  private brokenError(cause?: unknown): SgenError {
    const codes = this.words.subarray(REASON_START, REASON_START + Atomics.load(this.words, REASON_LENGTH));
    return new SgenError("HEAP_BROKEN", `The heap is broken: ${String.fromCharCode(...codes)}`, { cause });
  }
}
