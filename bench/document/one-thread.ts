// Storing the document, copying it out, and summing two fields of every row.

import { median } from "../harness/measure.js";
import { timed, type Sample } from "../harness/suite.js";
import { makeRows, ROWS, sumNumbers, sumTwoFields, type Document, type Row } from "./rows.js";
import type { Store } from "sgen-gc/objects";

const OBJECT_BUFFER_BYTES = 128 * 1024 * 1024;

export async function newStore(): Promise<Store> {
  const { createHeap } = await import("sgen-gc");
  const { openStore } = await import("sgen-gc/objects");
  return openStore(createHeap());
}

/** `ms` is the median pass and `firstMs` the first, before V8 has compiled anything. `check` is not timed. */
function passes<T>(count: number, work: () => T, check: (result: T) => number): Sample {
  let result: T | undefined;
  const pass = (): number => {
    result = work();
    return 0;
  };
  const times = Array.from({ length: count }, () => timed(pass).metrics.ms);
  return { check: check(result as T), metrics: { ms: median(times), firstMs: times[0] } };
}

const FEW = 7;
/** Enough for V8 to finish optimizing a pass that takes under a millisecond. */
const MANY = 101;

function newDocument(): Document {
  return { rows: makeRows(ROWS) };
}

export function clone(): Sample {
  const document = newDocument();
  return passes(FEW, () => structuredClone(document), sumTwoFields);
}

export async function storeShared(): Promise<Sample> {
  const [store, document] = [await newStore(), newDocument()];
  return passes(
    FEW,
    () => store.set("document", document),
    () => sumTwoFields(store.get("document")),
  );
}

export async function copyShared(): Promise<Sample> {
  const store = await newStore();
  store.set("document", newDocument());
  return passes(FEW, () => store.get<Document>("document"), sumTwoFields);
}

async function objectBufferMaker(): Promise<() => Document> {
  const { createObjectBuffer } = await import("@bnaya/objectbuffer");
  const document = newDocument();
  const codecs = { textEncoder: new TextEncoder(), textDecoder: new TextDecoder() };
  return () => createObjectBuffer(codecs, OBJECT_BUFFER_BYTES, document, { useSharedArrayBuffer: true });
}

export async function storeObjectBuffer(): Promise<Sample> {
  return passes(3, await objectBufferMaker(), sumTwoFields);
}

export async function sumObjectBuffer(): Promise<Sample> {
  const document = (await objectBufferMaker())();
  return passes(3, () => sumTwoFields(document), Number);
}

export function sumPlain(): Sample {
  const document = newDocument();
  return passes(MANY, () => sumNumbers(document), Number);
}

/** Each pass has a scope of its own, and so makes every view again. */
export async function sumViews(sum = sumTwoFields): Promise<Sample> {
  const store = await newStore();
  store.set("document", newDocument());
  return passes(FEW, () => store.use("document", sum), Number);
}

export async function sumStructs(way: "each" | "index"): Promise<Sample> {
  const store = await newStore();
  const { ref, struct } = await import("sgen-gc/objects");
  const RowStruct = struct("Row", {
    id: "i32",
    name: "string",
    price: "f64",
    count: "i32",
    tags: ref<Row["tags"]>(),
    at: ref<Row["at"]>(),
  });
  store.set("document", { rows: makeRows(ROWS).map((row) => new RowStruct(row)) });

  function sumWithEach({ rows }: Document): number {
    const sum = { total: 0 };
    RowStruct.each(rows, (row) => {
      sum.total += row.price + row.count;
    });
    return sum.total;
  }
  return passes(MANY, () => store.use("document", way === "each" ? sumWithEach : sumNumbers), Number);
}
