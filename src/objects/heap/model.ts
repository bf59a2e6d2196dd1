// Everything in this folder, put together for one heap on one thread.

import type { Handle, Heap, Ref } from "../../index.js";
import { Caches } from "./caches.js";
import { Guard } from "./guard.js";
import { ROOT_NAMES, ROOT_SCHEMAS, ROOT_SEED, ROOT_SHAPES } from "./layout.js";
import { Lists } from "./lists.js";
import { Maps } from "./maps.js";
import { NameMap } from "./name-map.js";
import { Primitives } from "./primitives.js";
import { Queues } from "./queues.js";
import { Records } from "./records.js";
import { Schemas } from "./schemas.js";
import { Shapes, SHARED_SHAPES } from "./shapes.js";
import { smallGraphsOf } from "./small-graphs.js";
import type { SmallGraphs } from "./small-graphs.js";
import { Snapshots } from "./snapshots.js";
import { Space } from "./space.js";
import { Tables } from "./tables.js";
import { locate } from "./words.js";

/** The number changes with the layout, so that two releases never read each other's objects. */
const ROOT_NAME = "sgen-gc/objects:2";

export class Model extends Space {
  readonly primitives = new Primitives(this);
  readonly guard = new Guard(this, (container) => this.repair(container));
  readonly lists = new Lists(this, this.guard);
  readonly queues = new Queues(this.m, this.lists, this.guard);
  readonly tables: Tables;
  readonly maps: Maps;
  readonly caches: Caches;
  readonly shapes: Shapes;
  readonly records: Records;
  readonly schemas: Schemas;
  readonly snapshots: Snapshots;
  readonly smallGraphs: SmallGraphs;
  /** The object that all else hangs from. It is pinned. */
  readonly top: Ref;
  readonly names: NameMap;

  /** Call it inside `run`. */
  constructor(heap: Heap) {
    super(heap);
    const { m, primitives, guard } = this;
    const top = (this.top = m.deref(m.findHandle(ROOT_NAME) ?? this.createRoot()));
    this.tables = new Tables(this, primitives, m.getI32(top, ROOT_SEED));
    this.names = new NameMap(this, this.tables, top);
    this.maps = new Maps(this, primitives, this.tables, guard);
    this.caches = new Caches(this, primitives, this.tables, guard);
    this.shapes = new Shapes(this, primitives, top);
    this.records = new Records(this, primitives, this.shapes, this.tables);
    this.schemas = new Schemas(
      this,
      primitives,
      this.maps,
      locate(() => m.getRef(top, ROOT_SCHEMAS)),
    );
    this.snapshots = new Snapshots(this);
    this.smallGraphs = smallGraphsOf(this);
  }

  private repair(container: Ref): void {
    switch (this.kindOf(container)) {
      case "object":
        return this.records.repair(container);
      case "array":
      case "queue":
        return this.lists.repair(container);
      case "cache":
        return this.caches.repair(container);
      default:
        return this.tables.repair(container);
    }
  }

  /** Threads may race to here. One root gets the name, and the others are dropped. */
  private createRoot(): Handle {
    const { m, types } = this;
    const seed = (Math.random() * 2 ** 32) | 0;
    const tables = new Tables(this, this.primitives, seed);
    const root = this.root(m.allocPinned(types.root));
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
