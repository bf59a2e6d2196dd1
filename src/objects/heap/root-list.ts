// Roots without a limit on their number: a few slots of the root stack, and for the rest an array in the heap.

import type { Mutator, Ref, RootSlot } from "../../index.js";
import { SLOT } from "./layout.js";
import type { Space } from "./space.js";

/** This many objects go on the root stack and need no free memory, so that a full heap can still be read and emptied. */
const STACKED = 8;
const INITIAL_CAPACITY = 32;
const NO_TABLE = new Int32Array(0);

/** A list of objects that follows them as they move. It lasts until the enclosing `run` ends. */
export class RootList {
  length = 0;
  protected readonly m: Mutator;
  private readonly stacked: RootSlot[] = new Array(STACKED);
  private readonly rest: RootSlot;
  private capacity = STACKED;

  constructor(private readonly space: Space) {
    const m = (this.m = space.m);
    for (let index = 0; index < STACKED; index++) this.stacked[index] = m.push(0);
    this.rest = m.push(0);
  }

  at(index: number): Ref {
    const { m } = this;
    return index < STACKED ? m.getRoot(this.stacked[index]) : m.getRef(m.getRoot(this.rest), index * SLOT);
  }

  /** Returns its index. May allocate. */
  add(ref: Ref): number {
    this.put(this.length, this.length === this.capacity ? this.grow(ref) : ref);
    return this.length++;
  }

  protected put(index: number, ref: Ref): void {
    const { m } = this;
    if (index < STACKED) m.setRoot(this.stacked[index], ref);
    else m.setRef(m.getRoot(this.rest), index * SLOT, ref);
  }

  /** Returns where `kept` is afterwards. */
  private grow(kept: Ref): Ref {
    const { m, length } = this;
    return m.run(() => {
      const slot = m.push(kept);
      const capacity = Math.max(INITIAL_CAPACITY, length * 2);
      const bigger = m.allocArray(this.space.types.slots, capacity);
      if (length > STACKED) m.copyElements(bigger, 0, m.getRoot(this.rest), 0, length);
      m.setRoot(this.rest, bigger);
      this.capacity = capacity;
      return m.getRoot(slot);
    });
  }
}

/** A root list that holds each object once. Past the first few it goes by identity hash, since addresses do not last. */
export class IdentityList extends RootList {
  /** The newest object in each bucket, as its index plus one. The table is made when the list outgrows the stack. */
  private buckets = NO_TABLE;
  /** For each index, the object's hash and then the next older object in its bucket. */
  private chains = NO_TABLE;

  /** Returns the object's index, and adds the object if it is new. May allocate. */
  intern(ref: Ref, knownHash?: number): number {
    const { m, length } = this;
    if (length <= STACKED) {
      for (let index = 0; index < length; index++) if (m.same(this.at(index), ref)) return index;
      if (length < STACKED && this.buckets === NO_TABLE) return this.add(ref);
    }
    if (length >= this.buckets.length) this.rehash();
    const { buckets, chains } = this;
    const hash = knownHash ?? m.hash(ref);
    const bucket = hash & (buckets.length - 1);
    for (let index = buckets[bucket] - 1; index >= 0; index = chains[2 * index + 1] - 1) {
      if (chains[2 * index] === hash && m.same(this.at(index), ref)) return index;
    }
    this.add(ref);
    chains[2 * length] = hash;
    chains[2 * length + 1] = buckets[bucket];
    buckets[bucket] = length + 1;
    return length;
  }

  /** Lets go of the objects from `length` on. The newest goes first, so each is at the head of its bucket. */
  truncate(length: number): void {
    const { buckets, chains } = this;
    while (this.length > length) {
      const last = this.length - 1;
      this.put(last, 0);
      if (buckets !== NO_TABLE) buckets[chains[2 * last] & (buckets.length - 1)] = chains[2 * last + 1];
      this.length = last;
    }
  }

  private rehash(): void {
    // An engine allocates a typed array slowly whatever its size, so the first is not tiny.
    const buckets = new Int32Array(Math.max(2 * INITIAL_CAPACITY, this.buckets.length * 4));
    const chains = new Int32Array(buckets.length * 2);
    for (let index = 0; index < this.length; index++) {
      const hash = this.chains === NO_TABLE ? this.m.hash(this.at(index)) : this.chains[2 * index];
      const bucket = hash & (buckets.length - 1);
      chains[2 * index] = hash;
      chains[2 * index + 1] = buckets[bucket];
      buckets[bucket] = index + 1;
    }
    this.buckets = buckets;
    this.chains = chains;
  }
}
