// Hash tables on `eq?`, with open addressing over an array of ephemerons: an entry lasts only as long as something
// else keeps its key. The collector turns a dead key into TOMBSTONE, and so does `delete`.

import { TOMBSTONE } from "sgen-gc";
import { Entry, Table, type Objects } from "./objects.js";
import { isObject, type Value } from "./values.js";

const MIN_CAPACITY = 8;

export class Tables {
  constructor(private readonly objects: Objects) {}

  create(): Value {
    return this.objects.wrap("table", this.objects.m.allocArray(this.objects.types.entries, MIN_CAPACITY));
  }

  /** 0 if the key is absent. */
  get(table: Value, key: Value): Value {
    const entries = this.entriesOf(table);
    return this.objects.m.getRef(entries, this.find(entries, key) + Entry.value);
  }

  set(table: Value, key: Value, value: Value): void {
    const { m } = this.objects;
    if (2 * m.getI32(table, Table.used) >= m.length(this.entriesOf(table))) {
      m.push(value);
      m.push(key);
      table = this.rebuild(table);
      key = m.pop();
      value = m.pop();
    }
    this.put(table, key, value);
  }

  delete(table: Value, key: Value): void {
    const { m } = this.objects;
    const entries = this.entriesOf(table);
    const offset = this.find(entries, key);
    if (m.getRef(entries, offset + Entry.key) === 0) return;
    m.setRef(entries, offset + Entry.key, TOMBSTONE);
    m.setRef(entries, offset + Entry.value, 0);
  }

  /** Counted afresh, since entries vanish without the table's being told. */
  count(table: Value): number {
    return [...this.liveEntries(this.entriesOf(table))].length;
  }

  private entriesOf(table: Value): Value {
    return this.objects.m.getRef(table, Table.entries);
  }

  /** The offset of the key's entry, or of the empty one where it belongs. */
  private find(entries: Value, key: Value): number {
    const { m } = this.objects;
    const capacity = m.length(entries);
    // An address would not do as a hash, because objects move.
    const hash = isObject(key) ? m.hash(key) : key >>> 2;
    for (let index = hash % capacity; ; index = (index + 1) % capacity) {
      const found = m.getRef(entries, index * Entry.size + Entry.key);
      if (found === 0 || m.same(found, key)) return index * Entry.size;
    }
  }

  private put(table: Value, key: Value, value: Value): void {
    const { m } = this.objects;
    const entries = this.entriesOf(table);
    const offset = this.find(entries, key);
    if (m.getRef(entries, offset + Entry.key) === 0) {
      m.setI32(table, Table.used, m.getI32(table, Table.used) + 1);
    }
    m.setRef(entries, offset + Entry.key, key);
    m.setRef(entries, offset + Entry.value, value);
  }

  /** Moves the live entries to an array that suits their number. Returns the table's present address. */
  private rebuild(table: Value): Value {
    const { m, types } = this.objects;
    m.push(table);
    const fresh = m.allocArray(types.entries, MIN_CAPACITY + 4 * this.count(table));
    table = m.pop();
    const old = this.entriesOf(table);
    m.setRef(table, Table.entries, fresh);
    m.setI32(table, Table.used, 0);
    for (const [key, value] of this.liveEntries(old)) this.put(table, key, value);
    return table;
  }

  private *liveEntries(entries: Value): Generator<[key: Value, value: Value]> {
    const { m } = this.objects;
    for (let offset = 0; offset < m.length(entries) * Entry.size; offset += Entry.size) {
      const key = m.getRef(entries, offset + Entry.key);
      if (key !== 0 && key !== TOMBSTONE) yield [key, m.getRef(entries, offset + Entry.value)];
    }
  }
}
