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

  /** Undefined if the object has a table. */
  shapeOf(object: Ref): Shape | undefined {
    const content = this.m.loadRef(object, CONTENT);
    return this.space.kindOf(content) === "shape" ? this.shapes.read(content) : undefined;
  }

  get(object: Ref, key: string): Word {
    const shape = this.shapeOf(object);
    if (shape === undefined) return this.tables.get(object, key);
    const index = shape.indexes.get(key);
    return index === undefined ? ABSENT : this.getInline(object, index, key);
  }

  /** For an object that had a shape a moment ago. If the value has gone, another thread moved it to a table. */
  getInline(object: Ref, index: number, key: string): Word {
    const word = this.m.loadRef(object, valueAt(index));
    return word !== ABSENT || this.shapeOf(object) ? word : this.tables.get(object, key);
  }

  /** In the order that a JS object would give: integers first. */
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
    const index = shape?.indexes.get(key);
    if (index !== undefined) return this.m.storeRef(object.ref, valueAt(index), value.ref);
    if (shape) this.moveToTable(object, shape);
    this.tables.set(object, key, value);
  }

  /** The caller holds the lock. May allocate. */
  delete(object: Located, key: string): void {
    const shape = this.shapeOf(object.ref);
    if (shape?.indexes.has(key) === false) return;
    if (shape) this.moveToTable(object, shape);
    this.tables.delete(object.ref, key);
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
    keys.forEach((_, i) => m.storeRef(ref, valueAt(i), ABSENT));
  }
}
