const PAGE_SHIFT = 14;
const PAGE_LENGTH = 1 << PAGE_SHIFT;

/** An array of 2^32 unsigned words, which costs only the pages that are written. */
export class SparseWords {
  private readonly pages: (Uint32Array | undefined)[] = new Array(2 ** (32 - PAGE_SHIFT));

  get(index: number): number {
    return this.pages[index >>> PAGE_SHIFT]?.[index & (PAGE_LENGTH - 1)] ?? 0;
  }

  set(index: number, value: number): void {
    (this.pages[index >>> PAGE_SHIFT] ??= new Uint32Array(PAGE_LENGTH))[index & (PAGE_LENGTH - 1)] = value;
  }

  clear(start: number, end: number): void {
    for (let base = start - (start % PAGE_LENGTH); base < end; base += PAGE_LENGTH) {
      this.pages[base >>> PAGE_SHIFT]?.fill(0, Math.max(start - base, 0), end - base);
    }
  }

  /** The words that are not 0, in order. */
  forEach(visit: (value: number, index: number) => void): void {
    this.pages.forEach((page, at) =>
      page?.forEach((value, i) => value !== 0 && visit(value, at * PAGE_LENGTH + i)),
    );
  }
}
