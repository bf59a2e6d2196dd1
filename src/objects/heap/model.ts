// Everything in this folder, put together for one heap on one thread.

import type { Handle, Heap, Ref } from "../../index.js";
import { InnerMap } from "./inner-map.js";
import { ROOT_NAMES, ROOT_SCHEMAS, ROOT_SEED, ROOT_SHAPES } from "./layout.js";
import { Lists } from "./lists.js";
import { Maps } from "./maps.js";
import { Primitives } from "./primitives.js";
import { Records } from "./records.js";
import { Schemas } from "./schemas.js";
import { Shapes, SHARED_SHAPES } from "./shapes.js";
import { Space } from "./space.js";
import { Tables } from "./tables.js";
import { locate } from "./words.js";
import type { Located } from "./words.js";

/** The number changes with the layout, so that two releases never read each other's objects. */
const ROOT_NAME = "sgen-gc/objects:1";

export class Model extends Space {
  readonly primitives: Primitives;
  readonly lists: Lists;
  readonly tables: Tables;
  readonly maps: Maps;
  readonly shapes: Shapes;
  readonly records: Records;
  readonly schemas: Schemas;
  /** The map of the store's values. */
  readonly names: Located;

  /** Inside `run`. */
  constructor(heap: Heap) {
    super(heap);
    const { m } = this;
    this.primitives = new Primitives(this);
    const handle = m.findHandle(ROOT_NAME) ?? this.createRoot();
    const root = locate(() => m.deref(handle));
    this.names = new InnerMap(this, root, ROOT_NAMES);
    this.lists = new Lists(this);
    this.tables = new Tables(this, this.primitives, m.getI32(root.ref, ROOT_SEED));
    this.maps = new Maps(this, this.primitives, this.tables);
    this.shapes = new Shapes(this, this.primitives, root);
    this.records = new Records(this, this.primitives, this.shapes, this.tables);
    this.schemas = new Schemas(this, this.primitives, this.maps, new InnerMap(this, root, ROOT_SCHEMAS));
  }

  /** Threads may race to here. One root gets the name, and the others are dropped. */
  private createRoot(): Handle {
    const { m, types } = this;
    const seed = (Math.random() * 2 ** 32) | 0;
    const tables = new Tables(this, this.primitives, seed);
    const root = this.root(m.alloc(types.root));
    const fill = (offset: number, ref: Ref): void => m.setRef(root.ref, offset, ref);
    fill(ROOT_NAMES, tables.createOwner(types.map, 0));
    fill(ROOT_SCHEMAS, tables.createOwner(types.map, 0));
    fill(ROOT_SHAPES, m.allocArray(types.slots, SHARED_SHAPES));
    m.setI32(root.ref, ROOT_SEED, seed);
    const mine = m.createHandle(root.ref);
    const named = m.nameHandle(ROOT_NAME, mine);
    if (named !== mine) m.freeHandle(mine);
    return named;
  }
}
