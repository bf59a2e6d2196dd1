import { CARD_SHIFT, CARD_SIZE } from "../../memory/geometry.js";
import { OBJECT_HEADER_SIZE } from "../event-fields.js";

const PAGE_SHIFT = 14;
const PAGE_LENGTH = 1 << PAGE_SHIFT;
const ALIGN_SHIFT = 3;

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

/** Which object is at each address of the recorded heap. Objects are numbered from 1. */
export class AddressMap {
  /** By header address. */
  private readonly numbers = new SparseWords();
  private readonly sizes = new SparseWords();
  /** By card: the header of the last object that was laid across its start. */
  private readonly crossings = new SparseWords();

  /** 0 if there is none. */
  at(ref: number): number {
    return this.numbers.get((ref - OBJECT_HEADER_SIZE) >>> ALIGN_SHIFT);
  }

  place(ref: number, size: number, number: number): void {
    const header = ref - OBJECT_HEADER_SIZE;
    this.numbers.set(header >>> ALIGN_SHIFT, number);
    this.sizes.set(header >>> ALIGN_SHIFT, size);
    const lastCard = (header + size - 1) >>> CARD_SHIFT;
    for (let card = (header >>> CARD_SHIFT) + 1; card <= lastCard; card++) this.crossings.set(card, header);
  }

  sweep(address: number, length: number): void {
    const start = address >>> ALIGN_SHIFT;
    this.numbers.clear(start, start + (length >>> ALIGN_SHIFT));
  }

  /** The object that `word` points at or into, or 0. */
  refAround(word: number): number {
    const first = (word - (word % CARD_SIZE)) >>> ALIGN_SHIFT;
    let index = word >>> ALIGN_SHIFT;
    while (index >= first && this.numbers.get(index) === 0) index--;
    if (index < first) index = this.crossings.get(word >>> CARD_SHIFT) >>> ALIGN_SHIFT;
    const header = index * 2 ** ALIGN_SHIFT;
    const isInside = this.numbers.get(index) !== 0 && word < header + this.sizes.get(index);
    return isInside ? header + OBJECT_HEADER_SIZE : 0;
  }
}
