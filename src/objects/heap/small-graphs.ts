// Copies out a small graph of objects, arrays, dates and primitives, such as one record. It is specialised by hand,
// and takes less than half the time of the general copy.
//
// It reaches no safepoint, so it needs no roots and can tell objects apart by address. It checks the versions of
// all containers together at the end, and gives up on anything unusual. Giving up has no effect but the lost time.

import type { HeapType, Ref } from "../../index.js";
import type { Values } from "./builder.js";
import { fence } from "./guard.js";
import { ALIASED, CONTENT, ELEMENTS_END, ELEMENTS_START, SLOT, VERSION, WRITING } from "./layout.js";
import { elementAt } from "./lists.js";
import type { Model } from "./model.js";
import { isPrimitiveKind } from "./primitives.js";
import { valueAt } from "./records.js";
import { ABSENT, immediateValue, isReference } from "./words.js";
import type { Word } from "./words.js";

const MAX_OBJECTS = 64;
const MAX_ELEMENTS = 256;
/** A date has no version, and gets this. */
const NO_VERSION = -1;

export interface SmallGraphs {
  /**
   * Returns undefined if it gives up. With `isPart`, the graph is part of a larger copy, which has to be told of any
   * object that it may meet again, so this gives up on those.
   */
  copy(root: Ref, isPart: boolean): object | undefined;
  /** How many objects the last call visited. */
  visited(): number;
}

export function smallGraphsOf(model: Model): SmallGraphs {
  const { guard, primitives, shapes, types } = model;
  const { getRef, getI32, getF64, loadI32, same, typeOf } = model.m;
  const refs = new Uint32Array(MAX_OBJECTS);
  const versions = new Int32Array(MAX_OBJECTS);
  /** Only the copies that may be asked for again are here: that of the root, and those of aliased objects. */
  const copies = new Array<object | undefined>(MAX_OBJECTS).fill(undefined);
  let count = 0;
  let isPart = false;
  let failed = false;
  // The slot that `values` reads next.
  let holder = 0 as Ref;
  let offset = 0;

  const values: Values = {
    next() {
      const object = holder;
      const slot = offset;
      const value = decode(getRef(object, slot));
      holder = object;
      offset = slot + SLOT;
      return value;
    },
  };

  function decode(word: Word): unknown {
    if (!isReference(word)) return immediateValue(word);
    const type = typeOf(word);
    if (type === types.latin1) return primitives.widen(word);
    if (type === types.number) return getF64(word, 0);
    if (type === types.object || type === types.array || type === types.date) return visit(word, type);
    const kind = model.kindOf(word);
    return isPrimitiveKind(kind) ? primitives.decode(word, kind) : giveUp();
  }

  function giveUp(): undefined {
    failed = true;
  }

  function visit(ref: Ref, type: HeapType): object | undefined {
    if (failed || count === MAX_OBJECTS) return giveUp();
    const isAliased = type === types.date || (getI32(ref, VERSION) & ALIASED) !== 0;
    if (isAliased && isPart) return giveUp();
    const candidates = isAliased ? count : Math.min(count, 1);
    for (let i = 0; i < candidates; i++) if (same(refs[i] as Ref, ref)) return copies[i] ?? giveUp();
    const index = count++;
    const kept = isAliased || (index === 0 && !isPart) ? index : -1;
    refs[index] = ref;
    copies[index] = undefined;
    versions[index] = type === types.date ? NO_VERSION : guard.beginRead(ref);
    if (type === types.date) return keep(new Date(getF64(ref, 0)), kept);
    if (versions[index] & WRITING) return giveUp();
    return type === types.object ? copyObject(ref, kept) : copyArray(ref, kept);
  }

  function keep<T extends object>(copy: T, index: number): T {
    if (index >= 0) copies[index] = copy;
    return copy;
  }

  function copyObject(ref: Ref, kept: number): object | undefined {
    const content = getRef(ref, CONTENT);
    if (typeOf(content) !== types.shape) return giveUp();
    const { keys, builder } = shapes.read(content);
    // The parts of a large copy lie in the order in which they are read, and the processor prefetches those itself.
    if (!isPart) model.prefetch(ref, valueAt(0), keys.length);
    const copy = keep(builder.create(), kept);
    holder = ref;
    offset = valueAt(0);
    builder.fill(copy, values);
    return copy;
  }

  function copyArray(ref: Ref, kept: number): object | undefined {
    const elements = getRef(ref, CONTENT);
    const start = getI32(elements, ELEMENTS_START);
    const length = getI32(elements, ELEMENTS_END) - start;
    if (length < 0 || length > MAX_ELEMENTS) return giveUp();
    const copy = keep(new Array<unknown>(length), kept);
    for (let i = 0; i < length && !failed; i++) {
      const word = getRef(elements, elementAt(start + i));
      if (word !== ABSENT) copy[i] = decode(word);
    }
    return copy;
  }

  function isUnchanged(): boolean {
    fence();
    for (let i = 0; i < count; i++) {
      if (versions[i] !== NO_VERSION && (loadI32(refs[i] as Ref, VERSION) & ~ALIASED) !== versions[i])
        return false;
    }
    return true;
  }

  return {
    copy(root, asPart) {
      count = 0;
      isPart = asPart;
      failed = false;
      const copy = decode(root) as object;
      for (let i = 0; i < count; i++) copies[i] = undefined;
      return !failed && isUnchanged() ? copy : undefined;
    },
    visited: () => count,
  };
}
