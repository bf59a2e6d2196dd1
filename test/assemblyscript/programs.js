import { join } from "node:path";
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
  const text = readString(exports.memory, exports[program]());
  expect(text).not.toBe("");
  return text;
}

describe.each(Object.keys(BUILDS))("the %s build", (build) => {
  let module;

  beforeAll(async () => {
    module = await WebAssembly.compile(await project.compileForSgen("programs.ts", ...BUILDS[build]));
  });

  async function check(program, options, checkpoint) {
    const imports = { programs: { checkpoint: () => checkpoint(heap) } };
    const { exports, heap } = await start(module, imports, { checked: build === "debug", ...options });
    expect(resultOf(exports, program)).toBe(stockResults.get(program));
    heap.verify();
    return heap.stats().collections;
  }

  test.each(PROGRAMS)("gives the stock result for %s, collecting at every allocation", async (program) => {
    const debug = { collectEvery: 1, poison: true };
    const { minor, major } = await check(program, { debug }, (heap) => heap.collect());
    expect(minor).toBe(0);
    expect(major).toBeGreaterThan(0);
  });

  // Lists have many objects only when collections are rarer.
  test.each(PROGRAMS)(
    "gives the stock result for %s, verifying collections between lists",
    async (program) => {
      const debug = { poison: true, verify: true };
      const { major } = await check(program, { debug }, (heap) => heap.collect({ generation: 0 }));
      expect(major).toBeGreaterThan(0);
    },
  );

  const linking = PROGRAMS.filter((program) => program !== "rawStores");
  test.each(linking)(
    "gives the stock result for %s, with minors when they are asked for",
    async (program) => {
      const debug = { poison: true, verify: true, checkRemset: true };
      const { minor } = await check(program, { minor: "sticky", debug }, (heap) =>
        heap.collect({ generation: 0 }),
      );
      expect(minor).toBeGreaterThan(0);
    },
  );

  test("writes a log that replays clean", async () => {
    const log = join(project.folder, `${build}.sgenlog`);
    const imports = { programs: { checkpoint: () => heap.collect({ generation: 0 }) } };
    const { exports, heap } = await start(module, imports, { log, debug: { poison: true } });
    for (const program of linking) exports[program]();
    heap.close();
    expect(await replayLog(log)).toMatchObject({ violations: [], truncated: false });
  });
});
