// What the conveniences of the client interface cost: named fields against offsets, and encoded values against references.

import type { Benchmark, Suite } from "../harness/suite.js";

function layouts(name: string, summary: string, scenario: "trees" | "bodies"): Benchmark {
  return {
    name,
    summary,
    contenders: (["fields", "offsets"] as const).map((style) => ({
      name: style,
      run: async () => (await import("../scenarios/layouts.js"))[scenario](style),
    })),
    figures: [{ metric: "ms", of: "fields", over: "offsets", atMost: 1.05 }],
  };
}

function values(
  name: string,
  summary: string,
  scenario: "oneStore" | "manyStores" | "bigTrees",
  metric = "ms",
): Benchmark {
  return {
    name,
    summary,
    contenders: (["nan-box", "tagged", "refs", "wide-refs"] as const).map((encoding) => ({
      name: encoding,
      run: async () => (await import("../scenarios/values.js"))[scenario](encoding),
    })),
    figures: [
      { metric, of: "nan-box", over: "refs", atMost: 1.3 },
      { metric, of: "nan-box", over: "wide-refs", atMost: 1.3 },
      { metric, of: "tagged", over: "refs", atMost: 1.3 },
    ],
  };
}

export default {
  benchmarks: [
    layouts("fields-trees", "65 million short-lived tree nodes", "trees"),
    layouts("fields-bodies", "60 million updates of numeric fields, through an array", "bodies"),
    values("values-one-store", "a minor after one store into a million elements", "oneStore", "minorMs"),
    values("values-array", "8 million stores of new objects into a million elements", "manyStores"),
    values("values-trees", "40 trees of half a million nodes with two slots each", "bigTrees"),
  ],
} satisfies Suite;
