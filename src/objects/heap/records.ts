// Plain objects. One starts with a shape and its values inline. When a key is added or deleted, it moves them
// into a table, for good. So a reader that takes no lock never pairs one shape with another's values.

import type { Mutator, Ref } from "../../index.js";
import { CONTENT, OBJECT_VALUES, SHAPE_KEYS, SLOT } from "./layout.js";
import type { Primitives } from "./primitives.js";
import type { Shape, Shapes } from "./shapes.js";
import type { Space } from "./space.js";
import { TableCursor } from "./table-cursor.js";
import type { Tables } from "./tables.js";
import { ABSENT } from "./words.js";
import type { Located, Word } from "./words.js";

export function valueAt(index: number): number {
  return OBJECT_VALUES + index * SLOT;
}

export class Records {
  private readonly m: Mutator;

  constructor(
    private readonly space: Space,
    private readonly primitives: Primitives,
    private readonly shapes: Shapes,
    private readonly tables: Tables,
  ) {
    this.m = space.m;
  }

  /** Returns undefined if the object has a table. */
  shapeOf(object: Ref): Shape | undefined {
    const content = this.m.getRef(object, CONTENT);
    return this.space.kindOf(content) === "shape" ? this.shapes.read(content) : undefined;
  }

  get(object: Ref, key: string): Word {
    const shape = this.shapeOf(object);
    if (shape === undefined) return this.tables.get(object, key);
    const index = shape.indexOf(key);
    if (index < 0) return ABSENT;
    const word = this.m.getRef(object, valueAt(index));
    // The value can be absent only because another thread has just moved it to a table.
    return word !== ABSENT ? word : this.tables.find(this.m.loadRef(object, CONTENT), key);
  }

  /** Returns the keys in the order that a JS object would give them, with integers first. */
  keys(object: Located): readonly string[] {
    const shape = this.shapeOf(object.ref);
    if (shape) return shape.keys;
    const ordered: Record<string, true> = Object.create(null);
    const cursor = new TableCursor(this.m, object);
    while (cursor.next()) ordered[this.primitives.text(cursor.key)] = true;
    return Object.keys(ordered);
  }

  /** The caller holds the lock. May allocate. */
  set(object: Located, key: string, value: Located): void {
    const shape = this.shapeOf(object.ref);
    const index = shape?.indexOf(key) ?? -1;
    if (index >= 0) return this.m.storeRef(object.ref, valueAt(index), value.ref);
    if (shape) this.moveToTable(object, shape);
    this.tables.set(object, key, value);
  }

  /** The caller holds the lock. May allocate. */
  delete(object: Located, key: string): void {
    const shape = this.shapeOf(object.ref);
    if (shape?.indexOf(key) === -1) return;
    if (shape) this.moveToTable(object, shape);
    this.tables.delete(object, key);
  }

  /** The caller holds the lock. May allocate. */
  moveToEnd(object: Located, keys: readonly string[]): void {
    const shape = this.shapeOf(object.ref);
    if (shape) this.moveToTable(object, shape);
    this.tables.rebuild(object, keys);
  }

  /** Finishes a write that was cut short. */
  repair(object: Ref): void {
    if (this.shapeOf(object)) return;
    this.clearInlineValues(object);
    this.tables.repair(object);
  }

  private clearInlineValues(object: Ref): void {
    for (let i = 0; i < this.m.length(object); i++) this.m.storeRef(object, valueAt(i), ABSENT);
  }

  private moveToTable(object: Located, { keys }: Shape): void {
    const { m, tables } = this;
    const table = tables.create(keys.length + 1);
    const { ref } = object;
    const shape = m.getRef(ref, CONTENT);
    keys.forEach((key, i) => {
      tables.append(
        table,
        m.getRef(shape, SHAPE_KEYS + i * SLOT),
        m.getRef(ref, valueAt(i)),
        tables.hash(key),
      );
    });
    m.storeRef(ref, CONTENT, table);
    this.clearInlineValues(ref);
  }
}
