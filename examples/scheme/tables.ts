// Hash tables on `eq?`, with open addressing over an array of ephemerons: an entry lasts only as long as something
// else keeps its key. The collector turns a dead key into TOMBSTONE, and so does `delete`.

import { TOMBSTONE, type Ref } from "sgen-gc";
import type { Objects } from "./objects.js";
import { isObject, type Value } from "./values.js";

const MIN_CAPACITY = 8;

type Table = Ref<"Table">;
type Entries = Ref<"Entries">;

export class Tables {
  constructor(private readonly objects: Objects) {}

  create(): Table {
    const { Table, Entries } = this.objects.types;
    return this.objects.wrap(Table, Table.set.entries, this.objects.m.allocArray(Entries, MIN_CAPACITY));
  }

  /** 0 if the key is absent. */
  get(table: Table, key: Value): Value {
    const { Table, Entries } = this.objects.types;
    const entries = Table.get.entries(table);
    return Entries.get.value(entries, this.find(entries, key));
  }

  set(table: Table, key: Value, value: Value): void {
    const { m } = this.objects;
    const { Table } = this.objects.types;
    if (2 * Table.get.used(table) >= m.length(Table.get.entries(table))) {
      m.push(value);
      m.push(key);
      table = this.rebuild(table);
      key = m.pop();
      value = m.pop();
    }
    this.put(table, key, value);
  }

  delete(table: Table, key: Value): void {
    const { Table, Entries } = this.objects.types;
    const entries = Table.get.entries(table);
    const index = this.find(entries, key);
    if (Entries.get.key(entries, index) === 0) return;
    Entries.set.key(entries, index, TOMBSTONE);
    Entries.set.value(entries, index, 0);
  }

  /** Counted afresh, since entries vanish without the table's being told. */
  count(table: Table): number {
    return [...this.liveEntries(this.objects.types.Table.get.entries(table))].length;
  }

  /** The index of the key's entry, or of the empty one where it belongs. */
  private find(entries: Entries, key: Value): number {
    const { m, types } = this.objects;
    const capacity = m.length(entries);
    // An address would not do as a hash, because objects move.
    const hash = isObject(key) ? m.hash(key) : key >>> 2;
    for (let index = hash % capacity; ; index = (index + 1) % capacity) {
      const found = types.Entries.get.key(entries, index);
      if (found === 0 || m.same(found, key)) return index;
    }
  }

  private put(table: Table, key: Value, value: Value): void {
    const { Table, Entries } = this.objects.types;
    const entries = Table.get.entries(table);
    const index = this.find(entries, key);
    if (Entries.get.key(entries, index) === 0) Table.set.used(table, Table.get.used(table) + 1);
    Entries.set.key(entries, index, key);
    Entries.set.value(entries, index, value);
  }

  /** Moves the live entries to an array that suits their number. Returns the table's present address. */
  private rebuild(table: Table): Table {
    const { m } = this.objects;
    const { Table, Entries } = this.objects.types;
    const slot = m.push(table);
    const fresh = m.allocArray(Entries, MIN_CAPACITY + 4 * this.count(table));
    table = m.getRoot(slot);
    m.pop();
    const old = Table.get.entries(table);
    Table.set.entries(table, fresh);
    Table.set.used(table, 0);
    for (const [key, value] of this.liveEntries(old)) this.put(table, key, value);
    return table;
  }

  private *liveEntries(entries: Entries): Generator<[key: Value, value: Value]> {
    const { Entries } = this.objects.types;
    for (let index = 0; index < this.objects.m.length(entries); index++) {
      const key = Entries.get.key(entries, index);
      if (key !== 0 && key !== TOMBSTONE) yield [key, Entries.get.value(entries, index)];
    }
  }
}
