import type { Mutator, Ref } from "../../index.js";
import { CONTENT, ENTRY_KEY, ENTRY_SERIAL, ENTRY_VALUE, TABLE_FIRST, TABLE_USED } from "./layout.js";
import { entryAt } from "./tables.js";
import { ABSENT } from "./words.js";
import type { Located, Word } from "./words.js";

/** A place in a table's order. `key` and `value` are good until the thread next allocates. */
export class TableCursor {
  key: Word = ABSENT;
  value: Word = ABSENT;
  private index = -1;
  private serial = 0;

  constructor(
    private readonly m: Mutator,
    private readonly owner: Located,
  ) {}

  /** Moves to the next entry. As with a Map, those added meanwhile are visited, and those deleted are not. */
  next(): boolean {
    const { m } = this;
    const table = m.loadRef(this.owner.ref, CONTENT);
    const used = m.loadI32(table, TABLE_USED);
    const first = Math.max(this.resume(table, used), m.getI32(table, TABLE_FIRST));
    for (let index = first; index < used; index++) {
      const entry = entryAt(index);
      this.key = m.getRef(table, entry + ENTRY_KEY);
      this.value = m.getRef(table, entry + ENTRY_VALUE);
      if (this.key === ABSENT || this.value === ABSENT) continue;
      this.index = index;
      this.serial = m.getF64(table, entry + ENTRY_SERIAL);
      return true;
    }
    return false;
  }

  private resume(table: Ref, used: number): number {
    if (this.index < 0 || (this.index < used && this.serialAt(table, this.index) === this.serial)) {
      return this.index + 1;
    }
    let [low, high] = [0, used];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.serialAt(table, middle) <= this.serial) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private serialAt(table: Ref, index: number): number {
    return this.m.getF64(table, entryAt(index) + ENTRY_SERIAL);
  }
}
