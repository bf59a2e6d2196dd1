// The storage of arrays and queues: an owner, and its elements in an object that is replaced when they no longer fit.
//
// A write at either end takes effect when it stores START or END. Any other splice takes effect when its description
// is stored in the owner, from where the next writer can finish it. START and END live with the elements and never
// exceed their number, so a racing reader stays in bounds whatever it sees of the two.

import type { HeapType, Mutator, Ref } from "../../index.js";
import type { Guard } from "./guard.js";
import {
  CONTENT,
  ELEMENTS_END,
  ELEMENTS_FIRST,
  ELEMENTS_START,
  LIST_SPLICE,
  SLOT,
  SPLICE_COUNT,
  SPLICE_DONE,
  SPLICE_END,
  SPLICE_FROM,
  SPLICE_ITEMS,
  SPLICE_POSITION,
  SPLICE_START,
  SPLICE_TO,
} from "./layout.js";
import { shrinkIfSparse } from "./shrinking.js";
import type { Space } from "./space.js";
import { ABSENT, NO_WORDS } from "./words.js";
import type { Located, Word, Words } from "./words.js";

const MIN_SPARE = 4;

export function elementAt(position: number): number {
  return ELEMENTS_FIRST + position * SLOT;
}

export class Lists {
  private readonly m: Mutator;

  constructor(
    private readonly space: Space,
    private readonly guard: Guard,
  ) {
    this.m = space.m;
  }

  /** A new array or queue of `length` holes. */
  create(type: HeapType, length: number): Ref {
    const { m } = this;
    const elements = m.allocArray(this.space.types.elements, length);
    m.setI32(elements, ELEMENTS_END, length);
    m.push(elements);
    const owner = m.alloc(type);
    m.setRef(owner, CONTENT, m.pop());
    return owner;
  }

  /** This needs no lock. It is a safepoint if it has to wait for a splice. */
  readLength(owner: Located): number {
    const { ref } = owner;
    if (this.m.getRef(ref, LIST_SPLICE) === 0) return this.length(ref);
    return this.guard.read([owner], () => this.length(owner.ref));
  }

  /** This needs no lock. An absent element is checked again, since a writer may just have moved it. */
  read(owner: Located, index: number): Word {
    const { ref } = owner;
    const word = this.m.getRef(ref, LIST_SPLICE) === 0 ? this.get(ref, index) : ABSENT;
    return word !== ABSENT ? word : this.readAgain(owner, index);
  }

  /** This is `read`, but it tells a hole from the end of the list, for which it gives undefined. */
  readIfWithin(owner: Located, index: number): Word | undefined {
    return this.guard.read([owner], () =>
      index < this.length(owner.ref) ? this.get(owner.ref, index) : undefined,
    );
  }

  private readAgain(owner: Located, index: number): Word {
    return this.guard.read([owner], () => this.get(owner.ref, index));
  }

  length(owner: Ref): number {
    const { m } = this;
    const elements = m.getRef(owner, CONTENT);
    return Math.max(0, m.getI32(elements, ELEMENTS_END) - m.getI32(elements, ELEMENTS_START));
  }

  get(owner: Ref, index: number): Word {
    const { m } = this;
    const elements = m.getRef(owner, CONTENT);
    const position = m.getI32(elements, ELEMENTS_START) + index;
    return position < m.getI32(elements, ELEMENTS_END) ? m.getRef(elements, elementAt(position)) : ABSENT;
  }

  // The rest are for the holder of the lock. Each may allocate, and has changed nothing if that fails.

  set(owner: Located, index: number, value: Located): void {
    const { m } = this;
    this.reserve(owner, 0, index + 1 - this.length(owner.ref));
    const elements = m.getRef(owner.ref, CONTENT);
    const position = m.getI32(elements, ELEMENTS_START) + index;
    m.storeRef(elements, elementAt(position), value.ref);
    if (position >= m.getI32(elements, ELEMENTS_END)) m.storeI32(elements, ELEMENTS_END, position + 1);
  }

  resize(owner: Located, length: number): void {
    const { m } = this;
    const growth = length - this.length(owner.ref);
    if (growth < 0) return this.splice(owner, length, -growth, NO_WORDS);
    this.reserve(owner, 0, growth);
    m.addI32(m.getRef(owner.ref, CONTENT), ELEMENTS_END, growth);
  }

  /** Replaces `count` elements from `index` on, which must exist, with `items`. It moves the shorter side. */
  splice(owner: Located, index: number, count: number, items: Words): void {
    const { m } = this;
    const length = this.length(owner.ref);
    const growth = items.length - count;
    const tail = length - index - count;
    const atFront = index < tail;
    this.reserve(owner, atFront ? growth : 0, atFront ? 0 : growth);
    const isSimple = (atFront ? index : tail) === 0 && (count === 0 || items.length === 0);
    const splice = isSimple ? 0 : m.allocArray(this.space.types.splice, items.length);

    const elements = m.getRef(owner.ref, CONTENT);
    const oldStart = m.getI32(elements, ELEMENTS_START);
    const start = atFront ? oldStart - growth : oldStart;
    const end = start + length + growth;
    if (splice === 0) {
      for (let i = 0; i < items.length; i++) m.storeRef(elements, elementAt(start + index + i), items.at(i));
      if (atFront) m.storeI32(elements, ELEMENTS_START, start);
      else m.storeI32(elements, ELEMENTS_END, end);
    } else {
      m.setI32(splice, SPLICE_FROM, atFront ? oldStart : oldStart + index + count);
      m.setI32(splice, SPLICE_TO, atFront ? start : end - tail);
      m.setI32(splice, SPLICE_COUNT, growth === 0 ? 0 : Math.min(index, tail));
      m.setI32(splice, SPLICE_POSITION, start + index);
      m.setI32(splice, SPLICE_START, start);
      m.setI32(splice, SPLICE_END, end);
      for (let i = 0; i < items.length; i++) m.setRef(splice, SPLICE_ITEMS + i * SLOT, items.at(i));
      m.storeRef(owner.ref, LIST_SPLICE, splice);
      this.finishSplice(owner.ref);
    }
    if (growth >= 0) return;
    this.clear(elements, oldStart, start);
    this.clear(elements, end, oldStart + length);
    shrinkIfSparse(m.length(elements), length, length + growth, () => this.reallocate(owner, 0, 0));
  }

  /** Finishes a write that was cut short. */
  repair(owner: Ref): void {
    const { m } = this;
    if (m.getRef(owner, LIST_SPLICE) !== 0) this.finishSplice(owner);
    const elements = m.getRef(owner, CONTENT);
    this.clear(elements, 0, m.getI32(elements, ELEMENTS_START));
    this.clear(elements, m.getI32(elements, ELEMENTS_END), m.length(elements));
  }

  /** Any step can be done twice: an element is overwritten only after DONE has recorded its move. */
  private finishSplice(owner: Ref): void {
    const { m } = this;
    const splice = m.getRef(owner, LIST_SPLICE);
    const elements = m.getRef(owner, CONTENT);
    const from = m.getI32(splice, SPLICE_FROM);
    const to = m.getI32(splice, SPLICE_TO);
    const count = m.getI32(splice, SPLICE_COUNT);
    for (let done = m.getI32(splice, SPLICE_DONE); done < count; done++) {
      const i = to > from ? count - 1 - done : done;
      m.setRef(elements, elementAt(to + i), m.getRef(elements, elementAt(from + i)));
      m.setI32(splice, SPLICE_DONE, done + 1);
    }
    const position = m.getI32(splice, SPLICE_POSITION);
    for (let i = 0; i < m.length(splice); i++) {
      m.storeRef(elements, elementAt(position + i), m.getRef(splice, SPLICE_ITEMS + i * SLOT));
    }
    m.setI32(elements, ELEMENTS_START, m.getI32(splice, SPLICE_START));
    m.setI32(elements, ELEMENTS_END, m.getI32(splice, SPLICE_END));
    m.storeRef(owner, LIST_SPLICE, 0);
  }

  private clear(elements: Ref, from: number, to: number): void {
    for (let position = from; position < to; position++) this.m.setRef(elements, elementAt(position), ABSENT);
  }

  /** Makes room for so many more elements before the first and after the last. */
  private reserve(owner: Located, before: number, after: number): void {
    const { m } = this;
    const elements = m.getRef(owner.ref, CONTENT);
    const fits =
      before <= m.getI32(elements, ELEMENTS_START) &&
      after <= m.length(elements) - m.getI32(elements, ELEMENTS_END);
    if (!fits) this.reallocate(owner, before, after);
  }

  /** The end that does not grow keeps some of its room, or writes at alternate ends would each copy the list. */
  private reallocate(owner: Located, before: number, after: number): void {
    const { m } = this;
    const old = m.getRef(owner.ref, CONTENT);
    const start = m.getI32(old, ELEMENTS_START);
    const count = m.getI32(old, ELEMENTS_END) - start;
    const spare = (count >> 1) + MIN_SPARE;
    const front = before > 0 ? Math.max(before, spare) : Math.min(start, spare);
    const back = after > 0 ? Math.max(after, spare) : Math.min(m.length(old) - start - count, spare);
    const fresh = m.allocArray(this.space.types.elements, front + count + back);
    m.copyElements(fresh, front, m.getRef(owner.ref, CONTENT), start, count);
    m.setI32(fresh, ELEMENTS_START, front);
    m.setI32(fresh, ELEMENTS_END, front + count);
    m.storeRef(owner.ref, CONTENT, fresh);
  }
}
