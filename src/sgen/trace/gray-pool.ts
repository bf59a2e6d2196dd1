import type { Region } from "../../abi/geometry.js";
import { Tallies } from "../../abi/heap-records.js";
import { GRAY_SLICE, MAX_OFFER, Tracer } from "../../abi/space-records.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { Lock } from "../../threads/lock.js";
import type { Spaces } from "../space/spaces.js";

/** A tracer's record. It belongs to the holder of its lock, or in a pause to the collecting thread. */
export interface TracerContext {
  readonly address: number;
  readonly words: Uint32Array;
  readonly lock: Lock;
}

/** The contexts in a table of `Tracer` records. */
export function contextsIn(
  memory: LinearMemory,
  table: "pauseTracers" | "markers",
  count: number,
  makeLock: (words: Int32Array, index: number) => Lock,
): TracerContext[] {
  return Array.from({ length: count }, (_, index) => {
    const address = memory.map[table].start + index * Tracer.BYTES;
    const words = new Uint32Array(memory.buffer, address, Tracer.BYTES / 4);
    return { address, words, lock: makeLock(memory.i32, address / 4 + Tracer.lock) };
  });
}

/**
 * The gray objects of tracers that work together. Each has a stack of its own, and offers part of it when another
 * could use it. What does not fit on a stack overflows onto cards, whose marked objects are scanned again later.
 */
export class GrayPool {
  private readonly u32 = this.memory.u32;
  private readonly tallies = this.memory.words("tallies");

  constructor(
    private readonly memory: LinearMemory,
    readonly lock: Lock,
    private readonly spaces: Spaces,
    readonly contexts: readonly TracerContext[],
    private readonly overflow: CardTable,
  ) {}

  /** Called once, by the heap's creator. */
  initialize(stacks: Region, stackSize: number): void {
    this.contexts.forEach(({ words }, index) => {
      words[Tracer.grayBase] = words[Tracer.grayTop] = stacks.start + index * stackSize;
      words[Tracer.grayLimit] = words[Tracer.grayBase] + stackSize;
    });
  }

  sizeOf({ words }: TracerContext): number {
    return (words[Tracer.grayTop] - words[Tracer.grayBase]) >>> 2;
  }

  get anyOffered(): boolean {
    return this.contexts.some(({ words }) => words[Tracer.offered] !== 0);
  }

  /** Whether the overflow cards may have anything. A flag is quicker to ask than they are. */
  get overflowed(): boolean {
    return this.contexts[0].words[Tracer.overflowed] !== 0;
  }

  /** Has this range scanned again by whoever takes the overflow. */
  postpone(start: number, end: number): void {
    this.overflow.dirtyRange(start, end);
    this.contexts[0].words[Tracer.overflowed] = 1;
  }

  /** No other tracer is at work. */
  takeOverflow(): number[] {
    this.contexts[0].words[Tracer.overflowed] = 0;
    return this.overflow.take(this.spaces.pool.top);
  }

  push(context: TracerContext, entry: number): void {
    const { words } = context;
    if (words[Tracer.grayTop] === words[Tracer.grayLimit]) {
      Atomics.add(this.tallies, Tallies.grayOverflows, 1);
      this.spill(context, this.sizeOf(context) >>> 1);
    }
    this.u32[words[Tracer.grayTop] >>> 2] = entry;
    words[Tracer.grayTop] += 4;
  }

  /** Puts the oldest entries on offer, which tend to lead to the most work. Returns whether it did. */
  offer(context: TracerContext): boolean {
    const { words } = context;
    const count = Math.min(this.sizeOf(context) >>> 1, MAX_OFFER);
    if (count === 0 || words[Tracer.offered] !== 0) return false;
    this.lock.run(() => {
      this.removeOldest(context, count, (entry, i) => (words[Tracer.offer + i] = entry));
      words[Tracer.offered] = count;
    });
    return true;
  }

  /** Moves an offer, its own for choice, onto an empty stack. The caller holds the gray lock. */
  steal(context: TracerContext): boolean {
    const victim = [context, ...this.contexts].find(({ words }) => words[Tracer.offered] !== 0);
    if (victim === undefined) return false;
    for (let i = 0; i < victim.words[Tracer.offered]; i++) this.push(context, victim.words[Tracer.offer + i]);
    victim.words[Tracer.offered] = 0;
    if (victim !== context) Atomics.add(this.tallies, Tallies.steals, 1);
    return true;
  }

  /** Waits until no other thread has a context. */
  awaitContexts(first = 0): void {
    for (const { lock } of this.contexts.slice(first)) lock.run(() => undefined);
  }

  /** Moves all gray objects onto the overflow cards. No tracer is at work. */
  spillAll(): void {
    for (const context of this.contexts) {
      do this.spill(context, this.sizeOf(context));
      while (this.lock.run(() => this.steal(context)));
    }
  }

  /** Forgets all gray objects. No tracer is at work. */
  discardAll(): void {
    for (const { words } of this.contexts) {
      words[Tracer.grayTop] = words[Tracer.grayBase];
      words[Tracer.offered] = words[Tracer.overflowed] = words[Tracer.busy] = words[Tracer.recorded] = 0;
    }
    this.overflow.clear(this.spaces.pool.top);
  }

  private spill(context: TracerContext, count: number): void {
    const { large } = this.spaces;
    const spillEntry = (entry: number): void => {
      const start = entry - (entry & GRAY_SLICE);
      const object = large.objectAt(start);
      this.postpone(start, object === 0 ? start + 1 : large.limitOf(object));
    };
    // A tracer that steals, or that evacuates beside others, has the lock already.
    if (this.lock.isMine) this.removeOldest(context, count, spillEntry);
    else this.lock.run(() => this.removeOldest(context, count, spillEntry));
  }

  /** The gap is filled from the top, since the order of a stack does not matter. */
  private removeOldest(
    context: TracerContext,
    count: number,
    visit: (entry: number, i: number) => void,
  ): void {
    const { u32 } = this;
    const base = context.words[Tracer.grayBase] >>> 2;
    const top = base + this.sizeOf(context);
    for (let i = 0; i < count; i++) visit(u32[base + i], i);
    u32.copyWithin(base, top - Math.min(count, top - base - count), top);
    context.words[Tracer.grayTop] = (top - count) * 4;
  }
}
