// The document of the shared-object benchmarks. 50,000 rows are 5 MB as JSON.

export const ROWS = 50_000;

export interface Row {
  id: number;
  name: string;
  price: number;
  count: number;
  tags: string[];
  at: { x: number; y: number };
}

export interface Document {
  rows: Row[];
}

const TAGS = ["red", "green", "blue", "small", "large", "new", "sale"];

export function makeRows(count: number, first = 0): Row[] {
  const rows = Array.from({ length: count }, (_, i): Row => {
    const id = first + i;
    const tags = [TAGS[id % 7], TAGS[(id * 3) % 5]];
    return {
      id,
      name: `item-${id}`,
      price: (id % 1000) + 0.25,
      count: id % 17,
      tags,
      at: { x: id % 640, y: id % 480 },
    };
  });
  // As a program gets a document: parsed, which also lays it out compactly.
  return JSON.parse(JSON.stringify(rows)) as Row[];
}

export function sumTwoFields({ rows }: Document): number {
  let total = 0;
  for (let i = 0, { length } = rows; i < length; i++) total += rows[i].at.x + rows[i].price;
  return total;
}

export function sumTwoFieldsByIterator({ rows }: Document): number {
  let total = 0;
  for (const row of rows) total += row.at.x + row.price;
  return total;
}

/** Both are numbers that a struct holds unboxed. */
export function sumNumbers({ rows }: Document): number {
  let total = 0;
  for (let i = 0, { length } = rows; i < length; i++) {
    const row = rows[i];
    total += row.price + row.count;
  }
  return total;
}

/** Reads every value of the next `count` rows. */
export function readRows(rows: Iterator<Row, undefined>, count: number): number {
  let total = 0;
  for (let i = 0; i < count; i++) {
    const row = rows.next().value as Row;
    total += row.id + row.name.length + row.price + row.count + row.at.x + row.at.y;
    for (const tag of row.tags) total += tag.length;
  }
  return total;
}

/** The names of `count` rows, picked at random from the first `rows`. */
export function randomNames(count: number, rows: number, seed: number): string[] {
  let state = seed;
  const names = Array.from({ length: count }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return `item-${Math.floor((state / 2 ** 32) * rows)}`;
  });
  return JSON.parse(JSON.stringify(names)) as string[];
}
