// The hash table behind maps, sets, caches and objects that have outgrown their shape. It keeps insertion order.
//
// An entry exists while its value is not absent, so storing the value is what makes an insertion or a deletion take
// effect. The counts and the clearing of keys follow from the values. Readers need no lock, because an entry's place
// is never used again and a full table is not changed but replaced. Writers hold the lock of the table's owner.

import { OutOfMemoryError } from "../../index.js";
import type { HeapType, Mutator, Ref } from "../../index.js";
import { hashPrimitive, mix } from "./hash.js";
import {
  CONTENT,
  ENTRY_HASH,
  ENTRY_KEY,
  ENTRY_NEXT,
  ENTRY_SERIAL,
  ENTRY_SIZE,
  ENTRY_VALUE,
  SLOT,
  TABLE_BUCKETS,
  TABLE_ENTRIES,
  TABLE_FIRST,
  TABLE_LIVE,
  TABLE_SERIAL,
  TABLE_USED,
} from "./layout.js";
import type { Primitives } from "./primitives.js";
import { shrinkIfSparse } from "./shrinking.js";
import type { Space } from "./space.js";
import { ABSENT } from "./words.js";
import type { Comparable, Located, Word } from "./words.js";

const MIN_CAPACITY = 2;
const BUCKETS_PER_ENTRY = 2;

export function entryAt(index: number): number {
  return TABLE_ENTRIES + index * ENTRY_SIZE;
}

export class Tables {
  private readonly m: Mutator;

  constructor(
    private readonly space: Space,
    private readonly primitives: Primitives,
    private readonly seed: number,
  ) {
    this.m = space.m;
  }

  hash(key: Comparable): number {
    return typeof key === "object" && key !== null
      ? mix(this.m.hash(key.ref))
      : hashPrimitive(key, this.seed);
  }

  create(entries: number): Ref {
    const capacity = 2 ** (32 - Math.clz32(Math.max(entries, MIN_CAPACITY) - 1));
    const { m, types } = this.space;
    return m.run(() => {
      m.push(m.allocArray(types.buckets, BUCKETS_PER_ENTRY * capacity));
      const table = m.allocArray(types.table, capacity);
      m.setRef(table, TABLE_BUCKETS, m.pop());
      return table;
    });
  }

  /** A new map or set, with room for `entries`. */
  createOwner(type: HeapType, entries: number): Ref {
    const { m } = this;
    m.push(this.create(entries));
    const owner = m.alloc(type);
    m.setRef(owner, CONTENT, m.pop());
    return owner;
  }

  /** It is right only between writes. */
  size(owner: Ref): number {
    return this.m.getI32(this.m.getRef(owner, CONTENT), TABLE_LIVE);
  }

  get(owner: Ref, key: Comparable, hash = this.hash(key)): Word {
    return this.find(this.m.getRef(owner, CONTENT), key, hash);
  }

  find(table: Ref, key: Comparable, hash = this.hash(key)): Word {
    const entry = this.entryOf(table, key, hash);
    return entry === 0 ? ABSENT : this.m.getRef(table, entry + ENTRY_VALUE);
  }

  /** Visits the entries in order. `visit` must not allocate. */
  forEach(owner: Ref, visit: (key: Word, value: Word) => void): void {
    const { m } = this;
    const table = m.getRef(owner, CONTENT);
    const end = entryAt(m.getI32(table, TABLE_USED));
    for (let entry = entryAt(m.getI32(table, TABLE_FIRST)); entry < end; entry += ENTRY_SIZE) {
      const value = m.getRef(table, entry + ENTRY_VALUE);
      if (value !== ABSENT) visit(m.getRef(table, entry + ENTRY_KEY), value);
    }
  }

  /** May allocate. If that fails, nothing has changed. */
  set(owner: Located, key: Comparable, value: Located, hash = this.hash(key)): void {
    const { m } = this;
    const table = m.getRef(owner.ref, CONTENT);
    const entry = this.entryOf(table, key, hash);
    if (entry !== 0) return m.storeRef(table, entry + ENTRY_VALUE, value.ref);
    if (m.getI32(table, TABLE_USED) === m.length(table)) this.rebuild(owner);
    const word =
      typeof key === "object" && key !== null ? key.ref : this.primitives.encode(key === 0 ? 0 : key);
    this.append(m.getRef(owner.ref, CONTENT), word, value.ref, hash);
  }

  /** May allocate, but works in a heap that is full. */
  delete(owner: Located, key: Comparable, hash = this.hash(key)): boolean {
    const entry = this.entryOf(this.m.getRef(owner.ref, CONTENT), key, hash);
    if (entry !== 0) this.deleteEntry(owner, entry);
    return entry !== 0;
  }

  /** Deletes the entry that has this object as its value, which must exist. */
  deleteValue(owner: Located, value: Ref, hash: number): void {
    const { m } = this;
    const table = m.getRef(owner.ref, CONTENT);
    let entry = this.newest(table, hash);
    while (!m.same(m.getRef(table, entry + ENTRY_VALUE), value)) entry = m.getI32(table, entry + ENTRY_NEXT);
    this.deleteEntry(owner, entry);
  }

  private deleteEntry(owner: Located, entry: number): void {
    const { m } = this;
    const table = m.getRef(owner.ref, CONTENT);
    const size = m.getI32(table, TABLE_LIVE);
    this.remove(table, entry);
    shrinkIfSparse(m.length(table), size, size - 1, () => this.rebuild(owner));
  }

  private remove(table: Ref, entry: number): void {
    const { m } = this;
    m.storeRef(table, entry + ENTRY_VALUE, ABSENT);
    m.setRef(table, entry + ENTRY_KEY, ABSENT);
    const hash = m.getI32(table, entry + ENTRY_HASH);
    const older = m.getI32(table, entry + ENTRY_NEXT);
    let newer = this.newest(table, hash);
    if (newer === entry) this.setNewest(m.setI32, table, hash, older);
    else {
      while (m.getI32(table, newer + ENTRY_NEXT) !== entry) newer = m.getI32(table, newer + ENTRY_NEXT);
      m.setI32(table, newer + ENTRY_NEXT, older);
    }
    m.setI32(table, TABLE_LIVE, m.getI32(table, TABLE_LIVE) - 1);
    const used = m.getI32(table, TABLE_USED);
    let first = m.getI32(table, TABLE_FIRST);
    while (first < used && m.getRef(table, entryAt(first) + ENTRY_VALUE) === ABSENT) first++;
    m.setI32(table, TABLE_FIRST, first);
  }

  /** Finishes a write that was cut short. An entry with no key may stay in its bucket, where it matches nothing. */
  repair(owner: Ref): void {
    const { m } = this;
    const table = m.getRef(owner, CONTENT);
    const used = m.getI32(table, TABLE_USED);
    let size = 0;
    // The entry after the last may be half written.
    for (let index = 0; index < Math.min(used + 1, m.length(table)); index++) {
      if (m.getRef(table, entryAt(index) + ENTRY_VALUE) !== ABSENT) size++;
      else m.setRef(table, entryAt(index) + ENTRY_KEY, ABSENT);
    }
    m.setI32(table, TABLE_LIVE, size);
  }

  /** In a full heap it deletes the entries one by one. */
  clear(owner: Located): void {
    const { m } = this;
    let empty: Ref;
    try {
      empty = this.create(0);
    } catch (error) {
      if (!(error instanceof OutOfMemoryError)) throw error;
      return this.removeAll(m.getRef(owner.ref, CONTENT));
    }
    m.setF64(empty, TABLE_SERIAL, m.getF64(m.getRef(owner.ref, CONTENT), TABLE_SERIAL));
    m.storeRef(owner.ref, CONTENT, empty);
  }

  /** The newest goes first, since it is at the head of its bucket. */
  private removeAll(table: Ref): void {
    for (let index = this.m.getI32(table, TABLE_USED) - 1; index >= 0; index--) {
      if (this.m.getRef(table, entryAt(index) + ENTRY_VALUE) !== ABSENT) this.remove(table, entryAt(index));
    }
  }

  /** Adds a key that is not there yet, to a table that has room. */
  append(table: Ref, key: Word, value: Word, hash: number): void {
    const { m } = this;
    const used = m.getI32(table, TABLE_USED);
    const serial = m.getF64(table, TABLE_SERIAL) + 1;
    this.write(table, used, key, ABSENT, hash, serial);
    m.setF64(table, TABLE_SERIAL, serial);
    m.storeI32(table, TABLE_USED, used + 1);
    this.setNewest(m.storeI32, table, hash, entryAt(used));
    m.storeRef(table, entryAt(used) + ENTRY_VALUE, value);
    m.setI32(table, TABLE_LIVE, m.getI32(table, TABLE_LIVE) + 1);
  }

  private write(table: Ref, index: number, key: Word, value: Word, hash: number, serial: number): void {
    const { m } = this;
    const entry = entryAt(index);
    m.setRef(table, entry + ENTRY_KEY, key);
    m.setRef(table, entry + ENTRY_VALUE, value);
    m.setI32(table, entry + ENTRY_HASH, hash);
    m.setI32(table, entry + ENTRY_NEXT, this.newest(table, hash));
    m.setF64(table, entry + ENTRY_SERIAL, serial);
  }

  /** The link to the newest entry in the bucket of `hash`. */
  private newest(table: Ref, hash: number): number {
    const { m } = this;
    const buckets = m.getRef(table, TABLE_BUCKETS);
    return m.getI32(buckets, (hash & (m.length(buckets) - 1)) * SLOT);
  }

  private setNewest(store: Mutator["setI32"], table: Ref, hash: number, entry: number): void {
    const buckets = this.m.getRef(table, TABLE_BUCKETS);
    store(buckets, (hash & (this.m.length(buckets) - 1)) * SLOT, entry);
  }

  /** The entry's offset, or 0. */
  entryOf(table: Ref, key: Comparable, hash: number): number {
    const { m } = this;
    let entry = this.newest(table, hash);
    for (; entry !== 0; entry = m.getI32(table, entry + ENTRY_NEXT)) {
      if (m.getI32(table, entry + ENTRY_HASH) !== hash) continue;
      this.space.prefetch(table, entry + ENTRY_KEY, 2);
      const word = m.getRef(table, entry + ENTRY_KEY);
      if (word !== ABSENT && this.primitives.equals(word, key)) break;
    }
    return entry;
  }

  /**
   * Replaces the table with one that has no deleted entries, and room for as many again as it has. The keys in `last`
   * go to its end, in that order. May allocate.
   */
  rebuild(owner: Located, last: readonly Comparable[] = []): void {
    const { m } = this;
    const fresh = this.create(this.size(owner.ref) * 2);
    const old = m.getRef(owner.ref, CONTENT);
    const end = entryAt(m.getI32(old, TABLE_USED));
    const moved = new Set(last.map((key) => this.entryOf(old, key, this.hash(key))));
    let count = 0;
    const copy = (entry: number, serial: number): void => {
      const value = m.getRef(old, entry + ENTRY_VALUE);
      if (value === ABSENT) return;
      const key = m.getRef(old, entry + ENTRY_KEY);
      const hash = m.getI32(old, entry + ENTRY_HASH);
      this.write(fresh, count, key, value, hash, serial);
      this.setNewest(m.setI32, fresh, hash, entryAt(count++));
    };
    for (let entry = entryAt(0); entry < end; entry += ENTRY_SIZE) {
      if (moved.size === 0 || !moved.has(entry)) copy(entry, m.getF64(old, entry + ENTRY_SERIAL));
    }
    let serial = m.getF64(old, TABLE_SERIAL);
    for (const entry of moved) if (entry !== 0) copy(entry, ++serial);
    m.setI32(fresh, TABLE_USED, count);
    m.setI32(fresh, TABLE_LIVE, count);
    m.setF64(fresh, TABLE_SERIAL, serial);
    m.storeRef(owner.ref, CONTENT, fresh);
  }
}
