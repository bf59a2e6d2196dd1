// Shared objects beside structuredClone, plain objects, lmdb and @bnaya/objectbuffer.

import {
  clone,
  copyShared,
  storeObjectBuffer,
  storeShared,
  sumObjectBuffer,
  sumPlain,
  sumStructs,
  sumViews,
} from "../document/one-thread.js";
import { runCache } from "../document/cache.js";
import { readFromJson, readFromLmdb, readFromStore, RECORDS } from "../document/records.js";
import { ROWS, sumTwoFieldsByIterator } from "../document/rows.js";
import { handOver, readOnFourWorkers } from "../document/workers.js";
import type { Benchmark, Suite } from "../harness/suite.js";

function handOverOf(name: string, rows: number): Benchmark {
  return {
    name,
    summary: `a running worker is handed ${rows} rows, and answers`,
    contenders: [
      { name: "sgen-gc", run: () => handOver("shared", rows) },
      { name: "postMessage", run: () => handOver("copied", rows) },
    ],
    figures: [
      { metric: "ms", of: "sgen-gc", atMost: 1 },
      { metric: "firstMs", of: "sgen-gc" },
    ],
  };
}

export default {
  benchmarks: [
    {
      name: "record-read",
      summary: `copying out one record of ${RECORDS} by its key`,
      contenders: [
        { name: "sgen-gc", run: readFromStore },
        { name: "JSON.parse", run: readFromJson },
        { name: "lmdb", run: readFromLmdb },
      ],
      figures: [
        { metric: "ms", of: "sgen-gc", over: "JSON.parse", atMost: 1 },
        { metric: "ms", of: "sgen-gc", over: "lmdb", atMost: 1 },
      ],
    },
    {
      name: "shared-cache",
      summary: "two workers use one cache of records, with 90% reads",
      contenders: [
        { name: "sgen-gc", run: () => runCache("sgen-gc") },
        { name: "lmdb", run: () => runCache("lmdb") },
      ],
      figures: [{ metric: "ms", of: "sgen-gc", over: "lmdb", atMost: 0.5 }],
    },
    {
      name: "document-store",
      summary: `storing a 5 MB document of ${ROWS} nested rows`,
      contenders: [
        { name: "sgen-gc", run: storeShared },
        { name: "structuredClone", run: clone },
        { name: "objectbuffer", run: storeObjectBuffer },
      ],
      figures: [
        { metric: "ms", of: "sgen-gc", over: "structuredClone", atMost: 0.4 },
        { metric: "firstMs", of: "sgen-gc", over: "structuredClone" },
        { metric: "ms", of: "objectbuffer", over: "structuredClone" },
      ],
    },
    {
      name: "document-copy",
      summary: "copying the document out",
      contenders: [
        { name: "sgen-gc", run: copyShared },
        { name: "structuredClone", run: clone },
      ],
      figures: [{ metric: "ms", of: "sgen-gc", over: "structuredClone", atMost: 0.4 }],
    },
    {
      name: "document-sum",
      summary: "summing at.x and price of every row, beside the time to clone the document",
      contenders: [
        { name: "views", run: () => sumViews() },
        { name: "views-for-of", run: () => sumViews(sumTwoFieldsByIterator) },
        { name: "structuredClone", run: clone },
        { name: "objectbuffer", run: sumObjectBuffer },
      ],
      figures: [
        { metric: "ms", of: "views", over: "structuredClone", atMost: 0.4 },
        { metric: "firstMs", of: "views", over: "structuredClone" },
        { metric: "ms", of: "views-for-of", over: "structuredClone", atMost: 0.15 },
        { metric: "ms", of: "objectbuffer", over: "structuredClone" },
      ],
    },
    {
      name: "struct-sum",
      summary: "summing two numbers of every row, when the rows are structs",
      contenders: [
        { name: "structs", run: () => sumStructs("each") },
        { name: "structs-by-index", run: () => sumStructs("index") },
        { name: "plain", run: sumPlain },
      ],
      figures: [
        { metric: "ms", of: "structs", over: "plain", atMost: 3 },
        { metric: "firstMs", of: "structs", over: "plain" },
      ],
    },
    handOverOf("document-hand-over", ROWS),
    { ...handOverOf("large-document-hand-over", 10 * ROWS), runs: 1 },
    {
      name: "document-memory",
      summary: `four workers read all of ${10 * ROWS} rows`,
      runs: 1,
      contenders: [
        { name: "sgen-gc", run: () => readOnFourWorkers("shared", 10 * ROWS) },
        { name: "copies", run: () => readOnFourWorkers("copied", 10 * ROWS) },
      ],
      figures: [
        { metric: "documentMb", of: "sgen-gc", over: "copies", atMost: 0.4 },
        { metric: "rssMb", of: "sgen-gc", over: "copies" },
      ],
    },
  ],
} satisfies Suite;
