// The words of a container as they were at one moment, kept where the collector finds them.

import type { Mutator, Ref, RootSlot } from "../../index.js";
import { ALIASED, CONTENT, ELEMENTS_END, ELEMENTS_START, SLOT, VERSION } from "./layout.js";
import type { Kind } from "./layout.js";
import { elementAt } from "./lists.js";
import type { Model } from "./model.js";
import { valueAt } from "./records.js";
import type { Shape } from "./shapes.js";
import { ABSENT } from "./words.js";
import type { Word } from "./words.js";

/** So many words go on the root stack, which needs no free memory. More go in an array in the heap. */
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

  /** Inside `run`. May allocate. */
  take(container: Ref, kind: Kind): Snapshot {
    const mayBeQuick =
      (kind === "object" || kind === "array") && (this.m.getI32(container, VERSION) & ~ALIASED) === 0;
    return (mayBeQuick && this.takeUnwritten(container, kind)) || this.takeAny(container, kind);
  }

  /** Specialised by hand for most of any document: a small object or array that is still as it was stored. */
  private takeUnwritten(container: Ref, kind: Kind): Snapshot | undefined {
    const { m, model } = this;
    const shape = kind === "object" ? model.records.shapeOf(container) : undefined;
    if (kind === "object" && !shape) return undefined;
    const holder = shape ? container : m.getRef(container, CONTENT);
    const first = shape ? valueAt(0) : elementAt(0);
    const length = m.length(holder);
    if (length > STACKED) return undefined;
    for (let i = length - 1; i >= 0; i--) m.push(m.getRef(holder, first + i * SLOT));
    if (model.guard.isUnwritten(container)) return new Snapshot(m, length, shape, undefined);
    for (let i = 0; i < length; i++) m.pop();
    return undefined;
  }

  private takeAny(ref: Ref, kind: Kind): Snapshot {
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
