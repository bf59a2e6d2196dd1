// Roots without a limit on their number: a few slots of the root stack, and for the rest an array in the heap.

import type { Mutator, Ref, RootSlot } from "../../index.js";
import { SLOT } from "./layout.js";
import type { Space } from "./space.js";

/** So many objects need no free memory, so that a full heap can still be read and emptied. */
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
  /** Pairs of a hash and an index, in linear probing, at most half full. No hash is 0. */
  private table = NO_TABLE;
  /** By index. */
  private hashes = NO_TABLE;

  /** The object's index; it is added if it is new. May allocate. */
  intern(ref: Ref): number {
    const { m, length } = this;
    for (let index = 0; index < STACKED; index++) {
      if (index === length) return this.add(ref);
      if (m.same(this.at(index), ref)) return index;
    }
    if (length >= this.hashes.length) this.rehash();
    const { table } = this;
    const hash = m.hash(ref);
    let place = firstPlace(table, hash);
    for (; table[place] !== 0; place = nextPlace(table, place)) {
      if (table[place] === hash && m.same(this.at(table[place + 1]), ref)) return table[place + 1];
    }
    this.add(ref);
    table[place] = this.hashes[length] = hash;
    table[place + 1] = length;
    return length;
  }

  /** Lets go of the objects from `length` on. The newest goes first, so no search needs to pass over its gap. */
  truncate(length: number): void {
    const { table } = this;
    while (this.length > length) {
      const last = this.length - 1;
      const place = last < STACKED ? -1 : this.placeOf(last);
      this.put(last, 0);
      if (place >= 0) table[place] = 0;
      this.length = last;
    }
  }

  private placeOf(index: number): number {
    const { table } = this;
    let place = firstPlace(table, this.hashes[index]);
    while (table[place + 1] !== index) place = nextPlace(table, place);
    return place;
  }

  private rehash(): void {
    // An engine allocates a typed array slowly whatever its size, so the first is not tiny.
    const hashes = new Int32Array(Math.max(2 * INITIAL_CAPACITY, this.hashes.length * 2));
    const table = new Int32Array(hashes.length * 4);
    hashes.set(this.hashes);
    for (let index = STACKED; index < this.length; index++) {
      let place = firstPlace(table, hashes[index]);
      while (table[place] !== 0) place = nextPlace(table, place);
      table[place] = hashes[index];
      table[place + 1] = index;
    }
    this.table = table;
    this.hashes = hashes;
  }
}

function firstPlace(table: Int32Array, hash: number): number {
  return (hash << 1) & (table.length - 1);
}

function nextPlace(table: Int32Array, place: number): number {
  return (place + 2) & (table.length - 1);
}
