import type { Ref } from "../../index.js";
import { CONTENT, ENTRY_SERIAL, ENTRY_VALUE, ROOT_NAMES, TABLE_USED } from "./layout.js";
import type { Space } from "./space.js";
import { entryAt } from "./tables.js";
import type { Tables } from "./tables.js";
import { ABSENT } from "./words.js";
import type { Located, Word } from "./words.js";

/** The map from the store's names to their values. Every call on the store begins with a lookup here. */
export class NameMap implements Located {
  // Where the last lookup found its entry. The serial number tells whether that entry is still there.
  private name: string | undefined = undefined;
  private entry = 0;
  private serial = 0;

  constructor(
    private readonly space: Space,
    private readonly tables: Tables,
    private readonly top: Ref,
  ) {}

  get ref(): Ref {
    return this.space.m.getRef(this.top, ROOT_NAMES);
  }

  get(name: string): Word {
    const { m } = this.space;
    const table = m.getRef(this.ref, CONTENT);
    const isSameEntry =
      name === this.name &&
      this.entry < entryAt(m.getI32(table, TABLE_USED)) &&
      m.getF64(table, this.entry + ENTRY_SERIAL) === this.serial;
    const value = isSameEntry ? m.getRef(table, this.entry + ENTRY_VALUE) : ABSENT;
    return value === ABSENT ? this.search(table, name) : value;
  }

  private search(table: Ref, name: string): Word {
    const { m } = this.space;
    const entry = this.tables.entryOf(table, name, this.tables.hash(name));
    if (entry === 0) return ABSENT;
    const serial = m.getF64(table, entry + ENTRY_SERIAL);
    this.name = name;
    this.entry = entry;
    this.serial = serial;
    return m.getRef(table, entry + ENTRY_VALUE);
  }
}
