import type { CardTable } from "../../memory/card-table.js";
import type { Region } from "../../memory/geometry.js";
import type { Core } from "../core.js";
import { Flag } from "../counters.js";
import type { Spaces } from "../spaces.js";
import * as L from "./layout.js";

const MAX_OFFER = (L.CTX_SIZE - L.CTX_OFFER) / 4;

/**
 * The gray objects of tracers that work together. Each has a stack of its own, and offers part of it when another
 * could use it. What does not fit on a stack overflows onto cards, whose marked objects are scanned again later.
 */
export class GrayPool {
  /** The address of each tracer's context. */
  readonly contexts: readonly number[];
  private readonly u32 = this.core.memory.u32;

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    contexts: Region,
    private readonly stacks: Region,
    private readonly overflow: CardTable,
    count: number,
  ) {
    this.contexts = Array.from({ length: count }, (_, index) => contexts.start + index * L.CTX_SIZE);
  }

  /** Called once, by the thread that makes the heap. */
  initialize(): void {
    const size = this.core.config.grayQueueSize;
    this.contexts.forEach((ctx, index) => {
      const base = this.stacks.start + index * size;
      this.set(ctx, L.CTX_GRAY_BASE, base);
      this.set(ctx, L.CTX_GRAY_TOP, base);
      this.set(ctx, L.CTX_GRAY_LIMIT, base + size);
    });
  }

  get(ctx: number, field: number): number {
    return this.u32[(ctx + field) >>> 2];
  }

  set(ctx: number, field: number, value: number): void {
    this.u32[(ctx + field) >>> 2] = value;
  }

  /** Reads a count and zeroes it. */
  takeCount(ctx: number, field: number): number {
    const count = this.get(ctx, field);
    this.set(ctx, field, 0);
    return count;
  }

  /** The index of the word that holds the slot + 1 of the thread that is using this context. */
  ownerWord(ctx: number): number {
    return (ctx + L.CTX_OWNER) >>> 2;
  }

  ownerOf(ctx: number): number {
    return Atomics.load(this.core.memory.i32, this.ownerWord(ctx)) - 1;
  }

  tryOwn(ctx: number): boolean {
    return (
      Atomics.compareExchange(this.core.memory.i32, this.ownerWord(ctx), 0, this.core.registry.slot + 1) === 0
    );
  }

  disown(ctx: number): void {
    Atomics.store(this.core.memory.i32, this.ownerWord(ctx), 0);
    Atomics.notify(this.core.memory.i32, this.ownerWord(ctx));
  }

  sizeOf(ctx: number): number {
    return (this.get(ctx, L.CTX_GRAY_TOP) - this.get(ctx, L.CTX_GRAY_BASE)) >>> 2;
  }

  get anyOffered(): boolean {
    return this.contexts.some((ctx) => this.get(ctx, L.CTX_OFFERED) !== 0);
  }

  /** Whether the overflow cards may have anything. A flag is quicker to ask than they are. */
  get overflowed(): boolean {
    return this.get(this.contexts[0], L.CTX_OVERFLOWED) !== 0;
  }

  /** Has this range scanned again by whoever takes the overflow. */
  postpone(start: number, end: number): void {
    this.overflow.dirtyRange(start, end);
    this.set(this.contexts[0], L.CTX_OVERFLOWED, 1);
  }

  /** No other tracer is at work. */
  takeOverflow(): number[] {
    this.set(this.contexts[0], L.CTX_OVERFLOWED, 0);
    return this.overflow.take(this.core.pool.top);
  }

  push(ctx: number, entry: number): void {
    if (this.get(ctx, L.CTX_GRAY_TOP) === this.get(ctx, L.CTX_GRAY_LIMIT)) {
      Atomics.add(this.core.flags, Flag.GRAY_OVERFLOWS, 1);
      this.spill(ctx, this.sizeOf(ctx) >>> 1);
    }
    const top = this.get(ctx, L.CTX_GRAY_TOP);
    this.u32[top >>> 2] = entry;
    this.set(ctx, L.CTX_GRAY_TOP, top + 4);
  }

  /** Puts the oldest entries on offer, which tend to lead to the most work. Returns whether it did. */
  offer(ctx: number): boolean {
    const count = Math.min(this.sizeOf(ctx) >>> 1, MAX_OFFER);
    if (count === 0 || this.get(ctx, L.CTX_OFFERED) !== 0) return false;
    this.core.grayLock.run(() => {
      this.removeOldest(ctx, count, (entry, i) => this.set(ctx, L.CTX_OFFER + 4 * i, entry));
      this.set(ctx, L.CTX_OFFERED, count);
    });
    return true;
  }

  /** Moves an offer, its own for choice, onto an empty stack. The caller holds the gray lock. */
  steal(ctx: number): boolean {
    const victim = [ctx, ...this.contexts].find((each) => this.get(each, L.CTX_OFFERED) !== 0);
    if (victim === undefined) return false;
    const count = this.takeCount(victim, L.CTX_OFFERED);
    for (let i = 0; i < count; i++) this.push(ctx, this.get(victim, L.CTX_OFFER + 4 * i));
    if (victim !== ctx) Atomics.add(this.core.flags, Flag.STEALS, 1);
    return true;
  }

  /** Moves all gray objects onto the overflow cards. No tracer is at work. */
  spillAll(): void {
    for (const ctx of this.contexts) {
      do this.spill(ctx, this.sizeOf(ctx));
      while (this.core.grayLock.run(() => this.steal(ctx)));
    }
  }

  discardAll(): void {
    for (const ctx of this.contexts) {
      this.set(ctx, L.CTX_GRAY_TOP, this.get(ctx, L.CTX_GRAY_BASE));
      this.set(ctx, L.CTX_OFFERED, 0);
    }
  }

  private spill(ctx: number, count: number): void {
    const { large } = this.spaces;
    const spillEntry = (entry: number): void => {
      const start = entry - (entry & L.GRAY_SLICE);
      const object = large.objectAt(start);
      this.postpone(start, object === 0 ? start + 1 : large.endOf(object));
    };
    this.core.grayLock.run(() => this.removeOldest(ctx, count, spillEntry));
  }

  /** The gap is filled from the top, since the order of a stack does not matter. */
  private removeOldest(ctx: number, count: number, visit: (entry: number, i: number) => void): void {
    const { u32 } = this;
    const base = this.get(ctx, L.CTX_GRAY_BASE) >>> 2;
    const top = base + this.sizeOf(ctx);
    for (let i = 0; i < count; i++) visit(u32[base + i], i);
    const moved = Math.min(count, top - base - count);
    u32.copyWithin(base, top - moved, top);
    this.set(ctx, L.CTX_GRAY_TOP, (top - count) * 4);
  }
}
