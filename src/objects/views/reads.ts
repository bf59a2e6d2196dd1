// Reading a property or an element through a view. It is specialised by hand for the values of a document, which
// saves about a quarter of the time of a loop over one.
//
// It reads raw memory, which is right for any object whose type word is exactly its type's address. One that concurrent
// compaction is moving has another, and goes the general way.

import { ALIGNMENT, LENGTH_WORD, TYPE_WORD } from "../../abi/object.js";
import type { Ref } from "../../index.js";
import { CONTENT, ELEMENTS_END, ELEMENTS_START, LIST_SPLICE, SLOT } from "../heap/layout.js";
import { elementAt } from "../heap/lists.js";
import { valueAt } from "../heap/records.js";
import { ABSENT, immediateValue, isReference, locate } from "../heap/words.js";
import type { Word } from "../heap/words.js";
import type { Host } from "../host.js";
import type { ViewTable } from "./view-table.js";

/** Each takes a view's index in the view table, and gives `missing` where the object has no such value. */
export interface Reads {
  property(index: number, key: string, missing: unknown): unknown;
  /** A hole is not missing, but undefined. */
  element(index: number, position: number, missing: unknown): unknown;
}

export function readsOf(host: Host, views: ViewTable): Reads {
  const { m, model } = host;
  const { lists, records, shapes, types } = model;
  const { u32, i32, f64 } = model.heap.memory;
  const [OBJECT, SHAPE, ARRAY, ELEMENTS, NUMBER] = (
    ["object", "shape", "array", "elements", "number"] as const
  ).map((name) => types[name].address);

  function decode(word: Word): unknown {
    if (!isReference(word)) return immediateValue(word);
    const type = u32[(word >>> 2) + TYPE_WORD];
    if (type === NUMBER) return f64[word >>> 3];
    if (type !== OBJECT || host.links !== undefined) return host.decode(word);
    // An array ends with its identity hash, which is 0 until it is first asked for.
    const end = (valueAt(u32[(word >>> 2) + LENGTH_WORD]) + SLOT + ALIGNMENT - 1) & -ALIGNMENT;
    return views.viewOfPlain(word, i32[((word + end) >>> 2) - 1] || m.hash(word));
  }

  function valueOf(object: Ref, key: string): Word {
    const content = u32[(object + CONTENT) >>> 2] as Ref;
    if (u32[(object >>> 2) + TYPE_WORD] !== OBJECT || u32[(content >>> 2) + TYPE_WORD] !== SHAPE)
      return ABSENT;
    const place = shapes.read(content).indexOf(key);
    return place < 0 ? ABSENT : (u32[(object + valueAt(place)) >>> 2] as Word);
  }

  function elementOf(array: Ref, position: number): Word {
    if (u32[(array >>> 2) + TYPE_WORD] !== ARRAY || u32[(array + LIST_SPLICE) >>> 2] !== 0) return ABSENT;
    const elements = u32[(array + CONTENT) >>> 2];
    const place = i32[(elements + ELEMENTS_START) >>> 2] + position;
    const isPresent =
      u32[(elements >>> 2) + TYPE_WORD] === ELEMENTS && place < i32[(elements + ELEMENTS_END) >>> 2];
    return isPresent ? (u32[(elements + elementAt(place)) >>> 2] as Word) : ABSENT;
  }

  function anyElement(index: number, position: number, missing: unknown): unknown {
    const array = locate(() => views.objects.at(index));
    const word = lists.readIfWithin(array, position);
    return word === undefined ? missing : host.decode(word);
  }

  return {
    property(index, key, missing) {
      m.enter();
      try {
        const object = views.objects.at(index);
        const word = valueOf(object, key) || records.get(object, key);
        return word === ABSENT ? missing : decode(word);
      } finally {
        m.leave();
      }
    },
    element(index, position, missing) {
      m.enter();
      try {
        const word = elementOf(views.objects.at(index), position);
        return word === ABSENT ? anyElement(index, position, missing) : decode(word);
      } finally {
        m.leave();
      }
    },
  };
}
