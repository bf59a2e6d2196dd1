// Copies out a small graph of objects, arrays, dates and primitives, such as one record. It is specialised by hand,
// and takes less than half the time of the general copy.
//
// It reaches no safepoint, so it needs no roots and can tell objects apart by address. It reads raw memory, which is
// right for any object whose type word is exactly its type's address: one that concurrent compaction is moving has
// another. At the end it checks all type words and versions again. It gives up on anything unusual, cycles included,
// which has no effect but the lost time.

import { TYPE_WORD } from "../../abi/object.js";
import type { Ref } from "../../index.js";
import { fence } from "./guard.js";
import { ALIASED, CONTENT, ELEMENTS_END, ELEMENTS_START, VERSION, WRITING } from "./layout.js";
import { elementAt } from "./lists.js";
import type { Model } from "./model.js";
import { isPrimitiveKind } from "./primitives.js";
import { valueAt } from "./records.js";
import { ABSENT, immediateValue, isReference } from "./words.js";
import type { Word } from "./words.js";

const MAX_OBJECTS = 64;
const MAX_ELEMENTS = 256;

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
  const { u32, i32, f64 } = model.heap.memory;
  const [OBJECT, SHAPE, ARRAY, ELEMENTS, DATE, LATIN1, NUMBER] = (
    ["object", "shape", "array", "elements", "date", "latin1", "number"] as const
  ).map((name) => types[name].address);
  const refs = new Uint32Array(MAX_OBJECTS);
  const typeWords = new Uint32Array(MAX_OBJECTS);
  const versions = new Int32Array(MAX_OBJECTS);
  /** The finished copies of aliased objects, which are the only ones that can be asked for again. */
  const copies = new Array<object | undefined>(MAX_OBJECTS).fill(undefined);
  let count = 0;
  let isPart = false;
  let failed = false;

  const typeWordOf = (ref: number): number => u32[(ref >>> 2) + TYPE_WORD];

  function read(slot: number): unknown {
    const word = u32[slot] as Word;
    if (!isReference(word)) return immediateValue(word);
    const type = typeWordOf(word);
    if (type === LATIN1) return primitives.widen(word);
    return type === NUMBER ? f64[word >>> 3] : visit(word, type);
  }

  function giveUp(): undefined {
    failed = true;
  }

  function visit(ref: Ref, type: number): unknown {
    if (type !== OBJECT && type !== ARRAY && type !== DATE) {
      const kind = model.kindOf(ref);
      return isPrimitiveKind(kind) ? primitives.decode(ref, kind) : giveUp();
    }
    const flags = i32[(ref + VERSION) >>> 2];
    const isAliased = (flags & ALIASED) !== 0;
    if (failed || count === MAX_OBJECTS || (isAliased && isPart)) return giveUp();
    for (let i = 0; isAliased && i < count; i++) if (refs[i] === ref) return copies[i] ?? giveUp();
    const index = count++;
    refs[index] = ref;
    typeWords[index] = type;
    versions[index] = flags === 0 ? 0 : guard.beginRead(ref);
    if (versions[index] & WRITING) return giveUp();
    const copy =
      type === OBJECT ? copyObject(ref) : type === ARRAY ? copyArray(ref) : new Date(f64[ref >>> 3]);
    if (isAliased) copies[index] = copy;
    return copy;
  }

  function copyObject(ref: Ref): object | undefined {
    const content = u32[(ref + CONTENT) >>> 2] as Ref;
    if (typeWordOf(content) !== SHAPE) return giveUp();
    const { keys, builder } = shapes.read(content);
    // The parts of a large copy lie in the order in which they are read, and the processor prefetches those itself.
    if (!isPart) model.prefetch(ref, valueAt(0), keys.length);
    return builder.build(read, (ref + valueAt(0)) >>> 2);
  }

  function copyArray(ref: Ref): object | undefined {
    const elements = u32[(ref + CONTENT) >>> 2];
    const start = i32[(elements + ELEMENTS_START) >>> 2];
    const length = i32[(elements + ELEMENTS_END) >>> 2] - start;
    if (typeWordOf(elements) !== ELEMENTS || length < 0 || length > MAX_ELEMENTS) return giveUp();
    const first = (elements + elementAt(start)) >>> 2;
    const copy = new Array<unknown>(length);
    for (let i = 0; i < length && !failed; i++) if (u32[first + i] !== ABSENT) copy[i] = read(first + i);
    return copy;
  }

  function isUnchanged(): boolean {
    fence();
    for (let i = 0; i < count; i++) {
      const ref = refs[i];
      if (typeWordOf(ref) !== typeWords[i] || (i32[(ref + VERSION) >>> 2] & ~ALIASED) !== versions[i])
        return false;
    }
    return true;
  }

  return {
    copy(root, asPart) {
      for (let i = 0; i < count; i++) copies[i] = undefined;
      count = 0;
      isPart = asPart;
      failed = false;
      const copy = visit(root, typeWordOf(root)) as object;
      return !failed && isUnchanged() ? copy : undefined;
    },
    visited: () => count,
  };
}
