// An aggregation's rows, their order, and DTrace's default way of printing them.

import { asInteger, type Type, type Value } from "../language/types.js";
import type { Accumulator } from "./accumulators.js";
import { magnitude } from "./histogram.js";

const STRING_WIDTH = 50;
/** The width of an integer key's column, by the integer's size in bits. */
const INTEGER_WIDTHS: Readonly<Record<number, number>> = { 8: 3, 16: 5, 32: 8, 64: 16 };

export interface Shape {
  /** The aggregating function, with its constant arguments. */
  readonly signature: string;
  readonly keyTypes: readonly Type[];
  create(): Accumulator;
}

interface Row {
  readonly keys: readonly Value[];
  accumulator: Accumulator;
}

/** One line of output: a key, and what each of the printed aggregations has for it. */
export interface Line {
  readonly keys: readonly Value[];
  readonly results: readonly Value[];
}

export interface Order {
  readonly byKey: boolean;
  readonly reversed: boolean;
}

/** A `Map` key that is the same for equal tuples only. */
export function tupleKey(values: readonly Value[]): Value {
  if (values.length === 1) return values[0];
  return values.map((value) => (typeof value === "string" ? `${value.length}"${value}` : value)).join();
}

function compareTuples(a: readonly Value[], b: readonly Value[]): number {
  const i = a.findIndex((value, index) => value !== b[index]);
  if (i < 0) return 0;
  return (typeof a[i] === typeof b[i] ? a[i] < b[i] : typeof a[i] === "bigint") ? -1 : 1;
}

export class Aggregation {
  readonly rows = new Map<Value, Row>();
  normal = 1n;
  /** An aggregation that the script has not printed is printed when tracing ends. */
  printed = false;

  constructor(readonly shape: Shape) {}

  at(keys: readonly Value[]): Accumulator {
    const key = tupleKey(keys);
    let row = this.rows.get(key);
    if (!row) this.rows.set(key, (row = { keys, accumulator: this.shape.create() }));
    return row.accumulator;
  }

  /** Forgets the values and keeps the keys. */
  clear(): void {
    for (const row of this.rows.values()) row.accumulator = this.shape.create();
  }

  /** Keeps the `count` greatest rows, or if it is negative the least. */
  truncate(count: bigint): void {
    const lines = linesOf([this], { byKey: false, reversed: count > 0n }, () => []);
    for (const { keys } of lines.slice(Number(magnitude(count)))) this.rows.delete(tupleKey(keys));
  }
}

function linesOf(
  aggregations: readonly Aggregation[],
  order: Order,
  resultsOf: (accumulators: Accumulator[]) => Value[],
): Line[] {
  const rows = new Map(aggregations.flatMap((aggregation) => [...aggregation.rows]));
  const lines = [...rows].map(([key, { keys }]) => {
    const accumulators = aggregations.map((each) => each.rows.get(key)?.accumulator ?? each.shape.create());
    const ranks = order.byKey ? [] : accumulators.map((accumulator) => accumulator.rank());
    return { keys, results: resultsOf(accumulators), place: [...ranks, ...keys] };
  });
  return lines.sort((a, b) => compareTuples(a.place, b.place) * (order.reversed ? -1 : 1));
}

/** Joins aggregations by key. The least value comes first, and ties are ordered by key. */
export function sortedLines(aggregations: readonly Aggregation[], order: Order): Line[] {
  return linesOf(aggregations, order, (accumulators) =>
    accumulators.map((accumulator, i) => accumulator.result(aggregations[i].normal)),
  );
}

export function defaultLine({ keys, results }: Line, keyTypes: readonly Type[]): string {
  const integer = (value: bigint, bits: number): string => ` ${String(value).padStart(INTEGER_WIDTHS[bits])}`;
  // A stack ends its own last line.
  const text = (key: string): string => (key.endsWith("\n") ? key : `  ${key.padEnd(STRING_WIDTH)}`);
  const cells = [
    ...keys.map((key, i) =>
      typeof key === "string" ? text(key) : integer(key, asInteger(keyTypes[i]).bits),
    ),
    ...results.map((result) => (typeof result === "string" ? result : integer(result, 64))),
  ];
  return `${cells.join("")}\n`;
}
