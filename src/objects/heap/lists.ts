// The storage of arrays and queues: an owner, and its elements in an object that is replaced when they outgrow it.
//
// Readers take no lock. START and END live with the elements and never exceed their number, so whatever a racing
// reader sees of the two, it stays in bounds. Writers hold the owner's lock.

import type { HeapType, Mutator, Ref } from "../../index.js";
import { CONTENT, ELEMENTS_END, ELEMENTS_FIRST, ELEMENTS_START, SLOT } from "./layout.js";
import type { Space } from "./space.js";
import { ABSENT } from "./words.js";
import type { Located, Word } from "./words.js";

const SPARE = 4;

export function elementAt(position: number): number {
  return ELEMENTS_FIRST + position * SLOT;
}

export class Lists {
  private readonly m: Mutator;

  constructor(private readonly space: Space) {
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

  length(owner: Ref): number {
    const { m } = this;
    const elements = m.loadRef(owner, CONTENT);
    return Math.max(0, m.loadI32(elements, ELEMENTS_END) - m.getI32(elements, ELEMENTS_START));
  }

  get(owner: Ref, index: number): Word {
    const { m } = this;
    const elements = m.loadRef(owner, CONTENT);
    const position = m.getI32(elements, ELEMENTS_START) + index;
    return position < m.length(elements) ? m.loadRef(elements, elementAt(position)) : ABSENT;
  }

  /** May allocate, to reach an index past the end. */
  set(owner: Located, index: number, value: Located): void {
    const { m } = this;
    this.reserve(owner, index + 1);
    const elements = m.getRef(owner.ref, CONTENT);
    const position = m.getI32(elements, ELEMENTS_START) + index;
    m.storeRef(elements, elementAt(position), value.ref);
    if (position >= m.getI32(elements, ELEMENTS_END)) m.storeI32(elements, ELEMENTS_END, position + 1);
  }

  resize(owner: Located, length: number): void {
    const { m } = this;
    this.reserve(owner, length);
    const elements = m.getRef(owner.ref, CONTENT);
    const end = m.getI32(elements, ELEMENTS_START) + length;
    const oldEnd = m.exchangeI32(elements, ELEMENTS_END, end);
    for (let position = end; position < oldEnd; position++) m.setRef(elements, elementAt(position), ABSENT);
  }

  /** Replaces `count` elements from `index` on, which must exist, with `items`. If it fails, nothing has changed. */
  splice(owner: Located, index: number, count: number, items: readonly Located[]): void {
    const { m } = this;
    if (index === 0 && items.length === 0) return this.dropFirst(m.getRef(owner.ref, CONTENT), count);
    const length = this.length(owner.ref);
    const growth = items.length - count;
    this.reserve(owner, length + growth);
    const elements = m.getRef(owner.ref, CONTENT);
    const start = m.getI32(elements, ELEMENTS_START);
    if (growth !== 0) this.slide(elements, start + index + count, start + length, growth);
    items.forEach((item, i) => m.storeRef(elements, elementAt(start + index + i), item.ref));
    this.resize(owner, length + growth);
  }

  private dropFirst(elements: Ref, count: number): void {
    const start = this.m.addI32(elements, ELEMENTS_START, count);
    for (let i = 0; i < count; i++) this.m.setRef(elements, elementAt(start + i), ABSENT);
  }

  /** Slot by slot, since a bulk copy may go byte by byte, and a racing reader would see half a reference. */
  private slide(elements: Ref, from: number, to: number, distance: number): void {
    const { m } = this;
    for (let i = 0; i < to - from; i++) {
      const position = distance > 0 ? to - 1 - i : from + i;
      m.setRef(elements, elementAt(position + distance), m.getRef(elements, elementAt(position)));
    }
  }

  private reserve(owner: Located, length: number): void {
    const { m } = this;
    let old = m.getRef(owner.ref, CONTENT);
    const start = m.getI32(old, ELEMENTS_START);
    if (start + length <= m.length(old)) return;
    const count = m.getI32(old, ELEMENTS_END) - start;
    const fresh = m.allocArray(this.space.types.elements, Math.max(length, count + (count >> 1) + SPARE));
    old = m.getRef(owner.ref, CONTENT);
    m.copyElements(fresh, 0, old, start, count);
    m.setI32(fresh, ELEMENTS_END, count);
    m.storeRef(owner.ref, CONTENT, fresh);
  }
}
