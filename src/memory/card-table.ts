import { CARD_SHIFT, CARD_SIZE, SUMMARY_SHIFT } from "../abi/geometry.js";
import type { LinearMemory } from "./linear-memory.js";

const GROUP_SHIFT = SUMMARY_SHIFT - CARD_SHIFT;

/** How much memory the runs that `take` returns cover. */
export function bytesOf(runs: readonly number[]): number {
  let bytes = 0;
  for (let i = 0; i < runs.length; i += 2) bytes += runs[i + 1] - runs[i];
  return bytes;
}

/**
 * A byte for each card of the address space, and a summary above, so that finding the dirty ones costs next to
 * nothing for a clean heap. Any thread may dirty a card; taking them needs every other writer to be held off.
 */
export class CardTable {
  readonly cards = this.memory.bytes(this.table);
  readonly summary = this.memory.bytes(`${this.table}Summary`);

  constructor(
    private readonly memory: LinearMemory,
    private readonly table: "cards" | "modUnionCards" | "deferredCards" | "overflowCards",
  ) {}

  dirty(address: number): void {
    this.cards[address >>> CARD_SHIFT] = 1;
    this.summary[address >>> SUMMARY_SHIFT] = 1;
  }

  dirtyRange(start: number, end: number): void {
    for (let address = start - (start % CARD_SIZE); address < end; address += CARD_SIZE) this.dirty(address);
  }

  isDirty(address: number): boolean {
    return this.cards[address >>> CARD_SHIFT] !== 0 && this.summary[address >>> SUMMARY_SHIFT] !== 0;
  }

  anyDirty(start: number, end: number): boolean {
    for (let address = start - (start % CARD_SIZE); address < end; address += CARD_SIZE) {
      if (this.isDirty(address)) return true;
    }
    return false;
  }

  /** Whether no card below `end` is dirty. */
  isClean(end: number): boolean {
    const groups = groupsBelow(end);
    return this.memory.kernels.findNonZero(this.summary.byteOffset, 0, groups) === groups;
  }

  /** Cleans every card below `end`, even one whose summary an interrupted thread has not yet set, or has cleared. */
  clear(end: number): void {
    const { cards } = this;
    const { findNonZero } = this.memory.kernels;
    this.take(end);
    const last = groupsBelow(end) << GROUP_SHIFT;
    for (let card = 0; (card = findNonZero(cards.byteOffset, card, last)) < last;) cards[card] = 0;
  }

  /** Cleans the dirty cards below `end`, about `maxCards` at most. Returns their runs, as start and end addresses. */
  take(end: number, maxCards = Infinity): number[] {
    const { cards, summary } = this;
    const { findNonZero } = this.memory.kernels;
    const groups = groupsBelow(end);
    const runs: number[] = [];
    let taken = 0;
    for (let group = 0; taken < maxCards; group++) {
      group = findNonZero(summary.byteOffset, group, groups);
      if (group === groups) break;
      summary[group] = 0;
      const last = (group + 1) << GROUP_SHIFT;
      for (let card = group << GROUP_SHIFT; (card = findNonZero(cards.byteOffset, card, last)) < last;) {
        const start = card * CARD_SIZE;
        for (; card < last && cards[card] !== 0; taken++) cards[card++] = 0;
        if (runs.length > 0 && runs[runs.length - 1] === start) runs[runs.length - 1] = card * CARD_SIZE;
        else runs.push(start, card * CARD_SIZE);
      }
    }
    return runs;
  }
}

function groupsBelow(end: number): number {
  return ((end - 1) >>> SUMMARY_SHIFT) + 1;
}
