import { HEADER_SIZE } from "../../abi/object.js";
import { CARD_SHIFT, CARD_SIZE } from "../../abi/geometry.js";
import { SparseWords } from "./sparse-words.js";

const ALIGN_SHIFT = 3;

/** Which object is at each address of the recorded heap. Objects are numbered from 1. */
export class AddressMap {
  /** Each object's number, indexed by the address of its header. */
  private readonly numbers = new SparseWords();
  private readonly sizes = new SparseWords();
  /** For each card, the header of the latest object that spanned the card's start. */
  private readonly crossings = new SparseWords();

  /** Returns the number of the object at `ref`, or 0 if there is none. */
  at(ref: number): number {
    return this.numbers.get((ref - HEADER_SIZE) >>> ALIGN_SHIFT);
  }

  place(ref: number, size: number, number: number): void {
    const header = ref - HEADER_SIZE;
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
    return isInside ? header + HEADER_SIZE : 0;
  }
}
