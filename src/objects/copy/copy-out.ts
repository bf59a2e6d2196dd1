// Copies a graph out of the heap. Each container is copied as it was at one moment. An object is filled as soon as
// it is made, and past a certain depth later, so that the stack is no limit.

import type { Mutator, Ref } from "../../index.js";
import { ConcurrentMap } from "../classes/concurrent-map.js";
import { Lock } from "../classes/lock.js";
import { LruCache } from "../classes/lru-cache.js";
import { BlockingQueue } from "../classes/queue.js";
import { defineValue } from "../heap/builder.js";
import type { Instance } from "../heap/builder.js";
import { QUEUE_CAPACITY, QUEUE_CLOSED } from "../heap/layout.js";
import type { Kind } from "../heap/layout.js";
import type { Model } from "../heap/model.js";
import { isPrimitiveKind } from "../heap/primitives.js";
import { IdentityList } from "../heap/root-list.js";
import type { Snapshot } from "../heap/snapshots.js";
import { readScalars } from "../heap/typed-arrays.js";
import { ABSENT, immediateValue, isReference } from "../heap/words.js";
import type { Word } from "../heap/words.js";

const MAX_NESTING = 32;
/** Stands for the index of an object that will not be met again, and so is not remembered. */
const UNLISTED = -1;

/** Each callback may allocate. */
export interface CopyOutOptions {
  /** Objects more than so many references away are left empty. */
  readonly depth?: number;
  /** Gives what stands for an object in the copy, or undefined to have it copied. It is not asked of the root. */
  readonly standIn?: (ref: Ref) => unknown;
  /** Called before an object is read. It may write to the heap. */
  readonly before?: (ref: Ref) => void;
}

/** Call it inside `run`. */
export function copyOut(model: Model, word: Word, options: CopyOutOptions): unknown {
  if (!isReference(word)) return immediateValue(word);
  const kind = model.kindOf(word);
  if (isPrimitiveKind(kind)) return model.primitives.decode(word, kind);
  const small = isPlainCopy(options) ? model.smallGraphs.copy(word, false) : undefined;
  return small ?? model.m.run(() => new CopyOut(model, options).run(word, kind));
}

function isPlainCopy({ depth, standIn, before }: CopyOutOptions): boolean {
  return depth === undefined && standIn === undefined && before === undefined;
}

/** Replaces what an instance of one of this library's classes holds with what `ref` holds. */
export function refill(model: Model, ref: Ref, instance: object, standIn: (ref: Ref) => unknown): void {
  model.m.run(() => new CopyOut(model, { standIn }).fill(instance, ref, model.kindOf(ref)));
}

class CopyOut {
  private readonly m: Mutator;
  /** The objects that may be met again, or that are still to be filled. */
  private readonly originals: IdentityList;
  /** The copy of each of `originals`, at the same index. */
  private readonly copies: object[] = [];
  private readonly postponed: number[] = [];
  private nesting = 0;
  /** How many objects are to be copied before `copySmall` tries again. */
  private skipped: number;
  /** A limit on the depth needs the objects level by level. */
  private readonly maxNesting: number;

  constructor(
    private readonly model: Model,
    private readonly options: CopyOutOptions,
  ) {
    this.m = model.m;
    this.originals = new IdentityList(model);
    this.skipped = isPlainCopy(options) ? 0 : Infinity;
    this.maxNesting = options.depth === undefined ? MAX_NESTING : 0;
  }

  run(ref: Ref, kind: Kind): unknown {
    const root = this.copy(ref, kind);
    for (let level = 0; this.postponed.length > 0 && level <= (this.options.depth ?? Infinity); level++) {
      for (const index of this.postponed.splice(0)) {
        const original = this.originals.at(index);
        this.fill(this.copies[index], original, this.model.kindOf(original));
      }
    }
    return root;
  }

  /** May allocate. */
  private decode(word: Word): unknown {
    if (!isReference(word)) return immediateValue(word);
    const kind = this.model.kindOf(word);
    if (isPrimitiveKind(kind)) return this.model.primitives.decode(word, kind);
    return this.options.standIn?.(word) ?? this.copy(word, kind);
  }

  /** Decodes the word on top of the root stack. */
  private readonly next = (): unknown => this.decode(this.m.pop());

  private copy(ref: Ref, kind: Kind): object {
    const { before } = this.options;
    const isPostponed = this.nesting === this.maxNesting;
    // The writes of `before` could add a second reference to any object.
    if (!isPostponed && !before && this.isMetOnce(ref, kind)) {
      return this.copySmall(ref) ?? this.build(ref, kind, UNLISTED);
    }
    const index = this.originals.intern(ref);
    if (index < this.copies.length) return this.copies[index];
    before?.(this.originals.at(index));
    if (!isPostponed) return this.build(this.originals.at(index), kind, index);
    this.postponed.push(index);
    return this.remember(this.create(this.originals.at(index), kind), index);
  }

  /** Most objects have one reference to them. The root is met twice if that reference is part of the copy. */
  private isMetOnce(ref: Ref, kind: Kind): boolean {
    const { originals } = this;
    return (
      originals.length > 0 && !this.model.guard.mayBeAliased(ref, kind) && !this.m.same(ref, originals.at(0))
    );
  }

  /** After a failure it leaves out as many objects as were visited in vain, which bounds the time that is lost. */
  private copySmall(ref: Ref): object | undefined {
    if (this.skipped-- > 0) return undefined;
    const { smallGraphs } = this.model;
    const copy = smallGraphs.copy(ref, true);
    this.skipped = copy ? 0 : smallGraphs.visited();
    return copy;
  }

  private remember<T extends object>(copy: T, index: number): T {
    if (index !== UNLISTED) this.copies[index] = copy;
    return copy;
  }

  /** This is specialised by hand for most of any document: small objects and arrays, whose words fit the root stack. */
  private build(ref: Ref, kind: Kind, index: number): object {
    const { m, model } = this;
    // A literal is made after its values, so none of them may lead back to it.
    const isLiteral = index === UNLISTED && m.typeOf(ref) === model.types.object;
    const shape = isLiteral ? model.snapshots.pushValues(ref) : undefined;
    const length = kind === "array" ? model.snapshots.pushElements(ref) : -1;
    if (!shape && length < 0) return this.fill(this.remember(this.create(ref, kind), index), ref, kind);

    m.safepoint();
    this.nesting++;
    let copy: Instance | unknown[];
    if (shape) {
      copy = shape.builder.build(this.next, 0);
    } else {
      copy = this.remember(new Array<unknown>(length), index);
      for (let i = 0; i < length; i++) {
        m.safepoint();
        const word = m.pop();
        if (word !== ABSENT) copy[i] = this.decode(word);
      }
    }
    this.nesting--;
    return copy;
  }

  private create(ref: Ref, kind: Kind): object {
    const { m, model } = this;
    switch (kind) {
      case "object":
        return m.typeOf(ref) === model.types.object ? {} : Object.create(null);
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
        return new BlockingQueue({ capacity: m.getF64(ref, QUEUE_CAPACITY) });
      case "lock":
        return new Lock();
      case "cache":
        return new LruCache(model.caches.limits(ref));
      default:
        return new (model.schemas.schemaOf(m.typeOf(ref)).Class)();
    }
  }

  fill(copy: object, ref: Ref, kind: Kind): object {
    this.nesting++;
    switch (kind) {
      case "object":
        this.fillObject(copy as Instance, this.snapshot(ref, kind));
        break;
      case "array":
        this.fillList(copy as unknown[], this.snapshot(ref, kind));
        break;
      default:
        this.fillOther(copy, ref, kind);
    }
    this.nesting--;
    return copy;
  }

  /** The instances of this library's classes may be views at the time, so their methods are not used. */
  private fillOther(copy: object, ref: Ref, kind: Kind): void {
    switch (kind) {
      case "map":
      case "concurrentMap":
        Map.prototype.clear.call(copy);
        return this.eachEntry(this.snapshot(ref, kind), (key, value) =>
          Map.prototype.set.call(copy, key, value),
        );
      case "set":
        return this.eachEntry(this.snapshot(ref, kind), (key) => (copy as Set<unknown>).add(key));
      case "queue": {
        const state = BlockingQueue.stateOf(copy as BlockingQueue);
        state.closed = this.m.loadI32(ref, QUEUE_CLOSED) !== 0;
        return this.fillList((state.items = []), this.snapshot(ref, kind));
      }
      case "cache": {
        const local = LruCache.localOf(copy as LruCache);
        local.clear();
        local.counts = this.model.caches.counts(ref);
        return this.eachEntry(this.snapshot(ref, kind), (key, value) => local.set(key, value));
      }
      case "struct":
        return this.fillStruct(copy as Instance, ref);
    }
  }

  private snapshot(ref: Ref, kind: Kind): Snapshot {
    const snapshot = this.model.snapshots.take(ref, kind);
    this.m.safepoint();
    return snapshot;
  }

  private fillObject(copy: Instance, snapshot: Snapshot): void {
    const keys = snapshot.shape?.keys;
    if (!keys) return this.eachEntry(snapshot, (key, value) => defineValue(copy, key as string, value));
    for (let i = 0; i < keys.length; i++) defineValue(copy, keys[i], this.decode(snapshot.next()));
  }

  private fillList(copy: unknown[], snapshot: Snapshot): void {
    const { length } = snapshot;
    for (let i = 0; i < length; i++) {
      const word = snapshot.next();
      if (word !== ABSENT) copy[i] = this.decode(word);
    }
    if (copy.length !== length) copy.length = length;
  }

  private eachEntry(snapshot: Snapshot, visit: (key: unknown, value: unknown) => unknown): void {
    for (let i = 0; i < snapshot.length; i += 2)
      visit(this.decode(snapshot.next()), this.decode(snapshot.next()));
  }

  private fillStruct(copy: Instance, ref: Ref): void {
    const { m } = this;
    const { fields } = this.model.schemas.schemaOf(m.typeOf(ref));
    const slot = m.push(ref);
    m.safepoint();
    for (const { name, numeric, offset } of fields) {
      const struct = m.getRoot(slot);
      copy[name] = numeric ? numeric.reader(m)(struct, offset) : this.decode(m.getRef(struct, offset));
    }
    m.pop();
  }
}
