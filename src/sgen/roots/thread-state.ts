import { SLOT_SIZE } from "../../client/layout.js";
import { SgenError } from "../../platform/errors.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Flag } from "../counters.js";
import { FRAME_STACK_SIZE, RECORD_SIZE } from "../memory-map.js";

// The words of a thread's record. The thread writes them while it runs, and the collector while it is stopped.
/** Its allocation buffer. Both are 0 when it has none. */
export const TLAB_TOP = 0;
const TLAB_END = 1;
/** The word index above its last root. */
export const ROOT_TOP = 2;
const FRAME_WORDS = 3;
/** Its open scopes of `suspendCollection`. */
const SUSPENSIONS = 4;
/** Atomic: 1 while it runs an ordinary finalizer, and 2 for a critical one. */
const FINALIZING = 5;
/** Under a full log: the object and offset of a store that may not be in the log yet. The object is 0 if none is. */
const UNLOGGED_OBJECT = 6;
const UNLOGGED_OFFSET = 7;
// F64s: bytes allocated by all threads that ever had this slot. The first counts the whole of the present buffer.
const YOUNG_BYTES = 4;
const OLD_BYTES = 5;
/** A word again: an object that it has taken from a finalizer queue, which may not be in the log yet. */
const DEQUEUED = 12;

/** A thread's allocation buffer and its two root stacks. These are the general paths, which also log. */
export class ThreadState {
  /** Word indices. */
  readonly record: number;
  readonly rootBase: number;
  readonly rootLimit: number;
  readonly frameBase: number;
  private readonly u32 = this.core.memory.u32;
  private readonly totals: Float64Array;

  constructor(
    private readonly core: Core,
    readonly slot: number,
  ) {
    const { map, config, memory } = core;
    this.record = (map.threadStates.start + slot * RECORD_SIZE) / 4;
    this.totals = memory.floats({ start: this.record * 4, size: RECORD_SIZE });
    this.rootBase = (map.rootStacks.start + slot * config.rootStackSize) / 4;
    this.rootLimit = this.rootBase + config.rootStackSize / 4;
    this.frameBase = (map.frameStacks.start + slot * FRAME_STACK_SIZE) / 4;
  }

  get bufferEnd(): number {
    return this.u32[this.record + TLAB_END];
  }

  get bufferRoom(): number {
    return this.bufferEnd - this.u32[this.record + TLAB_TOP];
  }

  get youngBytes(): number {
    return this.totals[YOUNG_BYTES] - Math.max(0, this.bufferRoom);
  }

  get oldBytes(): number {
    return this.totals[OLD_BYTES];
  }

  /** A record that was never used has no top yet. */
  get rootTop(): number {
    return Math.max(this.u32[this.record + ROOT_TOP], this.rootBase);
  }

  get frameWords(): number {
    return this.u32[this.record + FRAME_WORDS];
  }

  get finalizing(): number {
    return Atomics.load(this.u32, this.record + FINALIZING);
  }

  set finalizing(kind: number) {
    Atomics.store(this.u32, this.record + FINALIZING, kind);
  }

  countAllocation(bytes: number, young: boolean): void {
    this.totals[young ? YOUNG_BYTES : OLD_BYTES] += bytes;
  }

  /** Gives up the present buffer for another, or for none. */
  setBuffer(start: number, end: number): void {
    const { u32, record } = this;
    this.totals[YOUNG_BYTES] += end - start - this.bufferRoom;
    u32[record + TLAB_TOP] = start;
    u32[record + TLAB_END] = end;
  }

  /** The buffer has room. */
  bump(size: number): number {
    const start = this.u32[this.record + TLAB_TOP];
    this.u32[this.record + TLAB_TOP] = start + size;
    return start;
  }

  // These log a change before they make it, since logging can overflow the JS stack and a store cannot.

  push(value: number): number {
    const top = this.rootTop;
    if (top === this.rootLimit) throw this.overflow();
    if (this.core.events.full) this.core.events.emit(Ev.rootPush, value >>> 0);
    this.u32[top] = value;
    this.u32[this.record + ROOT_TOP] = top + 1;
    return top;
  }

  /** Does nothing if the stack is no higher than that. */
  popTo(top: number): void {
    const count = this.u32[this.record + ROOT_TOP] - top;
    if (count <= 0) return;
    if (this.core.events.full) this.core.events.emit(Ev.rootPop, count);
    this.u32[this.record + ROOT_TOP] = top;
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
    if (words > FRAME_STACK_SIZE / 4) {
      throw new SgenError(
        "ROOT_STACK_OVERFLOW",
        `The conservative stack holds at most ${FRAME_STACK_SIZE / 4} words`,
      );
    }
    for (let i = this.frameWords; i < words; i++) this.u32[this.frameBase + i] = 0;
    if (this.core.events.full) this.core.events.emit(Ev.frameResize, words);
    this.u32[this.record + FRAME_WORDS] = words;
  }

  setFrameWord(index: number, word: number): void {
    if (this.core.events.full) this.core.events.emit(Ev.frameSet, index, word >>> 0);
    this.u32[this.frameBase + index] = word;
  }

  noteUnloggedStore(ref: number, offset: number): void {
    this.u32[this.record + UNLOGGED_OFFSET] = offset | 0;
    this.u32[this.record + UNLOGGED_OBJECT] = ref | 0;
  }

  get dequeuedWord(): number {
    return this.record + DEQUEUED;
  }

  noteDequeued(ref: number): void {
    this.u32[this.dequeuedWord] = ref;
  }

  /** For a thread that was killed: logs the finalizer or the store that it had begun. The world is stopped. */
  logInterrupted(): void {
    const [ref, offset] = [this.u32[this.record + UNLOGGED_OBJECT], this.u32[this.record + UNLOGGED_OFFSET]];
    const { events, objects } = this.core;
    if (this.u32[this.dequeuedWord] !== 0) events.emit(Ev.finalizeSkip, this.u32[this.dequeuedWord]);
    if (ref === 0) return;
    events.emit(Ev.store, ref, offset, this.u32[(ref + offset) >>> 2]);
    if (!objects.isYoung(ref)) events.emit(Ev.barrier, ref + offset, SLOT_SIZE);
  }

  addSuspensions(change: number): void {
    this.u32[this.record + SUSPENSIONS] += change;
    Atomics.add(this.core.flags, Flag.SUSPENDED, change);
  }

  /** Readies the record for a thread that arrives, or clears up after one that left or died. */
  reset(): void {
    this.setBuffer(0, 0);
    this.u32[this.record + ROOT_TOP] = this.rootBase;
    this.u32[this.record + FRAME_WORDS] = 0;
    this.addSuspensions(-this.u32[this.record + SUSPENSIONS]);
    this.noteUnloggedStore(0, 0);
    this.noteDequeued(0);
    this.finalizing = 0;
  }
}

export class ThreadStates {
  private readonly states: ThreadState[] = [];
  readonly own = this.of(this.core.registry.slot);

  constructor(private readonly core: Core) {}

  /** One for each slot that has ever been used. Those of free slots are empty. */
  get all(): readonly ThreadState[] {
    this.of(this.core.registry.slotsUsed - 1);
    return this.states;
  }

  get youngBytes(): number {
    return this.all.reduce((sum, state) => sum + state.youngBytes, 0);
  }

  get allocatedBytes(): number {
    return this.all.reduce((sum, state) => sum + state.youngBytes + state.oldBytes, 0);
  }

  of(slot: number): ThreadState {
    while (this.states.length <= slot) this.states.push(new ThreadState(this.core, this.states.length));
    return this.states[slot];
  }
}
