import { BLOCK_SHIFT, PAGE_SIZE } from "../../abi/geometry.js";
import { HEADER_SIZE, MAX_SMALL_SIZE } from "../../abi/object.js";
import { Owner } from "../../abi/space-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { PagePool } from "../../memory/page-pool.js";
import { hex } from "../../platform/errors.js";
import type { ObjectModel } from "../types/object-model.js";
import { failVerification } from "./common/disposal.js";
import type { FrozenSpace } from "./frozen/frozen-space.js";
import type { LargeSpace } from "./large/large-space.js";
import type { MajorHeap } from "./major/major-heap.js";
import type { Marks } from "./common/marks.js";
import type { Nursery } from "./nursery/nursery.js";

/** The places where objects live, for callers that do not care which. The spaces know nothing of each other. */
export class Spaces {
  private readonly map = this.memory.map;

  constructor(
    private readonly memory: LinearMemory,
    private readonly objects: ObjectModel,
    readonly pool: PagePool,
    readonly marks: Marks,
    readonly nursery: Nursery,
    readonly major: MajorHeap,
    readonly large: LargeSpace,
    readonly frozen: FrozenSpace,
  ) {}

  /** The pages of the old generation. */
  get oldBytes(): number {
    return this.major.blockBytes + this.large.bytes;
  }

  /** Blocks take half the heap and are mostly free. Where nothing moves, more would leave no pages for large objects. */
  get isSparse(): boolean {
    const { blockBytes } = this.major;
    return blockBytes > this.pool.limit / 2 && this.major.usedBytes < blockBytes / 2;
  }

  /** The world is stopped. Afterwards every allocated bit and every nursery header stands for an object. */
  makeWalkable(): void {
    this.nursery.makeWalkable();
    this.major.sweeper.finish();
  }

  /** Makes every old object white. Every block is swept. */
  whitenAll(): void {
    this.major.whitenAll();
    this.large.whitenAll();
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
    return this.pool.ownerOf(address) === Owner.BLOCK
      ? this.major.blocks.cellAt(address)
      : this.large.objectAt(address);
  }

  /** The object that a word in a conservative slot keeps, or 0. A pointer just past an object counts as its own. */
  keptBy(word: number): number {
    const address = word - HEADER_SIZE;
    return address >= this.map.nurseryEnd && address < this.map.end ? this.oldObjectAt(address) : 0;
  }

  /**
   * Visits, once each, the objects that these conservative roots point at or into. A header is not part of its object
   * here, so that a pointer just past one object does not keep the next. An object may be one that forwards.
   */
  resolveInterior(words: readonly number[], visit: (ref: number) => void): void {
    const { map, objects } = this;
    const sorted = Uint32Array.from(words).sort();
    let last = 0;
    const found = (ref: number, word: number): void => {
      if (ref !== last && word >= ref && word < ref - HEADER_SIZE + objects.sizeOf(ref)) visit((last = ref));
    };
    this.nursery.resolveInterior(sorted, found);
    for (const word of sorted) {
      const ref = word >= map.nurseryEnd && word < map.end ? this.oldObjectAt(word) : 0;
      if (ref !== 0) found(ref, word);
    }
  }

  /**
   * Derives the pool and the spaces' lists from the table of page owners. The caller holds the space lock. Only in a
   * pause can `isInUse` tell whether the pages of root ranges and frozen segments still are.
   */
  rebuild(isInUse: (page: number) => boolean = () => true, keepsLists = false): void {
    const { pool, major, large } = this;
    pool.rebuild((page, owner) => {
      if (owner === Owner.BLOCK) return major.blocks.kinds[page >>> BLOCK_SHIFT] !== 0;
      // A large object is released from its first page on.
      if (owner > Owner.QUARANTINED) return pool.ownerOf(owner) === owner;
      return owner === Owner.QUARANTINED || isInUse(page);
    });
    if (!keepsLists) major.blocks.rebuild();
    large.rebuild();
  }

  /** Checks that the tables agree on every page. */
  verify(): void {
    const { pool } = this;
    let used = 0;
    for (let page = this.map.arena.start; page < pool.top; page += PAGE_SIZE) {
      const owner = pool.ownerOf(page);
      const isBlock = this.major.blocks.kinds[page >>> BLOCK_SHIFT] !== 0;
      if (pool.isUsed(page) !== (owner !== Owner.FREE) || isBlock !== (owner === Owner.BLOCK)) {
        failVerification(`the tables disagree on what the page at ${hex(page)} is used for`);
      }
      if (owner !== Owner.FREE) used += PAGE_SIZE;
    }
    if (used !== pool.usedBytes)
      failVerification(`${used} bytes of pages are in use, but the pool counts ${pool.usedBytes}`);
  }

  /** The end of the memory that was allocated for an object. */
  limitOf(ref: number): number {
    if (ref < this.map.nurseryEnd) return Math.min(ref - HEADER_SIZE + MAX_SMALL_SIZE, this.map.nurseryEnd);
    if (this.frozen.contains(ref)) return this.frozen.limitOf(ref);
    return this.pool.ownerOf(ref) === Owner.BLOCK ? this.major.blocks.limitOf(ref) : this.large.limitOf(ref);
  }
}
