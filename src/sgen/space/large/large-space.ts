import { alignUp, CARD_SIZE, PAGE_SIZE } from "../../../abi/geometry.js";
import { HEADER_SIZE } from "../../../abi/object.js";
import { LargeEntry, LargeState, Owner } from "../../../abi/space-records.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import type { PagePool } from "../../../memory/page-pool.js";
import { assert } from "../../../platform/assert.js";
import type { Lock } from "../../../threads/lock.js";
import type { Disposal } from "../common/disposal.js";
import type { Marks } from "../common/marks.js";

const ENTRY_WORDS = LargeEntry.BYTES / 4;

/** The large object space. Each object has a run of pages to itself. A sweep leaves the survivors black. */
export class LargeSpace {
  private readonly state = this.memory.words("large");
  private readonly list = this.memory.words("largeObjects");

  constructor(
    private readonly memory: LinearMemory,
    private readonly lock: Lock,
    private readonly pool: PagePool,
    private readonly marks: Marks,
    private readonly disposal: Disposal,
  ) {}

  get count(): number {
    return this.state[LargeState.count];
  }

  get bytes(): number {
    return this.state[LargeState.pages] * PAGE_SIZE;
  }

  /** Returns the Ref of zeroed memory, or 0. It counts as an object once it has its allocated bit. */
  allocate(size: number): number {
    const { pool } = this;
    const bytes = alignUp(size, PAGE_SIZE);
    return this.lock.run(() => {
      const start = pool.findPages(bytes);
      if (start === 0) return 0;
      pool.takePages(start, bytes, start + HEADER_SIZE);
      this.append(start + HEADER_SIZE, bytes);
      pool.announce(start, bytes, true);
      return start + HEADER_SIZE;
    });
  }

  /** The object that has this address's page, or 0. */
  objectAt(address: number): number {
    const owner = this.pool.ownerOf(address);
    return owner > Owner.QUARANTINED && this.marks.isAllocated(owner) ? owner : 0;
  }

  /** The end of the object's last page. Unlike its size, this needs no client callback. */
  limitOf(ref: number): number {
    let end = ref - HEADER_SIZE;
    while (this.pool.ownerOf(end) === ref) end += PAGE_SIZE;
    return end;
  }

  forEachObject(visit: (ref: number, pageBytes: number) => void): void {
    const { list } = this;
    for (let entry = 0; entry < this.count * ENTRY_WORDS; entry += ENTRY_WORDS) {
      const ref = list[entry + LargeEntry.ref];
      if (this.marks.isAllocated(ref)) visit(ref, list[entry + LargeEntry.pages] * PAGE_SIZE);
    }
  }

  whitenAll(): void {
    this.forEachObject((ref) => this.marks.whiten(ref - HEADER_SIZE, CARD_SIZE));
  }

  /** Frees the white objects, in the pause. */
  sweep(youngOnly: boolean): void {
    const { state, list } = this;
    this.lock.run(() => {
      let kept = youngOnly ? state[LargeState.firstYoung] : 0;
      for (let entry = kept * ENTRY_WORDS; entry < this.count * ENTRY_WORDS; entry += ENTRY_WORDS) {
        const [ref, pages] = [list[entry + LargeEntry.ref], list[entry + LargeEntry.pages]];
        if (!this.marks.isAllocated(ref) || this.marks.isWhite(ref)) {
          this.free(ref - HEADER_SIZE, pages * PAGE_SIZE);
          continue;
        }
        list[kept * ENTRY_WORDS + LargeEntry.ref] = ref;
        list[kept++ * ENTRY_WORDS + LargeEntry.pages] = pages;
      }
      state[LargeState.count] = state[LargeState.firstYoung] = kept;
    });
  }

  /** Derives the list from the pool. The caller holds the space lock. */
  rebuild(): void {
    this.state.fill(0);
    for (let ref = this.memory.map.arena.start + HEADER_SIZE; ref < this.pool.top; ref += PAGE_SIZE) {
      if (this.pool.ownerOf(ref) === ref) this.append(ref, this.limitOf(ref) - ref + HEADER_SIZE);
    }
  }

  private append(ref: number, bytes: number): void {
    assert(this.pool.ownerOf(ref) === ref, "a large object owns its first page");
    const entry = this.state[LargeState.count]++ * ENTRY_WORDS;
    this.list[entry + LargeEntry.ref] = ref;
    this.list[entry + LargeEntry.pages] = bytes / PAGE_SIZE;
    this.state[LargeState.pages] += bytes / PAGE_SIZE;
  }

  private free(start: number, bytes: number): void {
    assert(
      this.limitOf(start + HEADER_SIZE) === start + bytes,
      "the list and the pool agree on a large object's pages",
    );
    this.marks.clear(start, CARD_SIZE);
    this.disposal.dispose(start, start + bytes);
    this.state[LargeState.pages] -= bytes / PAGE_SIZE;
    this.pool.release(start, bytes);
  }
}
