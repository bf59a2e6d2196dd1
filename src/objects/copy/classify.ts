// What kind of thing a JS object is, also when it comes from another realm, such as a `vm` context or a frame.

import { BlockingQueue, ConcurrentMap, Lock } from "../concurrent.js";
import type { Kind } from "../heap/layout.js";
import { TYPED_ARRAYS } from "../heap/numeric.js";
import { schemaOfPrototype } from "../schema.js";

/** Whether a built-in method accepts `value` as its receiver, which no imitation can arrange. */
function accepts(method: (this: never, key?: never) => unknown, value: object): boolean {
  try {
    Reflect.apply(method, value, []);
    return true;
  } catch {
    return false;
  }
}

/** Such as "Uint8Array", also for a subclass like Buffer. */
export function typedArrayName(value: object): string {
  return Reflect.get(Uint8Array.prototype, Symbol.toStringTag, value);
}

/** Undefined for an object that cannot be stored. */
export function classify(value: object): Kind | undefined {
  if (Array.isArray(value)) return "array";
  const prototype: object | null = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return "object";
  if (schemaOfPrototype(prototype)) return "struct";
  if (TYPED_ARRAYS.has(typedArrayName(value))) return "typedArray";
  if (value instanceof ConcurrentMap) return "concurrentMap";
  if (value instanceof BlockingQueue) return "queue";
  if (value instanceof Lock) return "lock";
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
