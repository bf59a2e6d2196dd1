// Finds the slots whose value a log cannot tell.
//
// Exchanges commute, but a store through raw memory does not. If a slot gets such a store, and is written by two threads
// in one epoch, then either may have won. Replay marks the slot as unknown until it is next written.

import { Words } from "./words.js";

/** The model's value for such a slot. It looks like an immediate, so it keeps nothing alive and moves with its object. */
export const UNKNOWN = 0xdeadbeef;

// What is recorded of a slot: its last writer's number, above these two flags.
const HAS_PLAIN_STORE = 1;
const HAS_TWO_WRITERS = 2;
const FLAG_BITS = 2;

export class Races {
  occurred = false;
  private readonly slots = new Words();
  /** Each thread gets a new number in each epoch, so that records of earlier epochs need no clearing. */
  private readonly writers = new Map<number, number>();
  private firstWriter = 1;
  private writer = 0;

  beginEpoch(thread: number): void {
    this.firstWriter += this.writers.size;
    this.writers.clear();
    this.switchTo(thread);
  }

  /** The writes that follow are this thread's. */
  switchTo(thread: number): void {
    this.writer = this.writers.get(thread) ?? this.firstWriter + this.writers.size;
    this.writers.set(thread, this.writer);
  }

  /** Records a write, and returns whether the slot's value is now in doubt. */
  isContested(slot: number, isPlainStore: boolean): boolean {
    const record = this.slots.get(slot);
    const previous = record >>> FLAG_BITS;
    let flags = isPlainStore ? HAS_PLAIN_STORE : 0;
    if (previous >= this.firstWriter)
      flags |=
        (record & (HAS_PLAIN_STORE | HAS_TWO_WRITERS)) | (previous === this.writer ? 0 : HAS_TWO_WRITERS);
    this.slots.set(slot, (this.writer << FLAG_BITS) | flags);
    const isContested = flags === (HAS_PLAIN_STORE | HAS_TWO_WRITERS);
    this.occurred ||= isContested;
    return isContested;
  }
}
