// The words of a container as they were at one moment, kept where the collector finds them.

import type { Mutator, Ref, RootSlot } from "../../index.js";
import { CONTENT, ELEMENTS_END, ELEMENTS_START, SLOT } from "./layout.js";
import type { Kind } from "./layout.js";
import { elementAt } from "./lists.js";
import type { Model } from "./model.js";
import { valueAt } from "./records.js";
import type { Shape } from "./shapes.js";
import { ABSENT } from "./words.js";
import type { Word } from "./words.js";

/** Up to this many words go on the root stack, which needs no free memory. More go in an array in the heap. */
const STACKED = 256;

/**
 * The elements of a list, the values of an object that has a shape, or else keys and values in turn. It lies on the
 * root stack until `next` has been called `length` times.
 */
export class Snapshot {
  private index = 0;

  constructor(
    private readonly m: Mutator,
    readonly length: number,
    readonly shape: Shape | undefined,
    private readonly array: RootSlot | undefined,
  ) {}

  /** It can be a safepoint. */
  next(): Word {
    const { m, array } = this;
    if (array === undefined) return m.pop();
    const index = this.index++;
    m.safepoint();
    return m.getRef(this.index === this.length ? m.pop() : m.getRoot(array), index * SLOT);
  }
}

export class Snapshots {
  private readonly m: Mutator;

  constructor(private readonly model: Model) {
    this.m = model.m;
  }

  /** Pushes the values of an object that has a shape, the last one first. Returns undefined if `take` is needed. */
  pushValues(object: Ref): Shape | undefined {
    const version = this.model.guard.beginRead(object);
    const shape = this.model.records.shapeOf(object);
    return shape && this.push(object, version, object, valueAt(0), shape.keys.length) ? shape : undefined;
  }

  /** Pushes the elements of a short array, the last one first. Returns their number, or -1 if `take` is needed. */
  pushElements(array: Ref): number {
    const { m } = this;
    const version = this.model.guard.beginRead(array);
    const elements = m.getRef(array, CONTENT);
    const start = m.getI32(elements, ELEMENTS_START);
    const length = m.getI32(elements, ELEMENTS_END) - start;
    return length <= STACKED && this.push(array, version, elements, elementAt(start), length) ? length : -1;
  }

  private push(container: Ref, version: number, holder: Ref, first: number, length: number): boolean {
    const { m, model } = this;
    for (let i = length - 1; i >= 0; i--) m.push(m.getRef(holder, first + i * SLOT));
    if (model.guard.endRead(container, version)) return true;
    for (let i = 0; i < length; i++) m.pop();
    return false;
  }

  /** Takes a snapshot of any container. Call it inside `run`. May allocate. */
  take(ref: Ref, kind: Kind): Snapshot {
    const { m, model } = this;
    const container = model.root(ref);
    const owners = model.maps.owners(container);
    const array = model.root(0);
    let shape: Shape | undefined;
    const words = model.guard.read(owners, () => {
      // Allocating moves objects, so it comes before their addresses are gathered.
      const needed = owners.reduce((sum, owner) => sum + this.countWords(owner.ref, kind), 0);
      const room = array.ref === 0 ? STACKED : m.length(array.ref);
      if (needed > room) array.ref = m.allocArray(model.types.slots, needed);
      const found: Word[] = [];
      shape = kind === "object" ? model.records.shapeOf(container.ref) : undefined;
      for (const owner of owners) this.gather(owner.ref, kind, shape, found);
      return found;
    });
    const slots = m.pop();
    m.pop();
    if (words.length <= STACKED) {
      for (let i = words.length - 1; i >= 0; i--) m.push(words[i]);
      return new Snapshot(m, words.length, shape, undefined);
    }
    for (let i = 0; i < words.length; i++) m.setRef(slots, i * SLOT, words[i]);
    return new Snapshot(m, words.length, shape, m.push(slots));
  }

  private countWords(owner: Ref, kind: Kind): number {
    const { lists, records, tables } = this.model;
    if (kind === "array" || kind === "queue") return lists.length(owner);
    return kind === "object" && records.shapeOf(owner) ? this.m.length(owner) : 2 * tables.size(owner);
  }

  private gather(owner: Ref, kind: Kind, shape: Shape | undefined, words: Word[]): void {
    const { m, model } = this;
    if (shape) {
      for (let i = 0; i < shape.keys.length; i++) words.push(m.getRef(owner, valueAt(i)));
    } else if (kind === "array" || kind === "queue") {
      const elements = m.getRef(owner, CONTENT);
      const end = m.getI32(elements, ELEMENTS_END);
      for (let i = m.getI32(elements, ELEMENTS_START); i < end; i++)
        words.push(m.getRef(elements, elementAt(i)));
    } else {
      model.tables.forEach(owner, (key, stored) => {
        const value = kind === "cache" ? model.caches.valueOf(stored) : stored;
        if (value !== ABSENT) words.push(key, value);
      });
    }
  }
}
