import { readFileSync } from "node:fs";
import { join } from "node:path";
import { replayLog, writeHeapSnapshot } from "sgen-gc/tools";
import { beforeAll, describe, expect, test } from "vitest";
import { createProject, scenariosIn, start } from "./build.js";

const FILES = ["gc.c", "spilling.c"];
const MODES = {
  "default options": {},
  "checks and frequent collections": {
    checked: true,
    debug: { collectEvery: 7, poison: true, verify: true },
  },
};

const project = createProject();
const modules = {};

beforeAll(async () => {
  for (const level of ["-O0", "-O2"]) modules[level] = await project.build(level, ...FILES);
});

describe.each([
  ["-O0", "default options"],
  ["-O2", "default options"],
  ["-O2", "checks and frequent collections"],
])("at %s with %s", (level, mode) => {
  test.each(FILES.flatMap(scenariosIn))("%s", async (name) => {
    const { exports, heap } = await start(modules[level], MODES[mode]);
    expect(exports[`scenario ${name}`](), "the line that failed").toBe(0);
    heap.verify();
  });
});

const program = (options) => start(modules["-O2"], options);

test("collects by itself, on memory that is not shared, and fires probes", async () => {
  const { exports, heap } = await program({ maxHeapSize: "8m" });
  let heard = 0;
  heap.probes.on("gc-end", () => heard++);
  exports.extend(1000);
  expect([exports.churn(1_000_000), exports.length()]).toEqual([1_000_000, 1000]);
  expect(heard).toBeGreaterThan(2);
  expect(exports.memory.buffer).toBeInstanceOf(ArrayBuffer);
});

test("a full heap gives NULL, and room again once the program lets go", async () => {
  const { exports } = await program({ maxHeapSize: "8m" });
  const count = exports.extend(1e6);
  expect(count * 32).toBeGreaterThan(7 * 2 ** 20);
  expect([exports.length(), exports.gc_block(1e5), exports.libc_block(1e5)]).toEqual([count, 0, 0]);
  exports.drop();
  expect([1e6, 1e6].map((size, i) => (i ? exports.gc_block(size) : exports.libc_block(size)))).not.toContain(
    0,
  );
  expect([2 ** 31 - 1, -1, -16].map((size) => exports.gc_block(size))).toEqual([0, 0, 0]);
  exports.answer_full_heap();
  expect(exports.gc_block(1e8)).toBe(42);
});

test("a full heap refuses a finalizer through the program's handler", async () => {
  const { exports, heap } = await program({ maxHeapSize: "8m" });
  const count = exports.extend(1e6);
  expect([exports.finalize_until_refused(), exports.length()]).toEqual([1, count]);
  heap.verify();
});

test("a link for which there is no handle gives GC_NO_MEMORY, and takes none", async () => {
  const { exports, heap } = await program();
  const m = heap.mutator;
  exports.extend(1);
  const holder = exports.gc_block(4);
  const handles = [];
  expect(() =>
    m.run(() => {
      for (;;) handles.push(m.createHandle(holder - 8));
    }),
  ).toThrow(/at most \d+ handles/);
  // A link in the heap needs two.
  const results = [1, 2].map(() => (m.freeHandle(handles.pop()), exports.link_in(holder)));
  expect(results).toEqual([2, 0]);
});

test("a heap that fills while collection is disabled gives NULL, and is not collected", async () => {
  const { exports, heap } = await program({ maxHeapSize: "8m" });
  exports.disable();
  expect(exports.churn(1e6)).toBeLessThan(300_000);
  expect(heap.stats().collections.major).toBe(0);
});

test("the heap's size follows each allocation and collection", async () => {
  const { exports, heap } = await program();
  for (const change of [() => exports.gc_block(1e6), () => exports.libc_block(1e6), () => heap.collect()]) {
    const before = exports.heap_size();
    change();
    expect(exports.heap_size()).not.toBe(before);
    expect(exports.heap_size()).toBe(heap.stats().committedBytes);
  }
});

test("works above 2 GiB", async () => {
  const { exports } = await program({ maxHeapSize: "3g" });
  for (let i = 0; i < 3; i++) expect(exports.libc_block(720 * 2 ** 20)).not.toBe(0);
  expect(exports.gc_block(1e6)).toBeLessThan(0);
  const names = [
    "interior_pointers_count",
    "only_long_links_outlast_a_finalizer",
    "cycles_are_finalized_only_when_asked",
  ];
  expect(names.map((name) => exports[`scenario ${name}`]())).toEqual([0, 0, 0]);
});

test.each([
  ["a trap", (exports) => exports.trap(), /unreachable/],
  ["a full C stack", (exports) => exports.descend(4096), /out of bounds/],
  ["a full JS stack", (exports) => exports.descend(1), /stack/],
])("the program and its heap stay usable after %s", async (_, fail, error) => {
  const { exports, heap } = await program({ debug: { collectEvery: 200, poison: true } });
  exports.extend(3);
  for (let i = 0; i < 3; i++) expect(() => fail(exports)).toThrow(error);
  exports.extend(3);
  heap.collect();
  let nodes = 0;
  heap.walk({ object: (_, { name }) => void (nodes += Number(name === "GC_malloc:16")) });
  expect([exports.length(), nodes]).toEqual([6, 6]);
  heap.verify();
});

test("writes a snapshot, and a log that replays clean", async () => {
  const [log, snapshot] = ["app.sgenlog", "app.heapsnapshot"].map((name) => join(project.folder, name));
  const { exports, heap } = await program({ log });
  for (const name of ["finalizers_run_once_in_topological_order", "only_long_links_outlast_a_finalizer"])
    expect(exports[`scenario ${name}`]()).toBe(0);
  exports.extend(500);
  heap.collect();
  await writeHeapSnapshot(heap, snapshot);
  heap.close();
  expect(JSON.parse(readFileSync(snapshot, "utf8")).strings).toContain("GC_malloc:16");
  const { violations, heap: replayed } = await replayLog(log);
  expect(violations).toEqual([]);
  expect([...replayed.objects()].length).toBeGreaterThanOrEqual(500);
});

test.each(["simple", "sticky"])("refuses minor %s", async (minor) => {
  await expect(program({ minor }).then(Boolean)).rejects.toMatchObject({
    code: "BAD_OPTION",
    message: expect.stringMatching(/must be none/),
  });
});
