// Copies a JS graph into the heap, breadth first, so that depth costs no stack.
//
// An object gets an empty shell when it is first seen, and is filled when its turn comes. Nothing refers to the
// copy until the caller publishes it, so plain stores do, and a failure leaves only garbage behind.

import { SgenError } from "../../index.js";
import type { Mutator, Ref } from "../../index.js";
import { cellOf, EXPIRED } from "../cell.js";
import type { BlockingQueue } from "../concurrent.js";
import { describe } from "../errors.js";
import { CONTENT, QUEUE_CAPACITY, QUEUE_CLOSED } from "../heap/layout.js";
import type { Kind } from "../heap/layout.js";
import { elementAt } from "../heap/lists.js";
import { locate } from "../heap/model.js";
import type { Model } from "../heap/model.js";
import type { Scalar, Scalars } from "../heap/numeric.js";
import { valueAt } from "../heap/records.js";
import { RootList } from "../heap/root-list.js";
import { Shape } from "../heap/shapes.js";
import { createTypedArray } from "../heap/typed-arrays.js";
import { ANYTHING, isPrimitive, TRUE } from "../heap/words.js";
import type { Word } from "../heap/words.js";
import { fits, schemaOfPrototype } from "../schema.js";
import type { Instance, Schema } from "../schema.js";
import { classify, typedArrayName } from "./classify.js";
import { pathOf } from "./path.js";

/** V8 refuses a Map of more than 2^24 entries. */
const MAP_LIMIT = 2 ** 23;
const NO_PARENT = -1;

/** Inside `run`. The result is good until the thread next allocates. */
export function copyIn(model: Model, value: unknown, key: unknown): Word {
  if (isPrimitive(value)) return model.primitives.encode(value);
  const cell = cellOf(value);
  if (cell?.host.model === model) return cell.ref;
  return model.m.run(() => new CopyIn(model, key).run(value));
}

class CopyIn {
  private readonly m: Mutator;
  private readonly shells: RootList;
  // Beside each shell: what it copies, how to fill it, and the shell that first referred to it.
  private readonly sources: object[] = [];
  private readonly plans: (Shape | Kind)[] = [];
  private readonly parents: number[] = [];
  private seen = new Map<object, number>();
  private readonly seenEarlier: Map<object, number>[] = [];
  private readonly shapes = new Map<Shape, number>();
  private current = NO_PARENT;

  constructor(
    private readonly model: Model,
    private readonly key: unknown,
  ) {
    this.m = model.m;
    this.shells = new RootList(model);
  }

  run(value: unknown): Word {
    const root = this.model.root(this.encode(value));
    for (this.current = 0; this.current < this.sources.length; this.current++) {
      this.m.safepoint();
      this.fill(this.sources[this.current], this.plans[this.current]);
    }
    return root.ref;
  }

  private encode(value: unknown): Word {
    if (isPrimitive(value)) return this.model.primitives.encode(value);
    if (typeof value !== "object") this.refuse(value, describe(value));
    const source = value as object;
    let index = this.seen.get(source);
    for (let i = 0; index === undefined && i < this.seenEarlier.length; i++)
      index = this.seenEarlier[i].get(source);
    if (index !== undefined) return this.shells.at(index);

    const cell = cellOf(source);
    if (cell === undefined) return this.shells.at(this.discover(source));
    if (cell.index !== EXPIRED && cell.host.model !== this.model)
      this.refuse(value, "a view of another heap");
    return cell.ref;
  }

  private discover(source: object): number {
    const kind = classify(source) ?? this.refuse(source, describe(source));
    const shape = kind === "object" ? this.model.shapes.forKeys(Object.keys(source)) : undefined;
    const index = this.add(
      shape ? this.createShaped(shape) : this.create(source, kind),
      source,
      shape ?? kind,
    );
    if (this.seen.size === MAP_LIMIT) {
      this.seenEarlier.push(this.seen);
      this.seen = new Map();
    }
    this.seen.set(source, index);
    return index;
  }

  private add(shell: Ref, source: object, plan: Shape | Kind): number {
    this.sources.push(source);
    this.plans.push(plan);
    this.parents.push(this.current);
    return this.shells.add(shell);
  }

  private createShaped(shape: Shape): Ref {
    let index = this.shapes.get(shape);
    if (index === undefined) {
      index = this.add(this.model.shapes.materialize(shape), shape, "shape");
      this.shapes.set(shape, index);
    }
    const object = this.m.allocArray(this.model.types.object, shape.keys.length);
    this.m.setRef(object, CONTENT, this.shells.at(index));
    return object;
  }

  private create(source: object, kind: Kind): Ref {
    const { m, model } = this;
    const { types } = model;
    switch (kind) {
      case "array":
        return model.lists.create(types.array, (source as unknown[]).length);
      case "object":
        return m.allocArray(types.object, 0);
      case "map":
      case "set":
        return model.tables.createOwner(types[kind], (source as Set<unknown>).size);
      case "concurrentMap":
        return model.maps.createConcurrent();
      case "typedArray":
        return createTypedArray(model, typedArrayName(source), source as Scalars);
      case "struct":
        return m.alloc(model.schemas.typeFor(schemaOf(source)));
      case "queue":
        return model.lists.create(types.queue, (source as BlockingQueue).size);
      default:
        return m.alloc(types[kind]);
    }
  }

  // Encoding may move the shell, so each of these encodes first and looks the shell up afterwards.

  private fill(source: object, plan: Shape | Kind): void {
    if (plan instanceof Shape) return this.fillShaped(source as Instance, plan);
    switch (plan) {
      case "array":
        return this.fillList(source as unknown[]);
      case "object":
        return this.fillDictionary(source);
      case "map":
      case "set":
      case "concurrentMap":
        return this.fillTable((source as Map<unknown, unknown>).entries(), plan);
      case "date":
        return this.write(this.m.setF64, 0, Date.prototype.getTime.call(source));
      case "struct":
        return this.fillStruct(source as Instance);
      case "queue":
        return this.fillQueue(source as BlockingQueue);
    }
  }

  private get shell(): Ref {
    return this.shells.at(this.current);
  }

  private write<T>(setter: (ref: Ref, offset: number, value: T) => void, offset: number, value: T): void {
    setter(this.shell, offset, value);
  }

  private fillShaped(source: Instance, { keys }: Shape): void {
    for (let i = 0; i < keys.length; i++) {
      const word = this.encode(source[keys[i]]);
      this.m.setRef(this.shell, valueAt(i), word);
    }
  }

  private fillList(source: readonly unknown[]): void {
    const { m } = this;
    // A getter may have changed the source's length since the shell was made.
    const length = m.length(m.getRef(this.shell, CONTENT));
    for (let i = 0; i < length; i++) {
      const value = source[i];
      if (value === undefined && !(i in source)) continue;
      m.safepoint();
      const word = this.encode(value);
      m.setRef(m.getRef(this.shell, CONTENT), elementAt(i), word);
    }
  }

  private fillDictionary(source: object): void {
    const entries = Object.entries(source);
    this.write(this.m.setRef, CONTENT, this.model.tables.create(entries.length));
    this.fillTable(entries, "object");
  }

  private fillTable(entries: Iterable<[unknown, unknown]>, kind: Kind): void {
    const { m, model } = this;
    const shell = locate(() => this.shell);
    m.run(() => {
      const [keyRoot, valueRoot] = [model.root(0), model.root(TRUE)];
      for (const [key, value] of entries) {
        m.safepoint();
        if (!isPrimitive(key)) keyRoot.ref = this.encode(key);
        if (kind !== "set") valueRoot.ref = this.encode(value);
        const comparable = isPrimitive(key) ? key : keyRoot;
        if (kind === "concurrentMap") model.maps.compareAndSet(shell, comparable, ANYTHING, valueRoot);
        else model.tables.set(shell, comparable, valueRoot);
      }
    });
  }

  private fillStruct(source: Instance): void {
    const { m } = this;
    for (const field of schemaOf(source).fields) {
      const value = source[field.name];
      if (!fits(field, value))
        this.refuse(value, `${describe(value)} in a field that takes a ${field.typeName}`);
      if (field.numeric) this.write(field.numeric.writer(m), field.offset, value as Scalar);
      else this.write(m.setRef, field.offset, this.encode(value));
    }
  }

  private fillQueue({ capacity, closed, items }: BlockingQueue): void {
    this.write(this.m.setF64, QUEUE_CAPACITY, Number(capacity));
    this.write(this.m.setI32, QUEUE_CLOSED, closed ? 1 : 0);
    this.fillList(items);
  }

  private refuse(value: unknown, what: string): never {
    const chain = [value];
    for (let index = this.current; index !== NO_PARENT; index = this.parents[index])
      chain.push(this.sources[index]);
    throw new SgenError("BAD_VALUE", `Cannot store ${what}, at ${pathOf(this.key, chain.reverse())}`);
  }
}

function schemaOf(instance: object): Schema {
  return schemaOfPrototype(Object.getPrototypeOf(instance)) as Schema;
}
