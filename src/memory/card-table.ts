import { CARD_SHIFT, CARD_SIZE, SUMMARY_SHIFT, alignUp, type Region } from "./geometry.js";
import type { LinearMemory } from "./linear-memory.js";

const GROUP_SHIFT = SUMMARY_SHIFT - CARD_SHIFT;

/** The bytes of a table that covers the addresses below `span`. */
export function cardTableSize(span: number): number {
  return summaryOffset(span) + alignUp(span / 2 ** SUMMARY_SHIFT, 64);
}

/** How much memory the runs that `take` returns cover. */
export function bytesOf(runs: readonly number[]): number {
  let bytes = 0;
  for (let i = 0; i < runs.length; i += 2) bytes += runs[i + 1] - runs[i];
  return bytes;
}

function summaryOffset(span: number): number {
  return alignUp(span / CARD_SIZE, 64);
}

/**
 * A byte for each card of the address space, and a summary above, so that finding the dirty ones costs next to
 * nothing for a clean heap. Any thread may dirty a card; taking them needs every other writer to be held off.
 */
export class CardTable {
  readonly cards: Uint8Array;
  readonly summary: Uint8Array;

  constructor(
    private readonly memory: LinearMemory,
    region: Region,
    span: number,
  ) {
    const bytes = memory.bytes(region);
    this.cards = bytes.subarray(0, summaryOffset(span));
    this.summary = bytes.subarray(summaryOffset(span));
  }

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
