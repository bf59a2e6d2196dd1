// Copies a JS graph into the heap. An object gets an empty shell when it is first seen, and is filled at once, while
// it is in the cache. Past a certain depth the filling is put off, so that the stack is no limit.
//
// Nothing refers to the copy until the caller publishes it, so plain stores do, and a failure leaves only garbage.

import { SgenError } from "../../index.js";
import type { HeapType, Mutator, Ref, RootSlot } from "../../index.js";
import { cellOf } from "../cell.js";
import type { Cell } from "../cell.js";
import { LruCache } from "../classes/lru-cache.js";
import type { BlockingQueue } from "../classes/queue.js";
import { describe } from "../errors.js";
import { CONTENT, QUEUE_CAPACITY, QUEUE_CLOSED } from "../heap/layout.js";
import type { Kind } from "../heap/layout.js";
import { elementAt } from "../heap/lists.js";
import type { Model } from "../heap/model.js";
import type { Scalar, Scalars } from "../heap/numeric.js";
import { valueAt } from "../heap/records.js";
import { RootList } from "../heap/root-list.js";
import type { Shape } from "../heap/shapes.js";
import { createTypedArray } from "../heap/typed-arrays.js";
import { ANYTHING, isPrimitive, TRUE } from "../heap/words.js";
import type { Word } from "../heap/words.js";
import { fits, schemaOfPrototype } from "../schema.js";
import type { Instance, Schema } from "../schema.js";
import { classify, describeProperty, strayProperty, typedArrayName } from "./classify.js";
import { pathOf, property } from "./path.js";
import { RecentStrings } from "./recent-strings.js";
import { Visited } from "./visited.js";

const MAX_DEPTH = 16;

/** An object on its way into the heap. */
interface Task {
  readonly source: object;
  readonly plan: Shape | Kind;
  /** Of its shell. */
  readonly index: number;
  /** The object that first referred to it. */
  readonly parent: Task | undefined;
}

/** The JS objects that a copy was made from, and by the same number their kinds and their copies. */
export interface Copies {
  readonly sources: object[];
  readonly kinds: Kind[];
  readonly objects: RootList;
}

export interface CopyInOptions {
  /** What the value is stored under. It starts the path in an error. */
  readonly key?: unknown;
  /** The copy will be frozen, so nothing can be written to it later. */
  readonly toFreeze?: boolean;
  /** The object in the heap that a plain object stands for, or 0 if it is to be copied. */
  readonly find?: (source: object) => Ref;
  readonly onView?: (cell: Cell) => void;
  /** Hears of each object that the copy refers to, and that was in the heap already. */
  readonly onStored?: (ref: Ref) => void;
  /** Called once the copy is complete. */
  readonly onCopied?: (copies: Copies) => void;
}

/** Inside `run`. The result is good until the thread next allocates. */
export function copyIn(model: Model, value: unknown, options: CopyInOptions): Word {
  if (isPrimitive(value)) return model.primitives.encode(value);
  const cell = cellOf(value);
  const stored = cell && cell.host.model !== model ? 0 : findStored(model, value as object, cell, options);
  return stored || model.m.run(() => new CopyIn(model, options).run(value));
}

/** The object that a view or a linked object stands for, which is about to get one more reference. Otherwise 0. */
function findStored(model: Model, source: object, cell: Cell | undefined, options: CopyInOptions): Ref {
  const ref = cell ? cell.ref : (options.find?.(source) ?? 0);
  if (ref === 0) return 0;
  model.guard.markAliased(ref);
  if (cell) options.onView?.(cell);
  options.onStored?.(ref);
  return ref;
}

class CopyIn {
  private readonly m: Mutator;
  private readonly visited = new Visited();
  /** By an object's number in `visited`. */
  private readonly shells: RootList;
  private readonly copies: Copies | undefined;
  private readonly shapes: RootList;
  private readonly shapeIndexes = new Map<Shape, number>();
  private readonly strings: RecentStrings;
  private readonly postponed: Task[] = [];
  /** The object that is being filled. */
  private task: Task | undefined = undefined;
  /** Holds its shell. */
  private slot = 0 as RootSlot;
  private depth = 0;

  constructor(
    private readonly model: Model,
    private readonly options: CopyInOptions,
  ) {
    this.m = model.m;
    this.shells = new RootList(model);
    this.copies = options.onCopied && { sources: [], kinds: [], objects: this.shells };
    this.shapes = new RootList(model);
    this.strings = new RecentStrings(model);
  }

  run(value: unknown): Word {
    const root = this.model.root(this.encode(value));
    for (let task; (task = this.postponed.pop());) this.perform(task);
    if (this.copies) this.options.onCopied?.(this.copies);
    return root.ref;
  }

  private encode(value: unknown): Word {
    if (typeof value === "number") return this.model.primitives.encodeNumber(value);
    return typeof value === "string" ? this.strings.encode(value) : this.encodeOther(value);
  }

  private encodeOther(value: unknown): Word {
    if (isPrimitive(value)) return this.model.primitives.encode(value);
    if (typeof value !== "object") this.refuse(value, describe(value));
    const source = value as object;
    const cell = cellOf(source);
    if (cell && !cell.isExpired && cell.host.model !== this.model)
      this.refuse(value, "a view of another heap");
    const stored = findStored(this.model, source, cell, this.options);
    if (stored !== 0) return stored;
    const seen = this.visited.visit(source);
    const shell = this.shells.at(seen ?? this.discover(source));
    if (seen !== undefined || this.options.toFreeze) this.model.guard.markAliased(shell);
    return shell;
  }

  private discover(source: object): number {
    const kind = classify(source) ?? this.refuse(source, describe(source));
    const stray = strayProperty(source, kind);
    if (stray !== undefined) this.refuse(source, describeProperty(stray, source));
    const shape = kind === "object" ? this.model.shapes.forKeys(Object.keys(source)) : undefined;
    const index = this.shells.add(shape ? this.createShaped(source, shape) : this.create(source, kind));
    this.copies?.sources.push(source);
    this.copies?.kinds.push(kind);
    const task = { source, plan: shape ?? kind, index, parent: this.task };
    if (this.depth < MAX_DEPTH) this.perform(task);
    else this.postponed.push(task);
    return index;
  }

  private perform(task: Task): void {
    const { m, task: outer, slot } = this;
    this.task = task;
    this.slot = m.push(this.shells.at(task.index));
    this.depth++;
    m.safepoint();
    const { source, plan } = task;
    if (typeof plan !== "string") this.fillShaped(source as Instance, plan);
    else if (plan === "array") this.fillList(source as unknown[]);
    else this.fillOther(source, plan);
    this.depth--;
    m.pop();
    this.task = outer;
    this.slot = slot;
  }

  private createShaped(source: object, shape: Shape): Ref {
    let index = this.shapeIndexes.get(shape);
    if (index === undefined) {
      index = this.shapes.add(this.model.shapes.materialize(shape));
      this.shapeIndexes.set(shape, index);
    }
    const object = this.m.allocArray(this.objectType(source), shape.keys.length);
    this.m.setRef(object, CONTENT, this.shapes.at(index));
    return object;
  }

  private objectType(source: object): HeapType {
    const { types } = this.model;
    return Object.getPrototypeOf(source) === null ? types.bareObject : types.object;
  }

  private create(source: object, kind: Kind): Ref {
    const { m, model } = this;
    const { types } = model;
    switch (kind) {
      case "array":
        return model.lists.create(types.array, (source as unknown[]).length);
      case "object":
        return m.allocArray(this.objectType(source), 0);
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
      case "cache": {
        if (this.options.toFreeze) this.refuse(source, "an LruCache in frozen data");
        const { limits, counts } = LruCache.localOf(source as LruCache);
        return model.caches.create(limits, counts);
      }
      default:
        return m.alloc(types[kind]);
    }
  }

  // Encoding may move the shell, so each of these encodes first and looks the shell up afterwards.

  private fillOther(source: object, plan: Kind): void {
    switch (plan) {
      case "object":
        return this.fillDictionary(source);
      case "map":
      case "set":
      case "concurrentMap":
        return this.fillTable((source as Map<unknown, unknown>).entries(), plan);
      case "cache":
        return this.fillTable(source as LruCache, plan);
      case "date":
        return this.write(this.m.setF64, 0, Date.prototype.getTime.call(source));
      case "struct":
        return this.fillStruct(source as Instance);
      case "queue":
        return this.fillQueue(source as BlockingQueue);
    }
  }

  private get shell(): Ref {
    return this.m.getRoot(this.slot);
  }

  private write<T>(setter: (ref: Ref, offset: number, value: T) => void, offset: number, value: T): void {
    setter(this.shell, offset, value);
  }

  private fillShaped(source: Instance, { keys }: Shape): void {
    const { m, slot } = this;
    for (let i = 0; i < keys.length; i++) {
      const word = this.encode(source[keys[i]]);
      m.setRef(m.getRoot(slot), valueAt(i), word);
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
    m.run(() => {
      const [shell, keyRoot, valueRoot] = [model.root(this.shell), model.root(0), model.root(TRUE)];
      for (const [key, value] of entries) {
        m.safepoint();
        if (!isPrimitive(key)) keyRoot.ref = this.encode(key);
        if (kind !== "set") valueRoot.ref = this.encode(value);
        const comparable = isPrimitive(key) ? key : keyRoot;
        if (kind === "concurrentMap") model.maps.compareAndSet(shell, comparable, ANYTHING, valueRoot);
        else if (kind === "cache")
          m.run(() => model.caches.compareAndSet(shell, comparable, ANYTHING, valueRoot));
        else model.tables.set(shell, comparable, valueRoot);
      }
    });
  }

  private fillStruct(source: Instance): void {
    const { m } = this;
    for (const field of schemaOf(source).fields) {
      const value = source[field.name];
      if (!fits(field, value))
        this.refuse(value, `${describe(value)} in a field that takes a ${field.typeName}`, field.name);
      if (field.numeric) this.write(field.numeric.writer(m), field.offset, value as Scalar);
      else this.write(m.setRef, field.offset, this.encode(value));
    }
  }

  private fillQueue({ capacity, closed, items }: BlockingQueue): void {
    this.write(this.m.setF64, QUEUE_CAPACITY, Number(capacity));
    this.write(this.m.setI32, QUEUE_CLOSED, closed ? 1 : 0);
    if (items.includes(undefined)) this.refuse(undefined, "undefined in a queue");
    this.fillList(items);
  }

  /** A path is found by looking for each value in its parent, so one that another `field` may equal is named. */
  private refuse(value: unknown, what: string, field?: string): never {
    const chain = field === undefined ? [value] : [];
    for (let { task } = this; task; task = task.parent) chain.push(task.source);
    const path = pathOf(this.options.key, chain.reverse()) + (field === undefined ? "" : property(field));
    throw new SgenError("BAD_VALUE", `Cannot store ${what}, at ${path}`);
  }
}

function schemaOf(instance: object): Schema {
  return schemaOfPrototype(Object.getPrototypeOf(instance)) as Schema;
}
