// What the views that are proxies have in common.

import { SgenError } from "../../index.js";
import { cellOf, INSPECT, KeyedCell } from "../cell.js";
import type { Cell } from "../cell.js";
import { describe, unsupported } from "../errors.js";
import { ANYTHING } from "../heap/words.js";

const MAX_INDEX = 2 ** 32 - 2;
const ZERO = "0".charCodeAt(0);

/** A proxy's target is its cell, or stands for it. It holds none of the object's data. */
export interface Target<C extends Cell> {
  readonly cell: C;
}

/** For a target: `console.log` looks past the traps, and calls this on the proxy or on the target. */
export function inspectTarget(this: Target<Cell>, depth: number | null): unknown {
  return (cellOf(this) ?? this.cell).inspect(depth);
}

/** A cell that is the target of its own view, which saves an object for each. */
export abstract class TargetCell extends KeyedCell {
  get cell(): this {
    return this;
  }

  get [INSPECT](): typeof inspectTarget {
    return inspectTarget;
  }
}

/** The array index that a property key spells, or -1. */
export function toIndex(key: string | symbol): number {
  if (typeof key !== "string" || key === "" || (key.length > 1 && key.charCodeAt(0) === ZERO)) return -1;
  let index = 0;
  for (let i = 0; i < key.length; i++) {
    const digit = key.charCodeAt(i) - ZERO;
    if (digit < 0 || digit > 9) return -1;
    index = index * 10 + digit;
  }
  return index <= MAX_INDEX ? index : -1;
}

export function checkIndex(key: unknown): number {
  const index = toIndex(typeof key === "number" ? String(key) : (key as string));
  if (index >= 0) return index;
  throw new SgenError(
    "BAD_ARGUMENT",
    `A shared array has elements only, and ${describe(key)} is not an index`,
  );
}

/** A position as the array methods take it: a negative one counts from the end. */
export function clampIndex(position: number, length: number): number {
  const whole = Math.trunc(position) || 0;
  return whole < 0 ? Math.max(0, length + whole) : Math.min(whole, length);
}

export function dataProperty(value: unknown): PropertyDescriptor {
  return { value, writable: true, enumerable: true, configurable: true };
}

/** The value that `defineProperty` stores. An attribute that is left out is false, unless the property exists. */
export function definedValue({ view }: Cell, key: string | symbol, descriptor: PropertyDescriptor): unknown {
  const { writable, enumerable, configurable } = descriptor;
  const isPlain = [writable, enumerable, configurable].every(
    (is) => is ?? Object.hasOwn(view as object, key),
  );
  if (!("value" in descriptor) || !isPlain) {
    unsupported("A shared object has only data properties that are writable, enumerable and configurable");
  }
  return descriptor.value;
}

/** The traps that do not depend on the kind of object. */
export const commonTraps = {
  set({ cell }, key, value, receiver) {
    // An object that inherits from a view gets a property of its own.
    if (receiver !== cell.view) return Reflect.set({}, key, value, receiver);
    return cell.compareAndSet(key, ANYTHING, value);
  },
  defineProperty: ({ cell }, key, descriptor) =>
    cell.compareAndSet(key, ANYTHING, definedValue(cell, key, descriptor)),
  setPrototypeOf: () => unsupported("The prototype of a shared object cannot be changed"),
  preventExtensions: () => unsupported("A view cannot be frozen or sealed; see store.freeze"),
} satisfies ProxyHandler<Target<KeyedCell>>;
