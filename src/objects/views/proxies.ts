// What the views that are proxies have in common.

import { SgenError } from "../../index.js";
import { CELL, INSPECT } from "../cell.js";
import type { Cell, KeyedCell } from "../cell.js";
import { describe, unsupported } from "../errors.js";
import { ANYTHING } from "../heap/words.js";

const MAX_INDEX = 2 ** 32 - 2;
const ZERO = "0".charCodeAt(0);

/** What a cell gives for a property that its object lacks. */
export const MISSING: unique symbol = Symbol("missing");

/** A proxy's target. It has no properties, so whatever prints it cannot wander into the library's own objects. */
export class Target<C extends Cell> {
  readonly #cell: C;

  constructor(cell: C) {
    this.#cell = cell;
  }

  get [CELL](): C {
    return this.#cell;
  }
}

/** `Array.isArray` looks at a proxy's target. */
export class ArrayTarget<C extends Cell> extends Array {
  readonly #cell: C;

  constructor(cell: C) {
    super();
    this.#cell = cell;
  }

  get [CELL](): C {
    return this.#cell;
  }
}

export type AnyTarget<C extends Cell> = { readonly [CELL]: C };

/**
 * Node prints a proxy's target and ignores its traps. `console.log` calls the hook for inspection. The message of a
 * failed assertion is made without that hook, but it reads the tag before it lists the properties, so reading the
 * tag fills the target with what the view shows.
 */
export function makePrintable({ prototype }: { prototype: AnyTarget<Cell> }): void {
  Reflect.deleteProperty(prototype, "constructor");
  Object.defineProperty(prototype, INSPECT, {
    value(this: AnyTarget<Cell>, depth: number | null): unknown {
      return this[CELL].inspect(depth);
    },
  });
  Object.defineProperty(prototype, Symbol.toStringTag, {
    get(this: AnyTarget<Cell>): string | undefined {
      const cell = this[CELL];
      if (cell.isExpired) return "expired view";
      const copy = cell.access((ref) => cell.host.copyShallow(ref));
      for (const key of Object.keys(this)) Reflect.deleteProperty(this, key);
      for (const [key, value] of Object.entries(copy)) {
        Reflect.defineProperty(this, key, dataProperty(value));
      }
      if (Array.isArray(copy)) Reflect.set(this, "length", copy.length);
      const name = Object.getPrototypeOf(copy)?.constructor.name;
      return name === "Object" || name === "Array" ? undefined : name;
    },
  });
}

makePrintable(Target);
makePrintable(ArrayTarget);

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
  set({ [CELL]: cell }, key, value, receiver) {
    // An object that inherits from a view gets a property of its own.
    if (receiver !== cell.view) return Reflect.set({}, key, value, receiver);
    return cell.compareAndSet(key, ANYTHING, value);
  },
  defineProperty: ({ [CELL]: cell }, key, descriptor) =>
    cell.compareAndSet(key, ANYTHING, definedValue(cell, key, descriptor)),
  setPrototypeOf: () => unsupported("The prototype of a shared object cannot be changed"),
  preventExtensions: () => unsupported("A view cannot be frozen or sealed; see store.freeze"),
} satisfies ProxyHandler<AnyTarget<KeyedCell>>;
