// Roots without a limit on their number: an array in the heap, which takes one slot of the root stack.

import type { Mutator, Ref, RootSlot } from "../../index.js";
import { SLOT } from "./layout.js";
import type { Rooted, Space } from "./space.js";

const INITIAL_CAPACITY = 8;
/** So many objects of an identity list are on the root stack, so that a full heap can still be read and emptied. */
const STACKED = 8;

/** A list of objects that follows them as they move. It lasts until the enclosing `run` ends. */
export class RootList {
  length = 0;
  private readonly m: Mutator;
  private readonly slots: Rooted;

  constructor(
    private readonly space: Space,
    private capacity = INITIAL_CAPACITY,
  ) {
    this.m = space.m;
    this.slots = space.root(capacity === 0 ? 0 : this.m.allocArray(space.types.slots, capacity));
  }

  at(index: number): Ref {
    return this.m.getRef(this.slots.ref, index * SLOT);
  }

  /** Returns its index. May allocate. */
  add(ref: Ref): number {
    const present = this.length === this.capacity ? this.grow(ref) : ref;
    this.m.setRef(this.slots.ref, this.length * SLOT, present);
    return this.length++;
  }

  removeLast(): void {
    this.m.setRef(this.slots.ref, (this.length - 1) * SLOT, 0);
    this.length--;
  }

  /** Returns where `kept` is afterwards. */
  private grow(kept: Ref): Ref {
    const { m } = this;
    return m.run(() => {
      const slot = m.push(kept);
      const capacity = Math.max(INITIAL_CAPACITY, this.capacity * 2);
      const bigger = m.allocArray(this.space.types.slots, capacity);
      if (this.length > 0) m.copyElements(bigger, 0, this.slots.ref, 0, this.length);
      this.slots.ref = bigger;
      this.capacity = capacity;
      return m.getRoot(slot);
    });
  }
}

/** A root list that holds each object once. It goes by identity hash, since addresses do not last. */
export class IdentityList {
  length = 0;
  private readonly m: Mutator;
  private readonly stacked: RootSlot[] = new Array(STACKED);
  private readonly rest: RootList;
  /** Pairs of a hash and an index, in linear probing, at most half full. No hash is 0. */
  private table = new Int32Array(2 * INITIAL_CAPACITY);
  private hashes = new Int32Array(INITIAL_CAPACITY / 2);

  constructor(space: Space) {
    this.m = space.m;
    for (let index = 0; index < STACKED; index++) this.stacked[index] = this.m.push(0);
    this.rest = new RootList(space, 0);
  }

  at(index: number): Ref {
    return index < STACKED ? this.m.getRoot(this.stacked[index]) : this.rest.at(index - STACKED);
  }

  /** The object's index; it is added if it is new. May allocate. */
  intern(ref: Ref): number {
    if (this.length === this.hashes.length) this.rehash();
    const { m, table } = this;
    const hash = m.hash(ref);
    let place = firstPlace(table, hash);
    for (; table[place] !== 0; place = nextPlace(table, place)) {
      if (table[place] === hash && m.same(this.at(table[place + 1]), ref)) return table[place + 1];
    }
    if (this.length < STACKED) m.setRoot(this.stacked[this.length], ref);
    else this.rest.add(ref);
    const index = this.length++;
    table[place] = this.hashes[index] = hash;
    table[place + 1] = index;
    return index;
  }

  /** Lets go of the objects from `length` on. The newest goes first, so no search needs to pass over its gap. */
  truncate(length: number): void {
    const { table } = this;
    while (this.length > length) {
      const last = this.length - 1;
      let place = firstPlace(table, this.hashes[last]);
      while (table[place + 1] !== last) place = nextPlace(table, place);
      if (last < STACKED) this.m.setRoot(this.stacked[last], 0);
      else this.rest.removeLast();
      table[place] = 0;
      this.length = last;
    }
  }

  private rehash(): void {
    const table = new Int32Array(this.table.length * 2);
    const hashes = new Int32Array(this.hashes.length * 2);
    hashes.set(this.hashes);
    for (let index = 0; index < this.length; index++) {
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
