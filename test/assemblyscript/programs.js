import { join } from "node:path";
import { instantiate } from "sgen-gc/assemblyscript";
import { replayLog } from "sgen-gc/tools";
import { beforeAll, describe, expect, test } from "vitest";
import { createProject, readString, start } from "./build.js";

const PROGRAMS = [
  "classes",
  "arrays",
  "strings",
  "maps",
  "sets",
  "closures",
  "typedArrays",
  "sorting",
  "statics",
  "manyStores",
  "unmanaged",
  "rawStores",
];
const LINKING = PROGRAMS.filter((program) => program !== "rawStores");
const MODES = [
  {
    title: "collecting at every allocation",
    options: { debug: { collectEvery: 1, poison: true } },
    programs: PROGRAMS,
    generation: 1,
  },
  // Lists have many objects only when collections are rarer.
  {
    title: "verifying collections between lists",
    options: { debug: { poison: true, verify: true } },
    programs: PROGRAMS,
    generation: 0,
  },
  {
    title: "with minors when they are asked for",
    options: { minor: "sticky", debug: { poison: true, verify: true, checkRemset: true } },
    programs: LINKING,
    generation: 0,
  },
];
const BUILDS = { debug: ["--debug"], optimized: ["-O3", "--noAssert"] };

const project = createProject();
let stockResults;

beforeAll(async () => {
  const stock = await WebAssembly.compile(await project.compile("programs.ts", "--debug"));
  stockResults = new Map(PROGRAMS.map((program) => [program, resultOf(instantiateStock(stock), program)]));
});

function instantiateStock(stock) {
  const abort = () => expect.unreachable("the stock build aborted");
  return new WebAssembly.Instance(stock, { env: { abort }, programs: { checkpoint() {} } }).exports;
}

function resultOf(exports, program) {
  exports.seed(7);
  const text = readString(exports.memory, exports[program]());
  expect(text).not.toBe("");
  return text;
}

describe.each(Object.keys(BUILDS))("the %s build", (build) => {
  let module;

  beforeAll(async () => {
    module = await WebAssembly.compile(await project.compileForSgen("programs.ts", ...BUILDS[build]));
  });

  describe.each(MODES)("$title", ({ options, programs, generation }) => {
    let exports, heap;

    // The programs share a heap, so each also meets the free lists and the survivors of those before it.
    beforeAll(async () => {
      const imports = { programs: { checkpoint: () => heap.collect({ generation }) } };
      const heapOptions = { maxHeapSize: "32m", checked: build === "debug", ...options };
      ({ exports, heap } = await instantiate(module, imports, heapOptions));
      return () => heap.close();
    });

    test.each(programs)("gives the stock result for %s", (program) => {
      const kind = options.minor ? "minor" : "major";
      const before = heap.stats().collections;
      expect(resultOf(exports, program)).toBe(stockResults.get(program));
      heap.verify();
      expect(heap.stats().collections[kind]).toBeGreaterThan(before[kind]);
      if (!options.minor) expect(heap.stats().collections.minor).toBe(0);
    });
  });

  test("writes a log that replays clean", async () => {
    const log = join(project.folder, `${build}.sgenlog`);
    const imports = { programs: { checkpoint: () => heap.collect({ generation: 0 }) } };
    const { exports, heap } = await start(module, imports, { log, debug: { poison: true } });
    for (const program of LINKING) exports[program]();
    heap.close();
    expect(await replayLog(log)).toMatchObject({ violations: [], truncated: false });
  });
});
