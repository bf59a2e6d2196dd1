import { HEADER_SIZE } from "../client/layout.js";
import { Owner } from "../memory/page-pool.js";
import type { Core } from "./core.js";
import { FrozenSpace } from "./large/frozen-space.js";
import { LargeSpace } from "./large/large-space.js";
import { MajorHeap } from "./major/major-heap.js";
import { Cementing } from "./nursery/cementing.js";
import { Nursery } from "./nursery/nursery.js";

/** The places where objects live. They know nothing of each other. */
export class Spaces {
  readonly nursery = new Nursery(this.core);
  readonly cementing = new Cementing(this.core);
  readonly major = new MajorHeap(this.core);
  readonly large = new LargeSpace(this.core);
  readonly frozen = new FrozenSpace(this.core);

  constructor(private readonly core: Core) {}

  /** The pages of the old generation. */
  get oldBytes(): number {
    return this.major.blockBytes + this.large.bytes;
  }

  /** The world is stopped. Afterwards every allocated bit and every nursery header stands for an object. */
  makeWalkable(): void {
    this.nursery.makeWalkable();
    this.major.sweeper.finish();
  }

  /** Visits every object that has not been collected. The heap is walkable. */
  forEachObject(visit: (ref: number) => void): void {
    this.nursery.forEachObject(visit);
    this.major.forEachObject(visit);
    this.large.forEachObject((ref) => visit(ref));
    this.frozen.forEachObject(visit);
  }

  /** The block cell or large object that an old address lies in, or 0. Its block is swept. */
  oldObjectAt(address: number): number {
    return this.core.pool.ownerOf(address) === Owner.BLOCK
      ? this.major.blocks.cellAt(address)
      : this.large.objectAt(address);
  }

  /**
   * Visits, once each, the objects that these words point at or into. A header is not part of its object here, so
   * that a pointer just past one object does not keep the next. An old object may be a cell that forwards.
   */
  resolveInterior(words: readonly number[], visit: (ref: number) => void): void {
    const { map, objects } = this.core;
    const sorted = Uint32Array.from(words).sort();
    let last = 0;
    const found = (ref: number, word: number): void => {
      if (ref === last || word < ref) return;
      if (word >= ref - HEADER_SIZE + objects.sizeOf(ref >= map.nurseryEnd ? objects.resolve(ref) : ref))
        return;
      visit((last = ref));
    };
    this.nursery.resolveInterior(sorted, found);
    for (const word of sorted) {
      const ref = word >= map.nurseryEnd && word < map.end ? this.oldObjectAt(word) : 0;
      if (ref !== 0) found(ref, word);
    }
  }
}
