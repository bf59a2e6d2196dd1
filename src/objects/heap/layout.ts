// The heap types of this layer, and their fields as payload offsets.

import type { Heap, HeapType } from "../../index.js";
import { TYPED_ARRAYS } from "./numeric.js";

const NAMESPACE = "Objects";
export const STRUCT_NAMESPACE = "Objects.Struct";
export const SLOT = 4;

// Objects, arrays, maps, sets and queues all start alike. Writers hold the lock; readers never take it.
/** An object's shape or table, an array's or queue's elements, a map's or set's table. */
export const CONTENT = 0;
export const LOCK = 4;
const CONTAINER = { size: 8, refs: [CONTENT] };

/** An object's values, in the order of its shape's keys. They are cleared once it has a table. */
export const OBJECT_VALUES = 8;

/** F64. Never changes, and never stands for other keys. */
export const SHAPE_ID = 0;
export const SHAPE_KEYS = 8;

/** The elements in use are those from START up to END. The rest are absent. */
export const ELEMENTS_START = 0;
export const ELEMENTS_END = 4;
export const ELEMENTS_FIRST = 8;

/** Entries ever appended, and those of them that are not deleted. */
export const TABLE_USED = 0;
export const TABLE_LIVE = 4;
/** F64. The serial number of the latest entry. */
export const TABLE_SERIAL = 8;
export const TABLE_ENTRIES = 16;
export const ENTRY_KEY = 0;
export const ENTRY_VALUE = 4;
export const ENTRY_HASH = 8;
/** A link is an entry's offset, or 0 for none. It always leads to an earlier entry. */
export const ENTRY_NEXT = 12;
/** F64. It grows with each entry and survives a rebuild, so that an iterator can find its place again. */
export const ENTRY_SERIAL = 16;
/** The first link of the bucket that has this entry's index. */
export const ENTRY_BUCKET = 24;
export const ENTRY_SIZE = 32;

/** A condition variable. It and the rest are guarded by LOCK. */
export const QUEUE_CHANGED = 8;
export const QUEUE_CLOSED = 12;
/** F64. Never changes. */
export const QUEUE_CAPACITY = 16;

/** A concurrent map is this many maps, picked by the top bits of a key's hash. */
export const STRIPE_BITS = 4;
export const STRIPES = 1 << STRIPE_BITS;

/** Maps from a name to its value, and from a struct's name to its fields. */
export const ROOT_NAMES = 0;
export const ROOT_SCHEMAS = 4;
export const ROOT_SHAPES = 8;
/** Seeds the hash of keys, so that input cannot be chosen to collide. */
export const ROOT_SEED = 12;
/** I64, added to atomically. */
export const ROOT_SHAPE_COUNT = 16;

type TypeName =
  | ("number" | "latin1" | "utf16" | "bigint")
  | ("object" | "array" | "map" | "set" | "date" | "concurrentMap" | "queue" | "lock")
  | ("shape" | "elements" | "table" | "slots" | "box" | "root");

export type Kind = TypeName | "typedArray" | "struct";
export type Types = Readonly<Record<TypeName, HeapType>>;

export function defineTypes(heap: Heap): Types {
  const namespace = NAMESPACE;
  const fixed = (name: string, layout: { size: number; refs?: number[] }): HeapType =>
    heap.defineType({ name, namespace, ...layout });
  const slots = (name: string, prefix: { size: number; refs?: number[] }): HeapType =>
    heap.defineArrayType({ name, namespace, prefix, elementSize: SLOT, refs: [0] });
  return {
    number: fixed("Number", { size: 8 }),
    latin1: heap.defineArrayType({ name: "Latin1String", namespace, elementSize: 1 }),
    utf16: heap.defineStringType({ name: "String", namespace }),
    /** Its hexadecimal digits, after a minus sign if it is negative. */
    bigint: heap.defineArrayType({ name: "BigInt", namespace, elementSize: 1 }),
    object: slots("Object", CONTAINER),
    array: fixed("Array", CONTAINER),
    map: fixed("Map", CONTAINER),
    set: fixed("Set", CONTAINER),
    date: fixed("Date", { size: 8 }),
    concurrentMap: slots("ConcurrentMap", { size: 0 }),
    queue: fixed("BlockingQueue", { size: 24, refs: [CONTENT] }),
    lock: fixed("Lock", { size: 8 }),

    shape: slots("Shape", { size: SHAPE_KEYS }),
    elements: slots("Elements", { size: ELEMENTS_FIRST }),
    table: heap.defineArrayType({
      name: "Table",
      namespace,
      prefix: { size: TABLE_ENTRIES },
      elementSize: ENTRY_SIZE,
      refs: [ENTRY_KEY, ENTRY_VALUE],
    }),
    slots: slots("Slots", { size: 0 }),
    /** What a handle of this layer points to: one word. */
    box: fixed("Retained", { size: SLOT, refs: [0] }),
    root: fixed("Store", { size: 24, refs: [ROOT_NAMES, ROOT_SCHEMAS, ROOT_SHAPES] }),
  };
}

/** By the name of the typed array's class, which is also the type's name. */
export function defineTypedArrays(heap: Heap): Record<string, HeapType> {
  const types: Record<string, HeapType> = {};
  for (const [name, { size }] of TYPED_ARRAYS) {
    types[name] = heap.defineArrayType({ name, namespace: NAMESPACE, elementSize: size });
  }
  return types;
}
