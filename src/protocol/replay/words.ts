// A sparse 32-bit address space, so that replay's memory follows what the logged heap touched.

export const PAGE_SHIFT = 16;
export const PAGE_SIZE = 1 << PAGE_SHIFT;
export const PAGE_COUNT = 2 ** (32 - PAGE_SHIFT);
const PAGE_MASK = PAGE_SIZE - 1;

/** Four-byte words by byte address. All are 0 until written. */
export class Words {
  private readonly pages = new Array<Uint32Array | undefined>(PAGE_COUNT).fill(undefined);

  get(address: number): number {
    const page = this.pages[address >>> PAGE_SHIFT];
    return page === undefined ? 0 : page[(address & PAGE_MASK) >>> 2];
  }

  set(address: number, value: number): void {
    const page = (this.pages[address >>> PAGE_SHIFT] ??= new Uint32Array(PAGE_SIZE / 4));
    page[(address & PAGE_MASK) >>> 2] = value;
  }

  xor(address: number, bits: number): void {
    if (bits !== 0) this.set(address, this.get(address) ^ bits);
  }

  /** Whether anything was ever written in the page of this address. */
  hasPage(address: number): boolean {
    return this.pages[address >>> PAGE_SHIFT] !== undefined;
  }

  clear(start: number, end: number): void {
    for (let at = start; at < end; at = nextPage(at)) {
      const first = at & PAGE_MASK;
      this.pages[at >>> PAGE_SHIFT]?.fill(0, first >>> 2, Math.min(PAGE_SIZE, first + end - at) >>> 2);
    }
  }

  /** The first address from `start` on, in steps of `stride`, whose word is not 0. If there is none, `end` or more. */
  next(start: number, end: number, stride: number): number {
    let at = start;
    while (at < end && this.get(at) === 0) {
      at += this.hasPage(at) ? stride : Math.ceil((nextPage(at) - at) / stride) * stride;
    }
    return at;
  }
}

export function nextPage(address: number): number {
  return ((address >>> PAGE_SHIFT) + 1) * PAGE_SIZE;
}
