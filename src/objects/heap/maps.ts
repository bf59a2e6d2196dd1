// Maps, sets and concurrent maps. The first two own a table; a concurrent map is several maps, each with its lock.

import type { Ref } from "../../index.js";
import type { Guard } from "./guard.js";
import { SLOT, STRIPE_BITS, STRIPES } from "./layout.js";
import type { Primitives } from "./primitives.js";
import type { Space } from "./space.js";
import { TableCursor } from "./table-cursor.js";
import type { Tables } from "./tables.js";
import { ANYTHING, locate } from "./words.js";
import type { Comparable, Expected, Located, Word } from "./words.js";

export class Maps {
  constructor(
    private readonly space: Space,
    private readonly primitives: Primitives,
    private readonly tables: Tables,
    private readonly guard: Guard,
  ) {}

  createConcurrent(): Ref {
    const { m, types } = this.space;
    const map = this.space.root(m.allocArray(types.concurrentMap, STRIPES));
    for (let i = 0; i < STRIPES; i++) {
      const stripe = this.tables.createOwner(types.map, 0);
      m.setRef(map.ref, i * SLOT, stripe);
    }
    return m.pop();
  }

  size(map: Located): number {
    const owners = this.owners(map);
    return this.guard.read(owners, () => owners.reduce((sum, owner) => sum + this.tables.size(owner.ref), 0));
  }

  get(map: Ref, key: Comparable): Word {
    const hash = this.tables.hash(key);
    return this.tables.get(this.ownerFor(map, hash), key, hash);
  }

  compareAndSet(map: Located, key: Comparable, expected: Expected, value: Located): boolean {
    const hash = this.tables.hash(key);
    const owner = locate(() => this.ownerFor(map.ref, hash));
    return this.guard.write(owner, () => {
      if (expected !== ANYTHING && !this.primitives.equals(this.tables.get(owner.ref, key, hash), expected)) {
        return false;
      }
      this.tables.set(owner, key, value, hash);
      return true;
    });
  }

  delete(map: Located, key: Comparable): boolean {
    const hash = this.tables.hash(key);
    const owner = locate(() => this.ownerFor(map.ref, hash));
    return this.guard.write(owner, () => this.tables.delete(owner, key, hash));
  }

  clear(map: Located): void {
    for (const owner of this.owners(map)) this.guard.write(owner, () => this.tables.clear(owner));
  }

  /** Yields a cursor at each entry. */
  *entries(map: Located): Generator<TableCursor, undefined> {
    for (const owner of this.owners(map)) {
      const cursor = new TableCursor(this.space.m, owner);
      while (cursor.next()) yield cursor;
    }
  }

  /** The containers that hold the entries: a concurrent map's stripes, or else the map itself. */
  owners(map: Located): Located[] {
    if (this.space.kindOf(map.ref) !== "concurrentMap") return [map];
    return Array.from({ length: STRIPES }, (_, i) => locate(() => this.space.m.getRef(map.ref, i * SLOT)));
  }

  private ownerFor(map: Ref, hash: number): Ref {
    if (this.space.kindOf(map) !== "concurrentMap") return map;
    return this.space.m.getRef(map, (hash >>> (32 - STRIPE_BITS)) * SLOT);
  }
}
