// Atomic updates of one property, element, map entry or struct field. Each is a load and a compare-and-set, repeated
// until no other thread came between the two, so no user code ever runs under a lock.

import { SgenError } from "../index.js";
import { cellOf, KeyedCell } from "./cell.js";
import type { Cell } from "./cell.js";
import { badArgument, checkCallback, describe } from "./errors.js";
import { fence } from "./heap/guard.js";
import { sameValueZero } from "./heap/words.js";
import { findLink } from "./links/links.js";

type KeyOf<T> = T extends ReadonlyMap<infer K, unknown> ? K : keyof T;
type ValueAt<T, K> = T extends ReadonlyMap<unknown, infer V> ? V | undefined : T[K & keyof T];

interface Atomic {
  /** A read that is ordered with every other atomic operation. */
  load<T extends object, K extends KeyOf<T>>(view: T, key: K): ValueAt<T, K>;
  /** Returns the value before. */
  exchange<T extends object, K extends KeyOf<T>>(view: T, key: K, value: ValueAt<T, K>): ValueAt<T, K>;
  /** Writes if the value is `expected`, compared as a Map compares keys. Returns the value before. */
  compareExchange<T extends object, K extends KeyOf<T>>(
    view: T,
    key: K,
    expected: ValueAt<T, K>,
    value: ValueAt<T, K>,
  ): ValueAt<T, K>;
  /** Returns the value before. A missing one counts as zero. */
  add<T extends object>(view: T, key: KeyOf<T>, amount: number): number;
  add<T extends object>(view: T, key: KeyOf<T>, amount: bigint): bigint;
  /** Returns the new value. After a race, `change` is called again. */
  update<T extends object, K extends KeyOf<T>>(
    view: T,
    key: K,
    change: (value: ValueAt<T, K>) => ValueAt<T, K>,
  ): ValueAt<T, K>;
}

/** Runs an operation on the cell of a view, or of the object that a plain one is linked to. */
function operate<T>(view: unknown, key: unknown, operation: (cell: KeyedCell) => T): T {
  const run = (cell: Cell | undefined): T => {
    if (cell instanceof KeyedCell && !(view instanceof Set)) return operation(cell);
    throw badArgument("the view of an object, array, map, typed array or struct", view);
  };
  const cell = cellOf(view);
  const link = cell ? undefined : findLink(view);
  return link ? link.operate(key, run) : run(cell);
}

/** A view reads with plain loads, so this orders one with the atomic operations around it. */
function load(cell: KeyedCell, key: unknown): unknown {
  fence();
  const value = cell.load(key);
  fence();
  return value;
}

function compareExchange(cell: KeyedCell, key: unknown, expected: unknown, value: unknown): unknown {
  for (;;) {
    const before = load(cell, key);
    if (!sameValueZero(before, expected) || cell.compareAndSet(key, before, value)) return before;
  }
}

function add(cell: KeyedCell, key: unknown, amount: unknown): unknown {
  if (typeof amount !== "number" && typeof amount !== "bigint") throw badArgument("a number to add", amount);
  const zero = typeof amount === "number" ? 0 : 0n;
  const replaced = cell.replace(key, (before = zero) => {
    if (typeof before === typeof amount) return (before as number) + (amount as number);
    throw new SgenError(
      "BAD_VALUE",
      `Cannot add ${describe(amount)} to ${describe(before)}, at ${describe(key)}`,
    );
  });
  return replaced ?? zero;
}

export const atomic = {
  load: (view: unknown, key: unknown) => operate(view, key, (cell) => load(cell, key)),
  exchange: (view: unknown, key: unknown, value: unknown) =>
    operate(view, key, (cell) => cell.replace(key, () => value)),
  compareExchange: (view: unknown, key: unknown, expected: unknown, value: unknown) =>
    operate(view, key, (cell) => compareExchange(cell, key, expected, value)),
  add: (view: unknown, key: unknown, amount: unknown) => operate(view, key, (cell) => add(cell, key, amount)),
  update(view: unknown, key: unknown, change: (before: unknown) => unknown) {
    checkCallback(change);
    return operate(view, key, (cell) => cell.update(key, change));
  },
} as Atomic;
