import { Thread } from "../../abi/heap-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError } from "../../platform/errors.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import { type Registry, THREAD_WORDS } from "../../threads/registry.js";
import { stackOffsetOf, type StackPlan, stackSizesOf } from "./stack-sizes.js";

/** The root floor of a thread that is outside the heap. */
export const ABOVE_ANY_WORD = 2 ** 30;

/** A thread's allocation buffer and its two root stacks. These are the general paths, which also log. */
export class ThreadState {
  // Word indices.
  readonly record = this.memory.map.threads.start / 4 + this.slot * THREAD_WORDS;
  readonly rootBase = (this.memory.map.stacks.start + stackOffsetOf(this.stacks, this.slot)) / 4;
  readonly rootLimit = this.rootBase + stackSizesOf(this.stacks, this.slot).roots / 4;
  readonly frameBase = this.rootLimit;
  private readonly u32 = this.memory.u32;
  private readonly totals = new Float64Array(this.memory.buffer, this.record * 4, Thread.BYTES / 8);

  constructor(
    private readonly memory: LinearMemory,
    private readonly stacks: StackPlan,
    private readonly events: Events,
    readonly slot: number,
  ) {}

  get bufferEnd(): number {
    return this.u32[this.record + Thread.bufferEnd];
  }

  get bufferRoom(): number {
    return this.bufferEnd - this.u32[this.record + Thread.allocTop];
  }

  get youngBytes(): number {
    return this.totals[Thread.youngBytes] - Math.max(0, this.bufferRoom);
  }

  get oldBytes(): number {
    return this.totals[Thread.oldBytes] - this.pretenureCredit;
  }

  get pretenureCredit(): number {
    return this.u32[this.record + Thread.pretenureCredit];
  }

  /** A record that was never used has no top yet. */
  get rootTop(): number {
    return Math.max(this.u32[this.record + Thread.rootTop], this.rootBase);
  }

  get frameWords(): number {
    return this.u32[this.record + Thread.frameWords];
  }

  get suspensions(): number {
    return this.u32[this.record + Thread.suspensions];
  }

  get finalizing(): number {
    return Atomics.load(this.u32, this.record + Thread.finalizing);
  }

  set finalizing(kind: number) {
    Atomics.store(this.u32, this.record + Thread.finalizing, kind);
  }

  countAllocation(bytes: number, young: boolean): void {
    this.totals[young ? Thread.youngBytes : Thread.oldBytes] += bytes;
  }

  /** Gives up the present buffer for another, or for none. Inline allocation is shut until `openBuffer`. */
  setBuffer(start: number, end: number): void {
    const { u32, record } = this;
    this.totals[Thread.youngBytes] += end - start - this.bufferRoom;
    this.setCredit(0);
    u32[record + Thread.allocLimit] = 0;
    u32[record + Thread.allocTop] = start;
    u32[record + Thread.bufferEnd] = end;
  }

  /** Lets inline allocation use up to `maxBytes` of the buffer, or of the credit. */
  openBuffer(maxBytes: number): void {
    const { u32, record } = this;
    u32[record + Thread.allocLimit] = Math.min(this.bufferEnd, u32[record + Thread.allocTop] + maxBytes);
    if (maxBytes < this.pretenureCredit) this.setCredit(Math.max(0, maxBytes));
  }

  setCredit(bytes: number): void {
    this.totals[Thread.oldBytes] += bytes - this.pretenureCredit;
    this.u32[this.record + Thread.pretenureCredit] = bytes;
  }

  /** The buffer has room. */
  bump(size: number): number {
    const start = this.u32[this.record + Thread.allocTop];
    this.u32[this.record + Thread.allocTop] = start + size;
    return start;
  }

  // These log a change before they make it, since logging can overflow the JS stack and a store cannot.

  push(value: number): number {
    const top = this.rootTop;
    if (top === this.rootLimit) throw this.overflow();
    if (this.events.logsStores) this.events.emitMutation(Ev.rootPush, value >>> 0);
    this.u32[top] = value;
    this.u32[this.record + Thread.rootTop] = top + 1;
    return top;
  }

  /** Does nothing if the stack is no higher than that. */
  popTo(top: number): void {
    const count = this.u32[this.record + Thread.rootTop] - top;
    if (count <= 0) return;
    if (this.events.logsStores) this.events.emitMutation(Ev.rootPop, count);
    this.u32[this.record + Thread.rootTop] = top;
  }

  overflow(): SgenError {
    const problem = `The root stack is full at ${this.rootLimit - this.rootBase} roots`;
    return new SgenError(
      "ROOT_STACK_OVERFLOW",
      `${problem}: pop what is no longer needed, or raise rootStackSize`,
    );
  }

  resizeFrames(words: number): void {
    if (words === this.frameWords) return;
    const limit = stackSizesOf(this.stacks, this.slot).frames / 4;
    if (words > limit)
      throw new SgenError("ROOT_STACK_OVERFLOW", `The conservative stack holds at most ${limit} words`);
    for (let i = this.frameWords; i < words; i++) this.u32[this.frameBase + i] = 0;
    if (this.events.logsStores) this.events.emitMutation(Ev.frameResize, words);
    this.u32[this.record + Thread.frameWords] = words;
  }

  setFrameWord(index: number, word: number): void {
    if (this.events.logsStores) this.events.emitMutation(Ev.frameSet, index, word >>> 0);
    this.u32[this.frameBase + index] = word;
  }

  /** Readies the record for a thread that arrives, or clears up after one that left or died. */
  reset(): void {
    const { u32, record } = this;
    this.setBuffer(0, 0);
    u32[record + Thread.rootTop] = this.rootBase;
    u32[record + Thread.rootFloor] = ABOVE_ANY_WORD;
    u32[record + Thread.rootCeiling] = u32[record + Thread.frameWords] = u32[record + Thread.suspensions] = 0;
    this.finalizing = 0;
  }
}

export class ThreadStates {
  private readonly states: ThreadState[] = [];
  readonly own = this.of(this.registry.slot);

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
    private readonly stacks: StackPlan,
    private readonly events: Events,
  ) {}

  /** One for each slot that has ever been used. Those of free slots are empty. */
  get all(): readonly ThreadState[] {
    this.of(this.registry.slotsUsed - 1);
    return this.states;
  }

  get youngBytes(): number {
    return this.all.reduce((sum, state) => sum + state.youngBytes, 0);
  }

  get allocatedBytes(): number {
    return this.all.reduce((sum, state) => sum + state.youngBytes + state.oldBytes, 0);
  }

  /** Whether any thread is in `suspendCollection`. */
  get anySuspends(): boolean {
    return this.all.some((state) => state.suspensions !== 0);
  }

  of(slot: number): ThreadState {
    const { states } = this;
    while (states.length <= slot)
      states.push(new ThreadState(this.memory, this.stacks, this.events, states.length));
    return states[slot];
  }
}
