import { once } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { replayLog } from "sgen-gc/tools";
import { beforeAll, describe, expect, test } from "vitest";
import { createProject, scenariosIn, start } from "./build.js";

const SCENARIOS = scenariosIn("sgen.c");
const VERIFY = { poison: true, verify: true, checkRemset: true };
const MODES = {
  "the inline paths": { debug: VERIFY },
  "a collection at every allocation": { checked: true, debug: { collectEvery: 1, poison: true } },
  "a split nursery": { minor: "split", debug: VERIFY },
  "sticky marks": { minor: "sticky", debug: VERIFY },
  "no minors": { minor: "none" },
};

const project = createProject();
let module;

beforeAll(async () => {
  module = await project.build("-O2", "--shared-memory", "sgen.c");
});

describe.each(Object.keys(MODES))("with %s", (mode) => {
  test.each(SCENARIOS)("%s", async (name) => {
    const { exports, heap } = await start(module, MODES[mode]);
    expect(exports[`scenario ${name}`](), "the line that failed").toBe(0);
    heap.verify();
  });
});

test("allocates in the copying nursery, and shares handles with JavaScript", async () => {
  const { exports, heap } = await start(module, { nurserySize: "256k" });
  const list = exports.make_list(100_000);
  const m = heap.mutator;
  m.run(() => m.setI32(m.deref(list), 0, 11));
  expect(exports.sum_of(list)).toBe(100_010);
  expect(m.run(() => m.typeOf(m.deref(list)).name)).toBe("Pair");
  expect(heap.stats().promotedBytes).toBeGreaterThan(1_000_000);
});

test("a full heap gives NULL", async () => {
  const { exports, heap } = await start(module, { maxHeapSize: "8m" });
  const list = exports.make_list(1e6);
  expect(exports.sum_of(list)).toBeLessThan(1e6);
  heap.mutator.freeHandle(list);
  expect(exports.sum_of(exports.make_list(1e5))).toBe(1e5);
});

test("misuse of the root stack throws, and leaves the program usable", async () => {
  const { exports } = await start(module);
  expect(exports.push_for_ever).toThrow(expect.objectContaining({ code: "ROOT_STACK_OVERFLOW" }));
  expect(exports.pop_too_much).toThrow(expect.objectContaining({ code: "ROOT_STACK_UNDERFLOW" }));
  expect(exports.sum_of(exports.make_list(5))).toBe(5);
});

test("a safepoint lets another thread collect", async () => {
  const { exports, heap } = await start(module);
  const stop = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(new URL("collecting-worker.js", import.meta.url), {
    workerData: { token: heap.share(), stop },
  });
  await once(worker, "message");
  expect(exports.wait_for_a_move()).toBe(5);
  Atomics.store(stop, 0, 1);
  await once(worker, "exit");
});

test.each(["from the start", "later"])("a log that runs %s replays clean", async (when) => {
  const path = join(project.folder, `${when}.sgenlog`);
  const { exports, heap } = await start(module, when === "later" ? {} : { log: path });
  exports.make_list(100);
  if (when === "later") heap.startLog({ path, level: "full" });
  expect(SCENARIOS.map((name) => exports[`scenario ${name}`]())).toEqual(SCENARIOS.map(() => 0));
  heap.close();
  const { violations, heap: replayed } = await replayLog(path);
  expect(violations).toEqual([]);
  expect([...replayed.objects()].length).toBeGreaterThan(100);
});

test("refuses concurrent compaction", async () => {
  await expect(start(module, { compaction: "concurrent" }).then(Boolean)).rejects.toThrow(
    /cannot be concurrent/,
  );
});
