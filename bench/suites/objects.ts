// Shared objects beside structuredClone, plain objects and @bnaya/objectbuffer.

import {
  clone,
  storeObjectBuffer,
  storeShared,
  sumObjectBuffer,
  sumPlain,
  sumStructs,
  sumViews,
} from "../document/one-thread.js";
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
      name: "document-store",
      summary: `storing a 5 MB document of ${ROWS} nested rows`,
      contenders: [
        { name: "sgen-gc", run: storeShared },
        { name: "structuredClone", run: clone },
        { name: "objectbuffer", run: storeObjectBuffer },
      ],
      figures: [
        { metric: "ms", of: "sgen-gc", over: "structuredClone", atMost: 1 },
        { metric: "firstMs", of: "sgen-gc", over: "structuredClone" },
        { metric: "ms", of: "objectbuffer", over: "structuredClone" },
      ],
    },
    {
      name: "document-sum",
      summary: "summing two fields of every row, beside the time to clone the document",
      contenders: [
        { name: "views", run: () => sumViews() },
        { name: "views-for-of", run: () => sumViews(sumTwoFieldsByIterator) },
        { name: "structs", run: () => sumStructs("each") },
        { name: "structs-by-index", run: () => sumStructs("index") },
        { name: "plain", run: sumPlain },
        { name: "structuredClone", run: clone },
        { name: "objectbuffer", run: sumObjectBuffer },
      ],
      figures: [
        { metric: "ms", of: "views", over: "structuredClone", atMost: 0.4 },
        { metric: "firstMs", of: "views", over: "structuredClone" },
        { metric: "ms", of: "views-for-of", over: "structuredClone" },
        { metric: "ms", of: "structs", over: "plain", atMost: 3 },
        { metric: "firstMs", of: "structs", over: "plain" },
        { metric: "ms", of: "objectbuffer", over: "structuredClone" },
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
