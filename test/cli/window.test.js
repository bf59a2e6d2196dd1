import { createHeap } from "sgen-gc";
import { exportLog, logStats, replayLog, traceLog, tuneLog } from "sgen-gc/tools";
import { expect, test } from "vitest";
import { INFO, memorySink } from "../log/support.js";
import { sgenGc } from "../support/cli.js";
import { grep, monoBytes, writeMinors } from "./support.js";

/** A pause of 1 ms ends at each multiple of 10 ms. The window holds those that end at 210 to 400 ms. */
const LOG = writeMinors(100);
const WINDOW = { from: 205, to: 405 };

test.each([
  ["times since the start", WINDOW],
  ["dates", { from: new Date(INFO.startTime + 205), to: new Date(INFO.startTime + 405) }],
])("stats sums up a window given as %s", async (_, window) => {
  expect(await logStats(LOG, window)).toMatchObject({
    durationMs: 200,
    collections: { minor: 20 },
    pausedShare: 0.1,
    topTypes: [{ name: "Pair", objects: 20 }],
    warnings: [],
  });
});

test("stats counts only the window's entries", async () => {
  expect((await logStats(LOG, WINDOW)).totalEntries).toBe((await grep(LOG, WINDOW)).length);
});

test("grep, trace and export see the same window", async () => {
  const ends = await grep(LOG, { ...WINDOW, events: ["gc-end"] });
  expect([ends.length, ends[0].collection, ends.at(-1).timeMs]).toEqual([20, "minor:20", 400]);
  expect((await traceLog(LOG, "gc-end { n++ } END { trace(n) }", WINDOW)).output).toBe("20\n");
  let text = "";
  await exportLog(LOG, { ...WINDOW, format: "perfetto", output: (piece) => (text += piece) });
  expect(JSON.parse(text).traceEvents.filter(({ name }) => name === "Pause")).toHaveLength(20);
});

test("replay stops at a time", async () => {
  expect(await replayLog(LOG, { to: 405 })).toMatchObject({ stopped: true, collections: { minor: 40 } });
});

test("so does tune", async () => {
  const sink = memorySink();
  const heap = createHeap({ log: { sink } });
  const Cell = heap.defineType({ name: "Cell", size: 8 });
  const times = [1, 2, 3].map(() => {
    heap.mutator.run(() => heap.mutator.alloc(Cell));
    heap.collect();
    return heap.probes.now() / 1e6;
  });
  heap.close();
  const { recorded } = await tuneLog(sink.bytes(), { to: times[1], params: [], runs: 1 });
  expect(recorded.collections.major).toBe(2);
});

test("two halves of a Mono log hold all of its entries", async () => {
  const log = monoBytes("trees-default");
  const whole = await logStats(log);
  const middle = whole.durationMs / 2 + 1e-7;
  const [first, second] = [await grep(log, { to: middle }), await grep(log, { from: middle })];
  expect(Math.min(first.length, second.length)).toBeGreaterThan(0);
  expect(first.length + second.length).toBe(whole.totalEntries);
  await expect(logStats(log, { from: new Date() })).rejects.toThrow("does not record the time of day");
});

test("an empty window is a warning, and a backward or malformed one an error", async () => {
  expect(await logStats(LOG, { from: 5000 })).toMatchObject({
    durationMs: 0,
    warnings: [expect.stringContaining("no event")],
  });
  await expect(logStats(LOG, { from: 2, to: 1 })).rejects.toThrow("ends before it begins");
  await expect(logStats(LOG, { from: "2s" })).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
});

test("the command takes times with their units", async () => {
  const { stdout } = await sgenGc(["stats", "--json", "--from", "205ms", "--to", "0.405s"], { input: LOG });
  expect(JSON.parse(stdout).collections.minor).toBe(20);
  expect((await sgenGc(["stats", "--from", "5"], { input: LOG })).stderr).toContain("such as 90s");
});
