// Roots without a limit on their number: an array in the heap, which takes one slot of the root stack.

import type { Mutator, Ref } from "../../index.js";
import { SLOT } from "./layout.js";
import type { Rooted, Space } from "./space.js";

const INITIAL_CAPACITY = 8;

/** A list of objects that follows them as they move. It lasts until the enclosing `run` ends. */
export class RootList {
  length = 0;
  protected capacity = INITIAL_CAPACITY;
  protected readonly m: Mutator;
  protected readonly slots: Rooted;

  constructor(private readonly space: Space) {
    this.m = space.m;
    this.slots = space.root(this.m.allocArray(space.types.slots, INITIAL_CAPACITY));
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

  /** Returns where `kept` is afterwards. */
  private grow(kept: Ref): Ref {
    const { m } = this;
    return m.run(() => {
      const slot = m.push(kept);
      const bigger = m.allocArray(this.space.types.slots, this.capacity * 2);
      m.copyElements(bigger, 0, this.slots.ref, 0, this.length);
      this.slots.ref = bigger;
      this.capacity *= 2;
      return m.getRoot(slot);
    });
  }
}

/** A root list that holds each object once. It goes by identity hash, since addresses do not last. */
export class IdentityList extends RootList {
  // Hash chains, newest first. A link is an index plus one.
  private buckets = new Int32Array(INITIAL_CAPACITY);
  private links = new Int32Array(INITIAL_CAPACITY);
  private hashes = new Int32Array(INITIAL_CAPACITY);

  /** The object's index; it is added if it is new. May allocate. */
  intern(ref: Ref): number {
    const hash = this.m.hash(ref);
    for (let link = this.buckets[hash & (this.buckets.length - 1)]; link !== 0; link = this.links[link - 1]) {
      if (this.hashes[link - 1] === hash && this.m.same(this.at(link - 1), ref)) return link - 1;
    }
    if (this.length === this.buckets.length) this.rehash();
    const index = this.add(ref);
    this.hashes[index] = hash;
    this.chain(index);
    return index;
  }

  /** Lets go of the objects from `length` on. */
  truncate(length: number): void {
    while (this.length > length) {
      const last = this.length - 1;
      this.m.setRef(this.slots.ref, last * SLOT, 0);
      this.buckets[this.hashes[last] & (this.buckets.length - 1)] = this.links[last];
      this.length = last;
    }
  }

  private chain(index: number): void {
    const bucket = this.hashes[index] & (this.buckets.length - 1);
    this.links[index] = this.buckets[bucket];
    this.buckets[bucket] = index + 1;
  }

  private rehash(): void {
    const size = this.buckets.length * 2;
    const hashes = new Int32Array(size);
    hashes.set(this.hashes);
    [this.hashes, this.links, this.buckets] = [hashes, new Int32Array(size), new Int32Array(size)];
    for (let index = 0; index < this.length; index++) this.chain(index);
  }
}
