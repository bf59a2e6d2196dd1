import { BLOCK_SIZE, PAGE_SHIFT, PAGE_SIZE, type Region } from "./geometry.js";
import type { LinearMemory } from "./linear-memory.js";

/** What a page is used for. A large object's pages hold its Ref instead. */
export const Owner = { FREE: 0, BLOCK: 1, ROOTS: 2, FROZEN: 3 } as const;

const PAGES_PER_BLOCK = BLOCK_SIZE / PAGE_SIZE;
const BLOCK_BITS = (1 << PAGES_PER_BLOCK) - 1;

const USED_PAGES = 0;
/** Pages from here up have never been handed out, so they are still zero. */
const FRESH_PAGE = 1;
/** No bitmap word below these has a free page, or a free block. */
const FIRST_WORD_WITH_PAGE = 2;
const FIRST_WORD_WITH_BLOCK = 3;

export interface PoolLayout {
  readonly poolState: Region;
  readonly poolBitmap: Region;
  readonly pageOwners: Region;
  /** Starts and ends on a multiple of 32 pages. */
  readonly arena: Region;
  /** The most bytes that may be in use. */
  readonly poolLimit: number;
}

/**
 * The pages that blocks and large objects share: a bit for each, so that free neighbours coalesce by themselves.
 * It hands out the lowest that fit, since touched pages can never be given back. The caller holds the space lock.
 */
export class PagePool {
  private readonly state = this.memory.words(this.layout.poolState);
  private readonly used = this.memory.ints(this.layout.poolBitmap);
  private readonly words = this.layout.arena.size / PAGE_SIZE / 32;
  /** By address shifted by `PAGE_SHIFT`. */
  readonly owners = this.memory.words(this.layout.pageOwners);

  constructor(
    private readonly memory: LinearMemory,
    private readonly layout: PoolLayout,
    readonly onChange: (start: number, size: number, taken: boolean) => void,
  ) {}

  get usedBytes(): number {
    return this.state[USED_PAGES] * PAGE_SIZE;
  }

  /** No page at or above this address has ever been used. */
  get top(): number {
    return this.layout.arena.start + this.state[FRESH_PAGE] * PAGE_SIZE;
  }

  ownerOf(address: number): number {
    return this.owners[address >>> PAGE_SHIFT];
  }

  /** Returns an aligned block, not zeroed, or 0. Once its own tables agree, the caller calls `onChange`. */
  takeBlock(): number {
    if (this.usedBytes + BLOCK_SIZE > this.layout.poolLimit) return 0;
    for (let word = this.state[FIRST_WORD_WITH_BLOCK]; word < this.words; word++) {
      for (let bit = 0; bit < 32 && this.used[word] !== -1; bit += PAGES_PER_BLOCK) {
        if (((this.used[word] >>> bit) & BLOCK_BITS) !== 0) continue;
        this.state[FIRST_WORD_WITH_BLOCK] = word;
        return this.claim(word * 32 + bit, PAGES_PER_BLOCK, Owner.BLOCK);
      }
    }
    return 0;
  }

  /** Returns zeroed pages, or 0. `size` is a multiple of the page size. */
  takePages(size: number, owner: number): number {
    if (this.usedBytes + size > this.layout.poolLimit) return 0;
    const page = this.findRun(size / PAGE_SIZE);
    if (page < 0) return 0;
    const top = this.top;
    const start = this.claim(page, size / PAGE_SIZE, owner);
    if (start < top) this.memory.kernels.fill(start, 0, Math.min(size, top - start));
    this.onChange(start, size, true);
    return start;
  }

  setOwner(start: number, size: number, owner: number): void {
    for (let page = start >>> PAGE_SHIFT; page < (start + size) >>> PAGE_SHIFT; page++)
      this.owners[page] = owner;
  }

  release(start: number, size: number): void {
    const { state } = this;
    const first = (start - this.layout.arena.start) / PAGE_SIZE;
    const count = size / PAGE_SIZE;
    for (let page = first; page < first + count; page++) this.used[page >>> 5] &= ~(1 << page);
    state[USED_PAGES] -= count;
    state[FIRST_WORD_WITH_PAGE] = Math.min(state[FIRST_WORD_WITH_PAGE], first >>> 5);
    state[FIRST_WORD_WITH_BLOCK] = Math.min(state[FIRST_WORD_WITH_BLOCK], first >>> 5);
    this.setOwner(start, size, Owner.FREE);
    this.onChange(start, size, false);
  }

  isUsed(address: number): boolean {
    const page = (address - this.layout.arena.start) >>> PAGE_SHIFT;
    return (this.used[page >>> 5] & (1 << page)) !== 0;
  }

  private findRun(count: number): number {
    const { used, state, words } = this;
    while (state[FIRST_WORD_WITH_PAGE] < words && used[state[FIRST_WORD_WITH_PAGE]] === -1) {
      state[FIRST_WORD_WITH_PAGE]++;
    }
    let run = 0;
    for (let word = state[FIRST_WORD_WITH_PAGE]; word < words; word++) {
      const bits = used[word];
      if (bits === -1) run = 0;
      else if (bits === 0 && run + 32 < count) run += 32;
      else {
        for (let bit = 0; bit < 32; bit++) {
          run = bits & (1 << bit) ? 0 : run + 1;
          if (run === count) return word * 32 + bit + 1 - count;
        }
      }
    }
    return -1;
  }

  private claim(first: number, count: number, owner: number): number {
    for (let page = first; page < first + count; page++) this.used[page >>> 5] |= 1 << page;
    this.state[USED_PAGES] += count;
    this.state[FRESH_PAGE] = Math.max(this.state[FRESH_PAGE], first + count);
    const start = this.layout.arena.start + first * PAGE_SIZE;
    for (let page = 0; page < count; page++) this.owners[(start >>> PAGE_SHIFT) + page] = owner;
    return start;
  }
}
