// Copies a graph out of the heap, breadth first: an empty JS object when one is first seen, filled in its turn.

import type { Mutator, Ref } from "../../index.js";
import { BlockingQueue, ConcurrentMap, Lock } from "../concurrent.js";
import { CONTENT, ELEMENTS_END, ELEMENTS_START, QUEUE_CAPACITY, QUEUE_CLOSED } from "../heap/layout.js";
import type { Kind } from "../heap/layout.js";
import { elementAt } from "../heap/lists.js";
import type { Model } from "../heap/model.js";
import { isPrimitiveKind } from "../heap/primitives.js";
import { IdentityList } from "../heap/root-list.js";
import type { Rooted } from "../heap/space.js";
import { readScalars } from "../heap/typed-arrays.js";
import { ABSENT, immediateValue, isReference } from "../heap/words.js";
import type { Word } from "../heap/words.js";
import type { Instance } from "../schema.js";

/** Gives what stands for a frozen object in a copy. May allocate. */
type ForFrozen = (ref: Ref) => unknown;

/** Inside `run`. Objects more than `depth` references away are left empty. */
export function copyOut(model: Model, word: Word, depth = Infinity, forFrozen?: ForFrozen): unknown {
  if (!isReference(word)) return immediateValue(word);
  const kind = model.kindOf(word);
  if (isPrimitiveKind(kind)) return model.primitives.decode(word, kind);
  return model.m.run(() => new CopyOut(model, model.root(word), forFrozen).run(depth));
}

function define(target: Instance, key: string, value: unknown): void {
  if (key !== "__proto__") target[key] = value;
  else Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
}

class CopyOut {
  private readonly m: Mutator;
  private readonly originals: IdentityList;
  private readonly copies: object[] = [];
  /** A word that must outlast the decoding of another. */
  private readonly held: Rooted;

  constructor(
    private readonly model: Model,
    /** The object whose copy is being filled. */
    private readonly current: Rooted,
    private readonly forFrozen: ForFrozen | undefined,
  ) {
    this.m = model.m;
    this.originals = new IdentityList(model);
    this.held = model.root(ABSENT);
  }

  run(depth: number): unknown {
    const root = this.decode(this.current.ref);
    for (let level = 0, index = 0; level <= depth && index < this.copies.length; level++) {
      for (const end = this.copies.length; index < end; index++) {
        this.m.safepoint();
        this.current.ref = this.originals.at(index);
        this.fill(this.copies[index]);
      }
    }
    return root;
  }

  /** May allocate. */
  private decode(word: Word): unknown {
    if (!isReference(word)) return immediateValue(word);
    const kind = this.model.kindOf(word);
    if (isPrimitiveKind(kind)) return this.model.primitives.decode(word, kind);
    if (this.forFrozen && this.m.isFrozen(word)) return this.forFrozen(word);
    const index = this.originals.intern(word);
    return (this.copies[index] ??= this.create(this.originals.at(index), kind));
  }

  private create(ref: Ref, kind: Kind): object {
    const { m } = this;
    switch (kind) {
      case "object":
        return {};
      case "array":
        return [];
      case "map":
        return new Map();
      case "set":
        return new Set();
      case "concurrentMap":
        return new ConcurrentMap();
      case "date":
        return new Date(m.getF64(ref, 0));
      case "typedArray":
        return readScalars(m, ref);
      case "queue":
        return new BlockingQueue({
          capacity: m.getF64(ref, QUEUE_CAPACITY),
          closed: m.loadI32(ref, QUEUE_CLOSED) !== 0,
        });
      case "lock":
        return new Lock();
      default:
        return new (this.model.schemas.schemaOf(m.typeOf(ref)).Class)();
    }
  }

  private fill(copy: object): void {
    switch (this.model.kindOf(this.current.ref)) {
      case "object":
        return this.fillObject(copy as Instance);
      case "array":
        return this.fillList(copy as unknown[]);
      case "queue":
        return this.fillQueue(copy as BlockingQueue);
      case "map":
      case "concurrentMap":
        return this.eachEntry((key, value) => (copy as Map<unknown, unknown>).set(key, value));
      case "set":
        return this.eachEntry((key) => (copy as Set<unknown>).add(key));
      case "struct":
        return this.fillStruct(copy as Instance);
    }
  }

  private fillObject(copy: Instance): void {
    const { records } = this.model;
    const keys = records.shapeOf(this.current.ref)?.keys;
    if (!keys) return this.eachEntry((key, value) => define(copy, key as string, value));
    for (let i = 0; i < keys.length; i++) {
      const word = records.getInline(this.current.ref, i, keys[i]);
      if (word !== ABSENT) define(copy, keys[i], this.decode(word));
    }
  }

  private fillList(copy: unknown[]): void {
    const { m, held } = this;
    held.ref = m.loadRef(this.current.ref, CONTENT);
    const start = m.getI32(held.ref, ELEMENTS_START);
    const length = Math.max(0, m.loadI32(held.ref, ELEMENTS_END) - start);
    for (let i = 0; i < length; i++) {
      m.safepoint();
      const word = m.loadRef(held.ref, elementAt(start + i));
      if (word !== ABSENT) copy[i] = this.decode(word);
    }
    if (copy.length !== length) copy.length = length;
  }

  /** An item that another thread takes meanwhile leaves a hole, which a queue cannot have. */
  private fillQueue({ items }: BlockingQueue): void {
    const found: unknown[] = [];
    this.fillList(found);
    found.forEach((item) => items.push(item));
  }

  private eachEntry(visit: (key: unknown, value: unknown) => void): void {
    for (const entry of this.model.maps.entries(this.current)) {
      this.held.ref = entry.value;
      visit(this.decode(entry.key), this.decode(this.held.ref));
      this.m.safepoint();
    }
  }

  private fillStruct(copy: Instance): void {
    const { m, current } = this;
    for (const { name, numeric, offset } of this.model.schemas.schemaOf(m.typeOf(current.ref)).fields) {
      copy[name] = numeric
        ? numeric.reader(m)(current.ref, offset)
        : this.decode(m.loadRef(current.ref, offset));
    }
  }
}
