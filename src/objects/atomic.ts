// Atomic updates of one property, element, map entry or struct field. Each is a load and a compare-and-set, repeated
// until no other thread came between the two, so no user code ever runs under a lock.

import { SgenError } from "../index.js";
import { cellOf, KeyedCell } from "./cell.js";
import { badArgument, checkCallback, describe } from "./errors.js";
import { sameValueZero } from "./heap/words.js";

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

function keyedCellOf(view: unknown): KeyedCell {
  const cell = cellOf(view);
  if (cell instanceof KeyedCell && !(view instanceof Set)) return cell;
  throw badArgument("the view of an object, array, map, typed array or struct", view);
}

/** Returns the value that was replaced. */
function replace(view: unknown, key: unknown, change: (before: unknown) => unknown): unknown {
  const cell = keyedCellOf(view);
  for (;;) {
    const before = cell.load(key);
    if (cell.compareAndSet(key, before, change(before))) return before;
  }
}

function compareExchange(view: unknown, key: unknown, expected: unknown, value: unknown): unknown {
  const cell = keyedCellOf(view);
  for (;;) {
    const before = cell.load(key);
    if (!sameValueZero(before, expected) || cell.compareAndSet(key, before, value)) return before;
  }
}

function add(view: unknown, key: unknown, amount: unknown): unknown {
  if (typeof amount !== "number" && typeof amount !== "bigint") throw badArgument("a number to add", amount);
  const zero = typeof amount === "number" ? 0 : 0n;
  const replaced = replace(view, key, (before = zero) => {
    if (typeof before === typeof amount) return (before as number) + (amount as number);
    throw new SgenError(
      "BAD_VALUE",
      `Cannot add ${describe(amount)} to ${describe(before)}, at ${describe(key)}`,
    );
  });
  return replaced ?? zero;
}

function update(view: unknown, key: unknown, change: (before: unknown) => unknown): unknown {
  checkCallback(change);
  const cell = keyedCellOf(view);
  let after: unknown;
  replace(view, key, (before) => (after = cell.prepare(key, change(before))));
  return after;
}

export const atomic = {
  load: (view: unknown, key: unknown) => keyedCellOf(view).load(key),
  exchange: (view: unknown, key: unknown, value: unknown) => replace(view, key, () => value),
  compareExchange,
  add,
  update,
} as Atomic;
