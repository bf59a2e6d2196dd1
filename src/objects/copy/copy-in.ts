// Copies a JS graph into the heap. An object gets an empty shell when it is first seen, and is filled at once, while
// it is in the cache. Past a certain depth the filling is put off, so that the stack is no limit.
//
// Nothing refers to the copy until the caller publishes it, so plain stores do, and a failure leaves only garbage.
// That lets the first try assume that the graph is a tree. If it is not, the copy starts again.

import { OutOfMemoryError, SgenError } from "../../index.js";
import type { HeapType, Mutator, Ref, RootSlot } from "../../index.js";
import { cellOf } from "../cell.js";
import type { Cell } from "../cell.js";
import { LruCache } from "../classes/lru-cache.js";
import type { BlockingQueue } from "../classes/queue.js";
import { describe } from "../errors.js";
import type { Instance } from "../heap/builder.js";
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
import type { Schema } from "../schema.js";
import { classify, describeProperty, strayProperty, typedArrayName } from "./classify.js";
import { pathOf, property } from "./path.js";
import { RecentStrings } from "./recent-strings.js";
import { NOT_A_TREE, TreeCheck, Visited } from "./visited.js";

const MAX_DEPTH = 16;
const POLL_EVERY = 1024;
/** A longer array or string is copied only once the graph is known to be a tree so far, which bounds the garbage. */
const SHORT = 128;

/** An object that is filled later. */
interface Task {
  readonly source: object;
  readonly plan: Shape | Kind;
  /** The index of its shell. */
  readonly index: number;
  /** The objects that lead to it from the source of `parent`, or from the root. */
  readonly chain: readonly object[];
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
  /** It is called for each object that the copy refers to and that was in the heap already. */
  readonly onStored?: (ref: Ref) => void;
  /** Called once the copy is complete. */
  readonly onCopied?: (copies: Copies) => void;
}

/** Call it inside `run`. The result is good until the thread next allocates. */
export function copyIn(model: Model, value: unknown, options: CopyInOptions): Word {
  if (isPrimitive(value)) return model.primitives.encode(value);
  const cell = cellOf(value);
  const stored = cell && cell.host.model !== model ? 0 : findStored(model, value as object, cell, options);
  if (stored !== 0) return stored;
  const tree = new TreeCheck();
  try {
    return model.m.run(() => new CopyIn(model, options, tree).run(value));
  } catch (error) {
    // The copies of an object that was reached twice may be what filled the heap.
    if (error !== NOT_A_TREE && !(error instanceof OutOfMemoryError && !tree.holds())) throw error;
    return model.m.run(() => new CopyIn(model, options, undefined).run(value));
  }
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
  private visited: Visited | undefined = undefined;
  /** The shell of each object, indexed by its number in `visited`. A tree needs only those that are filled later. */
  private readonly shells: RootList;
  private readonly copies: Copies | undefined;
  private readonly strings: RecentStrings;
  private readonly postponed: Task[] = [];
  private task: Task | undefined = undefined;
  /** The objects that are being filled, the outermost first. Those from `depth` on are stale. */
  private readonly chain: object[] = [];
  private depth = 0;

  constructor(
    private readonly model: Model,
    private readonly options: CopyInOptions,
    private readonly tree: TreeCheck | undefined,
  ) {
    this.m = model.m;
    this.shells = new RootList(model);
    this.copies = options.onCopied && { sources: [], kinds: [], objects: this.shells };
    this.strings = new RecentStrings(model);
  }

  run(value: unknown): Word {
    const root = this.model.root(this.encode(value));
    while ((this.task = this.postponed.pop())) {
      const { source, plan, index } = this.task;
      this.fill(source, plan, this.shells.at(index));
    }
    this.tree?.settle();
    if (this.copies) this.options.onCopied?.(this.copies);
    return root.ref;
  }

  private encode(value: unknown): Word {
    if (typeof value === "number") return this.model.primitives.encodeNumber(value);
    if (typeof value === "string") {
      if (value.length > SHORT) this.tree?.settle();
      return this.strings.encode(value);
    }
    if (typeof value === "object" && value !== null) return this.encodeObject(value);
    return isPrimitive(value) ? this.model.primitives.encode(value) : this.refuse(value, describe(value));
  }

  private encodeObject(source: object): Word {
    const { model, options } = this;
    const cell = cellOf(source);
    if (cell !== undefined || options.find !== undefined) {
      if (cell && !cell.isExpired && cell.host.model !== model) this.refuse(source, "a view of another heap");
      const stored = findStored(model, source, cell, options);
      if (stored !== 0) return stored;
    }
    this.tree?.add(source);
    const seen = this.tree ? undefined : (this.visited ??= new Visited()).visit(source);
    const shell = seen === undefined ? this.discover(source) : this.shells.at(seen);
    if (seen !== undefined || options.toFreeze) model.guard.markAliased(shell);
    return shell;
  }

  private discover(source: object): Ref {
    const kind = classify(source) ?? this.refuse(source, describe(source));
    const stray = strayProperty(source, kind);
    if (stray !== undefined) this.refuse(source, describeProperty(stray, source));
    const shape = kind === "object" ? this.model.shapes.forKeys(Object.keys(source)) : undefined;
    if (!shape && !(kind === "array" && (source as unknown[]).length <= SHORT)) this.tree?.settle();
    const shell = shape ? this.createShaped(source, shape) : this.create(source, kind);
    const plan = shape ?? kind;
    if (this.tree && !this.copies && this.depth < MAX_DEPTH) return this.fill(source, plan, shell);
    const index = this.shells.add(shell);
    this.copies?.sources.push(source);
    this.copies?.kinds.push(kind);
    if (this.depth < MAX_DEPTH) return this.fill(source, plan, this.shells.at(index));
    this.postponed.push({ source, plan, index, chain: this.chain.slice(), parent: this.task });
    return this.shells.at(index);
  }

  /** Returns where the shell is afterwards. */
  private fill(source: object, plan: Shape | Kind, shell: Ref): Ref {
    const { m } = this;
    const slot = m.push(shell);
    this.chain[this.depth++] = source;
    m.safepoint();
    if (typeof plan !== "string") this.fillShaped(source as Instance, plan, slot);
    else if (plan === "array") this.fillList(source as unknown[], slot);
    else this.fillOther(source, plan, slot);
    this.depth--;
    return m.pop();
  }

  private createShaped(source: object, shape: Shape): Ref {
    const { m } = this;
    m.push(this.model.shapes.materialize(shape));
    const object = m.allocArray(this.objectType(source), shape.keys.length);
    m.setRef(object, CONTENT, m.pop());
    return object;
  }

  private objectType(source: object): HeapType {
    const { types } = this.model;
    // `instanceof` settles nearly every case, in a fraction of the time.
    return source instanceof Object || Object.getPrototypeOf(source) ? types.object : types.bareObject;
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

  private fillOther(source: object, plan: Kind, slot: RootSlot): void {
    switch (plan) {
      case "object":
        return this.fillDictionary(source, slot);
      case "map":
      case "set":
      case "concurrentMap":
        return this.fillTable((source as Map<unknown, unknown>).entries(), plan, slot);
      case "cache":
        return this.fillTable(source as LruCache, plan, slot);
      case "date":
        return this.m.setF64(this.m.getRoot(slot), 0, Date.prototype.getTime.call(source));
      case "struct":
        return this.fillStruct(source as Instance, slot);
      case "queue":
        return this.fillQueue(source as BlockingQueue, slot);
    }
  }

  private write<T>(
    setter: (ref: Ref, offset: number, value: T) => void,
    slot: RootSlot,
    offset: number,
    value: T,
  ): void {
    setter(this.m.getRoot(slot), offset, value);
  }

  private fillShaped(source: Instance, { keys }: Shape, slot: RootSlot): void {
    const { m } = this;
    // `for…in` reads a value by its position, where `source[keys[i]]` has to look it up. It stops short if a getter
    // deletes a key.
    let i = 0;
    for (const key in source) {
      if (key !== keys[i]) break;
      const word = this.encode(source[key]);
      m.setRef(m.getRoot(slot), valueAt(i++), word);
    }
    for (; i < keys.length; i++) this.write(m.setRef, slot, valueAt(i), this.encode(source[keys[i]]));
  }

  private fillList(source: readonly unknown[], slot: RootSlot): void {
    const { m } = this;
    const elements = m.push(m.getRef(m.getRoot(slot), CONTENT));
    // A getter may have changed the source's length since the shell was made.
    const length = m.length(m.getRoot(elements));
    for (let i = 0; i < length; i++) {
      const value = source[i];
      if (value === undefined && !(i in source)) continue;
      if (i % POLL_EVERY === POLL_EVERY - 1) m.safepoint();
      const word = this.encode(value);
      m.setRef(m.getRoot(elements), elementAt(i), word);
    }
    m.pop();
  }

  private fillDictionary(source: object, slot: RootSlot): void {
    const entries = Object.entries(source);
    this.write(this.m.setRef, slot, CONTENT, this.model.tables.create(entries.length));
    this.fillTable(entries, "object", slot);
  }

  private fillTable(entries: Iterable<[unknown, unknown]>, kind: Kind, slot: RootSlot): void {
    const { m, model } = this;
    m.run(() => {
      const [shell, keyRoot, valueRoot] = [model.root(m.getRoot(slot)), model.root(0), model.root(TRUE)];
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

  private fillStruct(source: Instance, slot: RootSlot): void {
    const { m } = this;
    for (const field of schemaOf(source).fields) {
      const value = source[field.name];
      if (!fits(field, value))
        this.refuse(value, `${describe(value)} in a field that takes a ${field.typeName}`, field.name);
      if (field.numeric) this.write(field.numeric.writer(m), slot, field.offset, value as Scalar);
      else this.write(m.setRef, slot, field.offset, this.encode(value));
    }
  }

  private fillQueue({ capacity, closed, items }: BlockingQueue, slot: RootSlot): void {
    this.write(this.m.setF64, slot, QUEUE_CAPACITY, Number(capacity));
    this.write(this.m.setI32, slot, QUEUE_CLOSED, closed ? 1 : 0);
    if (items.includes(undefined)) this.refuse(undefined, "undefined in a queue");
    this.fillList(items, slot);
  }

  /** A path is found by looking for each value in its parent, so one that another `field` may equal is named. */
  private refuse(value: unknown, what: string, field?: string): never {
    const parts = [this.chain.slice(0, this.depth)];
    for (let { task } = this; task; task = task.parent) parts.push([...task.chain]);
    const chain = [...parts.reverse().flat(), ...(field === undefined ? [value] : [])];
    const path = pathOf(this.options.key, chain) + (field === undefined ? "" : property(field));
    throw new SgenError("BAD_VALUE", `Cannot store ${what}, at ${path}`);
  }
}

function schemaOf(instance: object): Schema {
  return schemaOfPrototype(Object.getPrototypeOf(instance)) as Schema;
}
