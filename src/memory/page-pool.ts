import { BLOCK_SIZE, PAGE_SHIFT, PAGE_SIZE } from "../abi/geometry.js";
import { Header } from "../abi/heap-records.js";
import { ARENA_UNIT } from "../abi/regions.js";
import { Backing, Owner, Pool } from "../abi/space-records.js";
import { assert } from "../platform/assert.js";
import { decommit, DECOMMIT_ZEROES } from "../platform/decommit.js";
import { FreeRuns } from "./free-runs.js";
import type { LinearMemory } from "./linear-memory.js";

const PAGES_PER_BLOCK = BLOCK_SIZE / PAGE_SIZE;
const BLOCK_BITS = (1 << PAGES_PER_BLOCK) - 1;

/**
 * The pages that blocks and large objects share. It hands out the lowest that fit, which keeps the heap dense. The
 * table of owners is the truth; the bitmap, its index and the counts can be rebuilt from it. The caller holds the
 * space lock.
 */
export class PagePool {
  private readonly state = this.memory.words("pool");
  private readonly used = this.memory.ints("poolBitmap");
  private readonly owners = this.memory.words("pageOwners");
  private readonly header = this.memory.words("header");
  private readonly backing = this.memory.bytes("backing");
  private readonly runs = new FreeRuns(this.memory);
  private readonly start = this.memory.map.arena.start;
  private readonly pages = (this.memory.map.spareStart - this.start) / PAGE_SIZE;

  constructor(
    private readonly memory: LinearMemory,
    /** The most bytes that may be in use. */
    readonly limit: number,
    /** Whoever takes or releases pages calls this, once its own tables agree with the pool. */
    readonly announce: (start: number, size: number, taken: boolean) => void,
  ) {}

  get usedBytes(): number {
    return this.state[Pool.usedPages] * PAGE_SIZE;
  }

  get quarantinedBytes(): number {
    return this.state[Pool.quarantinedPages] * PAGE_SIZE;
  }

  /** The units that have been handed out since the system last took them back. */
  get residentBytes(): number {
    return this.state[Pool.residentUnits] * ARENA_UNIT;
  }

  /** No page at or above this address has ever been used. */
  get top(): number {
    return this.start + this.state[Pool.freshPage] * PAGE_SIZE;
  }

  ownerOf(address: number): number {
    return this.owners[address >>> PAGE_SHIFT];
  }

  isUsed(address: number): boolean {
    const page = (address - this.start) >>> PAGE_SHIFT;
    return (this.used[page >>> 5] & (1 << page)) !== 0;
  }

  /** Returns an aligned block, which is not zeroed, or 0. */
  takeBlock(): number {
    if (this.usedBytes + BLOCK_SIZE > this.limit) return 0;
    for (let word = this.state[Pool.firstWordWithBlock]; word < this.pages / 32; word++) {
      for (let bit = 0; bit < 32 && this.used[word] !== -1; bit += PAGES_PER_BLOCK) {
        if (((this.used[word] >>> bit) & BLOCK_BITS) !== 0) continue;
        const start = this.start + (word * 32 + bit) * PAGE_SIZE;
        this.state[Pool.firstWordWithBlock] = word;
        this.claim(start, BLOCK_SIZE, Owner.BLOCK);
        return start;
      }
    }
    return 0;
  }

  /** Returns the address of the lowest free run of `size` bytes, or 0. */
  findPages(size: number): number {
    const page = this.usedBytes + size > this.limit ? -1 : this.runs.find(size / PAGE_SIZE);
    return page < 0 || page + size / PAGE_SIZE > this.pages ? 0 : this.start + page * PAGE_SIZE;
  }

  /** Takes free pages, and zeroes them. */
  takePages(start: number, size: number, owner: number): void {
    const end = Math.min(start + size, this.top);
    for (let from = start, to; from < end; from = to) {
      const unit = this.unitOf(from);
      to = Math.min(end, this.start + (unit + 1) * ARENA_UNIT);
      if (this.backing[unit] !== Backing.NONE) this.memory.kernels.fill(from, 0, to - from);
    }
    this.claim(start, size, owner);
  }

  /** A checked heap keeps the pages out of use for a while, so that a stale Ref finds nothing there. */
  release(start: number, size: number): void {
    assert(this.isUsed(start), "only pages that are in use are released");
    if (this.header[Header.quarantine] === 0) this.free(start, size);
    else {
      this.setOwner(start, size, Owner.QUARANTINED);
      this.state[Pool.quarantinedPages] += size / PAGE_SIZE;
    }
    this.announce(start, size, false);
  }

  endQuarantine(): void {
    const { state } = this;
    for (let page = this.start; state[Pool.quarantinedPages] > 0; page += PAGE_SIZE) {
      if (this.ownerOf(page) !== Owner.QUARANTINED) continue;
      this.free(page, PAGE_SIZE);
      state[Pool.quarantinedPages]--;
    }
  }

  /** The free blocks of the arena's spare end, for a caller that will `reassign` them. */
  spareBlocks(): number[] {
    const { spareStart, end } = this.memory.map;
    this.state[Pool.freshPage] = (end - this.start) / PAGE_SIZE;
    const blocks = Array.from(
      { length: (end - spareStart) / BLOCK_SIZE },
      (_, i) => spareStart + i * BLOCK_SIZE,
    );
    return blocks.filter((block) => !this.isUsed(block));
  }

  /** Changes the truth alone, for a caller that goes on to `rebuild` the rest. */
  reassign(page: number, owner: number): void {
    this.owners[page >>> PAGE_SHIFT] = owner;
  }

  /** Gives free units back to the system, from the highest down. Returns the bytes that it gave, `maxBytes` at most. */
  decommit(maxBytes: number): number {
    const { backing, used } = this;
    const isSpare = (unit: number): boolean => used[unit] === 0 && backing[unit] === Backing.RESIDENT;
    let given = 0;
    for (let end = this.unitOf(this.top - 1) + 1; end > 0 && given + ARENA_UNIT <= maxBytes;) {
      let first = end;
      while (first > 0 && isSpare(first - 1) && given + (end - first + 1) * ARENA_UNIT <= maxBytes) first--;
      const size = (end - first) * ARENA_UNIT;
      if (size > 0 && !decommit(this.memory.buffer, this.start + first * ARENA_UNIT, size)) break;
      backing.fill(DECOMMIT_ZEROES ? Backing.NONE : Backing.DISCARDED, first, end);
      this.state[Pool.residentUnits] -= end - first;
      given += size;
      end = Math.min(first, end - 1);
    }
    return given;
  }

  /** Derives everything from the owners again, after freeing each page of which `isInUse` says no. */
  rebuild(isInUse: (address: number, owner: number) => boolean): void {
    const { state, owners, used } = this;
    used.fill(0);
    state[Pool.usedPages] = state[Pool.quarantinedPages] = state[Pool.firstWordWithBlock] = 0;
    for (let page = 0, address = this.start; page < state[Pool.freshPage]; page++, address += PAGE_SIZE) {
      const owner = owners[address >>> PAGE_SHIFT];
      if (owner === Owner.FREE) continue;
      if (isInUse(address, owner)) {
        used[page >>> 5] |= 1 << page;
        state[Pool.usedPages]++;
        if (owner === Owner.QUARANTINED) state[Pool.quarantinedPages]++;
        this.backing[page >>> 5] = Backing.RESIDENT;
      } else owners[address >>> PAGE_SHIFT] = Owner.FREE;
    }
    state[Pool.residentUnits] = this.backing.filter((backing) => backing === Backing.RESIDENT).length;
    this.runs.clear();
    this.runs.update(0, (Math.max(state[Pool.freshPage], 1) - 1) >>> 5);
  }

  private claim(start: number, size: number, owner: number): void {
    const { state } = this;
    assert(!this.isUsed(start) && !this.isUsed(start + size - 1), "only free pages are taken");
    state[Pool.freshPage] = Math.max(state[Pool.freshPage], (start + size - this.start) / PAGE_SIZE);
    state[Pool.usedPages] += size / PAGE_SIZE;
    for (let unit = this.unitOf(start), last = this.unitOf(start + size - 1); unit <= last; unit++) {
      if (this.backing[unit] !== Backing.RESIDENT) state[Pool.residentUnits]++;
      this.backing[unit] = Backing.RESIDENT;
    }
    this.setOwner(start, size, owner);
  }

  private free(start: number, size: number): void {
    const { state } = this;
    this.setOwner(start, size, Owner.FREE);
    state[Pool.usedPages] -= size / PAGE_SIZE;
    state[Pool.firstWordWithBlock] = Math.min(state[Pool.firstWordWithBlock], this.unitOf(start));
  }

  private unitOf(address: number): number {
    return Math.floor((address - this.start) / ARENA_UNIT);
  }

  private setOwner(start: number, size: number, owner: number): void {
    const { owners, used } = this;
    const first = (start - this.start) >>> PAGE_SHIFT;
    const end = first + size / PAGE_SIZE;
    for (let page = first, index = start >>> PAGE_SHIFT; page < end; page++, index++) {
      owners[index] = owner;
      used[page >>> 5] =
        owner === Owner.FREE ? used[page >>> 5] & ~(1 << page) : used[page >>> 5] | (1 << page);
    }
    this.runs.update(first >>> 5, (end - 1) >>> 5);
  }
}
