// Copies out a small graph of objects, arrays, dates and primitives, such as one record. It is specialised by hand,
// and takes less than half the time of the general copy.
//
// It reaches no safepoint, so it needs no roots and can tell objects apart by address. It checks the versions of
// all containers together at the end, and gives up on anything unusual. Giving up has no effect but the lost time.

import type { Ref } from "../../index.js";
import type { Values } from "./builder.js";
import { fence } from "./guard.js";
import { ALIASED, CONTENT, ELEMENTS_END, ELEMENTS_START, SLOT, VERSION, WRITING } from "./layout.js";
import { elementAt } from "./lists.js";
import type { Model } from "./model.js";
import { isPrimitiveKind } from "./primitives.js";
import { valueAt } from "./records.js";
import { ABSENT, immediateValue, isReference } from "./words.js";
import type { Word } from "./words.js";

const NONE: object[] = [];
const MAX_OBJECTS = 64;
const MAX_ELEMENTS = 256;
/** A date has no version, and gets this. Its ALIASED bit is set, since a date cannot record that it has one reference. */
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
  const { primitives, shapes, types } = model;
  const { getRef, getI32, getF64, loadI32, same, typeOf } = model.m;
  const refs = new Uint32Array(MAX_OBJECTS);
  const versions = new Int32Array(MAX_OBJECTS);
  let copies: object[] = [];
  let isPart = false;
  let failed = false;
  // The slot that `values` reads next.
  let holder = 0 as Ref;
  let offset = 0;

  const values: Values = {
    next() {
      const [object, slot] = [holder, offset];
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
    if (type === types.object || type === types.array || type === types.date) return visit(word);
    const kind = model.kindOf(word);
    return isPrimitiveKind(kind) ? primitives.decode(word, kind) : giveUp();
  }

  function giveUp(): undefined {
    failed = true;
  }

  function visit(ref: Ref): object | undefined {
    const count = copies.length;
    if (failed || count === MAX_OBJECTS) return giveUp();
    const type = typeOf(ref);
    const flags = type === types.date ? NO_VERSION : getI32(ref, VERSION);
    if (flags & ALIASED) {
      if (isPart) return giveUp();
      for (let i = 0; i < count; i++) if (same(refs[i] as Ref, ref)) return copies[i];
    } else if (count > 0 && same(refs[0] as Ref, ref)) return copies[0];
    refs[count] = ref;
    if (type === types.date) {
      versions[count] = NO_VERSION;
      return (copies[count] = new Date(getF64(ref, 0)));
    }
    versions[count] = model.guard.beginRead(ref);
    if (versions[count] & WRITING) return giveUp();
    return type === types.object ? copyObject(ref) : copyArray(ref);
  }

  function copyObject(ref: Ref): object | undefined {
    const content = getRef(ref, CONTENT);
    if (typeOf(content) !== types.shape) return giveUp();
    const { keys, builder } = shapes.read(content);
    for (let i = 0; i < keys.length; i++) model.prefetch(getRef(ref, valueAt(i)));
    const copy = builder.create();
    copies.push(copy);
    holder = ref;
    offset = valueAt(0);
    builder.fill(copy, values);
    return copy;
  }

  function copyArray(ref: Ref): object | undefined {
    const elements = getRef(ref, CONTENT);
    const start = getI32(elements, ELEMENTS_START);
    const length = getI32(elements, ELEMENTS_END) - start;
    if (length < 0 || length > MAX_ELEMENTS) return giveUp();
    const copy = new Array<unknown>(length);
    copies.push(copy);
    for (let i = 0; i < length && !failed; i++) {
      const word = getRef(elements, elementAt(start + i));
      if (word !== ABSENT) copy[i] = decode(word);
    }
    return copy;
  }

  function isUnchanged(): boolean {
    fence();
    for (let i = 0; i < copies.length; i++) {
      if (versions[i] !== NO_VERSION && (loadI32(refs[i] as Ref, VERSION) & ~ALIASED) !== versions[i])
        return false;
    }
    return true;
  }

  let visited = 0;
  return {
    copy(root, asPart) {
      copies = [];
      isPart = asPart;
      failed = false;
      const copy = decode(root) as object;
      const isGood = !failed && isUnchanged();
      visited = copies.length;
      copies = NONE;
      return isGood ? copy : undefined;
    },
    visited: () => visited,
  };
}
