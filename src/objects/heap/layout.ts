// The heap types of this layer, and their fields as payload offsets.

import type { Heap, HeapType } from "../../index.js";
import { TYPED_ARRAYS } from "./numeric.js";

const NAMESPACE = "Objects";
export const STRUCT_NAMESPACE = "Objects.Struct";
export const SLOT = 4;

// Containers (objects, arrays, maps, sets, queues and caches) all start alike. See guard.ts for the protocol.
/** An object's shape or table, an array's or queue's elements, or the table of a map, set or cache. */
export const CONTENT = 0;
export const LOCK = 4;
/** The two flags below, and above them a count of finished writes. It changes only atomically once it is shared. */
export const VERSION = 8;
/** More than one slot may refer to the container, so a copy has to remember that it has been there. */
export const ALIASED = 1;
/** A write is in progress, or was cut short. Adding it a second time clears it and counts the write. */
export const WRITING = 2;
const CONTAINER = { size: 12, refs: [CONTENT] };

/** An object's values, in the order of its shape's keys. They are cleared once it has a table. */
export const OBJECT_VALUES = 12;

/** The splice that an array or a queue has committed to and not yet finished. */
export const LIST_SPLICE = 12;

/** An F64 that is unique in the heap, so that a thread can cache what a shape stands for. */
export const SHAPE_ID = 0;
export const SHAPE_KEYS = 8;

/** The elements in use are those from START up to END. Between writes the rest are absent. */
export const ELEMENTS_START = 0;
export const ELEMENTS_END = 4;
export const ELEMENTS_FIRST = 8;

/** A splice moves COUNT elements from position FROM to position TO, and has moved DONE of them. */
export const SPLICE_FROM = 0;
export const SPLICE_TO = 4;
export const SPLICE_COUNT = 8;
export const SPLICE_DONE = 12;
/** It then writes its items from POSITION on, and gives the elements these bounds. */
export const SPLICE_POSITION = 16;
export const SPLICE_START = 20;
export const SPLICE_END = 24;
export const SPLICE_ITEMS = 28;

/** These count the entries that were ever appended, and those of them that are not deleted. */
export const TABLE_USED = 0;
export const TABLE_LIVE = 4;
/** F64. The serial number of the latest entry. */
export const TABLE_SERIAL = 8;
/** Every entry before this index is deleted. */
export const TABLE_FIRST = 16;
/** For each bucket, the link to its newest entry. They are an array of their own, which stays in the cache. */
export const TABLE_BUCKETS = 20;
export const TABLE_ENTRIES = 24;
export const ENTRY_KEY = 0;
export const ENTRY_VALUE = 4;
export const ENTRY_HASH = 8;
/** A link is an entry's offset, or 0 for none. It always leads to an earlier entry. */
export const ENTRY_NEXT = 12;
/** F64. It grows with each entry and survives a rebuild, so that an iterator can find its place again. */
export const ENTRY_SERIAL = 16;
export const ENTRY_SIZE = 24;

/** A condition variable. It and CLOSED are guarded by LOCK. */
export const QUEUE_CHANGED = 16;
export const QUEUE_CLOSED = 20;
/** F64. Never changes. */
export const QUEUE_CAPACITY = 24;

/** A user's lock has this beside its LOCK. See views/lock.ts. */
export const LOCK_STATE = 0;

/** The item that eviction looks at next, and the item that expires next. Each is part of a ring of all items. */
export const CACHE_HAND = 12;
export const CACHE_OLDEST = 16;
/** F64s. The three limits never change, and are infinite if they were left out. */
export const CACHE_MAX_ENTRIES = 24;
export const CACHE_MAX_BYTES = 32;
export const CACHE_TTL = 40;
export const CACHE_BYTES = 48;
export const CACHE_EVICTIONS = 56;
/** Readers count in one of several tallies, each on a cache line of its own. A count is a low and a high I32. */
export const CACHE_TALLIES = 128;
export const TALLIES = 8;
export const TALLY_SIZE = 64;
export const TALLY_HITS = 0;
export const TALLY_MISSES = 8;

/** The value of a cache's entry is an item. Only USED and the links of the two rings ever change. */
export const ITEM_VALUE = 0;
export const ITEM_HASH = 4;
/** F64: a time as `Date.now` gives it. */
export const ITEM_EXPIRES = 8;
export const ITEM_BYTES = 16;
export const ITEM_USED = 20;
/** Each is the next item of a ring, followed by the previous one. */
export const ITEM_BY_USE = 24;
export const ITEM_BY_AGE = 32;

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
/** Counts the writes to all dates, so that a thread can tell cheaply that its views of dates are current. */
export const ROOT_DATE_WRITES = 24;

type TypeName =
  | ("number" | "latin1" | "utf16" | "bigint")
  | ("object" | "array" | "map" | "set" | "date" | "concurrentMap" | "queue" | "lock" | "cache")
  | ("shape" | "elements" | "splice" | "table" | "buckets" | "item" | "slots" | "weakSlots" | "box" | "root");

export type Kind = TypeName | "typedArray" | "struct";
export type Types = Readonly<Record<TypeName | "bareObject", HeapType>>;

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
    /** An object with no prototype. Its kind is "object". */
    bareObject: slots("BareObject", CONTAINER),
    array: fixed("Array", { size: 16, refs: [CONTENT, LIST_SPLICE] }),
    map: fixed("Map", CONTAINER),
    set: fixed("Set", CONTAINER),
    /** Its time as an F64, and a VERSION. */
    date: fixed("Date", { size: 12 }),
    concurrentMap: slots("ConcurrentMap", { size: 0 }),
    queue: fixed("BlockingQueue", { size: 32, refs: [CONTENT, LIST_SPLICE] }),
    lock: fixed("Lock", { size: 8 }),
    cache: fixed("LruCache", {
      size: CACHE_TALLIES + TALLIES * TALLY_SIZE,
      refs: [CONTENT, CACHE_HAND, CACHE_OLDEST],
    }),

    shape: slots("Shape", { size: SHAPE_KEYS }),
    elements: slots("Elements", { size: ELEMENTS_FIRST }),
    splice: slots("Splice", { size: SPLICE_ITEMS }),
    table: heap.defineArrayType({
      name: "Table",
      namespace,
      prefix: { size: TABLE_ENTRIES, refs: [TABLE_BUCKETS] },
      elementSize: ENTRY_SIZE,
      refs: [ENTRY_KEY, ENTRY_VALUE],
    }),
    buckets: heap.defineArrayType({ name: "Buckets", namespace, elementSize: SLOT }),
    item: fixed("CacheItem", {
      size: 40,
      refs: [ITEM_VALUE, ITEM_BY_USE, ITEM_BY_USE + SLOT, ITEM_BY_AGE, ITEM_BY_AGE + SLOT],
    }),
    slots: slots("Slots", { size: 0 }),
    /** Ephemerons with no values: the collector clears a key once nothing else refers to its object. */
    weakSlots: heap.defineArrayType({
      name: "WeakSlots",
      namespace,
      elementSize: 2 * SLOT,
      ephemerons: true,
    }),
    /** What a handle of this layer points to: one word. */
    box: fixed("Retained", { size: SLOT, refs: [0] }),
    root: fixed("Store", { size: 32, refs: [ROOT_NAMES, ROOT_SCHEMAS, ROOT_SHAPES] }),
  };
}

/** Returns the types by the names of the typed arrays' classes, which are also the types' names. */
export function defineTypedArrays(heap: Heap): Record<string, HeapType> {
  const types: Record<string, HeapType> = {};
  for (const [name, { size }] of TYPED_ARRAYS) {
    types[name] = heap.defineArrayType({ name, namespace: NAMESPACE, elementSize: size });
  }
  return types;
}
