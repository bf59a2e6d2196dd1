// Copying out one record of many by its key.

import { median } from "../harness/measure.js";
import { timed, type Sample } from "../harness/suite.js";
import { withDatabase } from "./lmdb.js";
import { newStore } from "./one-thread.js";
import { makeRows, randomNames, type Row } from "./rows.js";

export const RECORDS = 200_000;
const READS = 100_000;
const PASSES = 5;

function readAll(read: (name: string) => Row | undefined): Sample {
  const names = randomNames(READS, RECORDS, 1);
  const pass = (): number => {
    let total = 0;
    for (const name of names) {
      const row = read(name) as Row;
      total += row.price + row.at.x + row.name.length + row.tags[1].length;
    }
    return total;
  };
  const samples = Array.from({ length: PASSES }, () => timed(pass));
  return { check: samples[0].check, metrics: { ms: median(samples.map(({ metrics }) => metrics.ms)) } };
}

export async function readFromStore(): Promise<Sample> {
  const store = await newStore();
  store.set("rows", new Map(makeRows(RECORDS).map((row) => [row.name, row])));
  return readAll((name) => store.read<Row>("rows", name));
}

export function readFromJson(): Sample {
  const texts = new Map(makeRows(RECORDS).map((row) => [row.name, JSON.stringify(row)]));
  return readAll((name) => JSON.parse(texts.get(name) as string));
}

export function readFromLmdb(): Promise<Sample> {
  return withDatabase(makeRows(RECORDS), (database) => readAll((name) => database.get(name)));
}
