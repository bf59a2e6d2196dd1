// What kind of thing a JS object is, also when it comes from another realm, such as a `vm` context or a frame.

import { SgenError } from "../../index.js";
import { ConcurrentMap } from "../classes/concurrent-map.js";
import { Lock } from "../classes/lock.js";
import { LruCache } from "../classes/lru-cache.js";
import { BlockingQueue } from "../classes/queue.js";
import { describe } from "../errors.js";
import type { Kind } from "../heap/layout.js";
import { TYPED_ARRAYS } from "../heap/numeric.js";
import type { Scalars } from "../heap/numeric.js";
import { schemaOfPrototype } from "../schema.js";

/** No call lists the named properties of a typed array without its elements, so only short ones are searched. */
const SEARCHED_LENGTH = 256;
const QUEUE_PROPERTIES = Object.keys(new BlockingQueue());

/** Whether a built-in method accepts `value` as its receiver, which no imitation can arrange. */
function accepts(method: (this: never, key?: never) => unknown, value: object): boolean {
  try {
    Reflect.apply(method, value, []);
    return true;
  } catch {
    return false;
  }
}

/** Returns the name of the built-in class, so "Uint8Array" for a Buffer too. */
export function typedArrayName(value: object): string {
  return Reflect.get(Uint8Array.prototype, Symbol.toStringTag, value);
}

/** Returns undefined for an object that cannot be stored. */
export function classify(value: object): Kind | undefined {
  if (Array.isArray(value)) return "array";
  const prototype: object | null = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return "object";
  if (schemaOfPrototype(prototype)) return "struct";
  if (TYPED_ARRAYS.has(typedArrayName(value))) return "typedArray";
  if (value instanceof ConcurrentMap) return "concurrentMap";
  if (value instanceof BlockingQueue) return "queue";
  if (value instanceof Lock) return "lock";
  if (value instanceof LruCache) return "cache";
  switch (Object.prototype.toString.call(value)) {
    case "[object Map]":
      return accepts(Map.prototype.has, value) ? "map" : undefined;
    case "[object Set]":
      return accepts(Set.prototype.has, value) ? "set" : undefined;
    case "[object Date]":
      return accepts(Date.prototype.getTime, value) ? "date" : undefined;
    default:
      return Object.getPrototypeOf(prototype) === null && prototype.constructor?.name === "Object"
        ? "object"
        : undefined;
  }
}

/** An own enumerable property that the heap has no place for, such as an array's `index` or a subclass's field. */
export function strayProperty(value: object, kind: Kind): string | symbol | undefined {
  const symbols = Object.getOwnPropertySymbols(value);
  const symbol =
    symbols.length > 0 && symbols.find((key) => Object.prototype.propertyIsEnumerable.call(value, key));
  if (symbol) return symbol;
  switch (kind) {
    case "object":
    case "struct":
      return undefined;
    case "array":
      return keyAfter(value, countElements(value as unknown[]));
    case "typedArray": {
      const { length, constructor } = value as Scalars;
      const isSubclass = constructor.name !== typedArrayName(value) && constructor.name !== "Buffer";
      return isSubclass || length <= SEARCHED_LENGTH ? keyAfter(value, length) : undefined;
    }
    default:
      return Object.keys(value).find((key) => kind !== "queue" || !QUEUE_PROPERTIES.includes(key));
  }
}

function countElements(array: readonly unknown[]): number {
  let count = 0;
  for (let i = 0; i < array.length; i++) if (array[i] !== undefined || i in array) count++;
  return count;
}

/** Counting the values is ten times as fast as listing the keys, which makes a string of each index. */
function keyAfter(list: object, elements: number): string | undefined {
  return Object.values(list).length > elements ? Object.keys(list)[elements] : undefined;
}

export function describeProperty(key: string | symbol, owner: object): string {
  return `the property ${typeof key === "string" ? describe(key) : String(key)} of ${describe(owner)}`;
}

/** Checks an object that was stored earlier, and may have gained such a property since. */
export function refuseStrayProperty(value: object, kind: Kind): void {
  const key = strayProperty(value, kind);
  if (key === undefined) return;
  throw new SgenError(
    "BAD_VALUE",
    `Cannot store ${describeProperty(key, value)}, added after it was assigned`,
  );
}
