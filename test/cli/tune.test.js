import { join } from "node:path";
import { attachHeap, createHeap } from "sgen-gc";
import { readLog, tuneLog } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { ScratchFile } from "../../dist/tools/common/scratch-file.js";
import { Compiler } from "../../dist/tools/tune/compiler.js";
import { Interpreter } from "../../dist/tools/tune/interpreter.js";
import { rank } from "../../dist/tools/tune/ranking.js";
import { defaultSweep } from "../../dist/tools/tune/sweep.js";
import { memorySink, scratchFolder } from "../log/support.js";
import { sgenGc } from "../support/cli.js";
import { monoBytes, writeMinors } from "./support.js";
import * as PROGRAMS from "./tune-programs.js";

const SERIAL = "max-heap-size=64m,nursery-size=64k,major=marksweep";

function record(program, { level, ...options } = {}) {
  const sink = memorySink();
  const heap = createHeap({ params: SERIAL, log: { sink, level }, ...options });
  heap.mutator.run(() => program(heap));
  const stats = heap.stats();
  heap.close();
  return { log: sink.bytes(), stats };
}

/** Runs a log's program on this thread, and returns the heap's figures. */
async function reexecute(log, options = {}) {
  const file = new ScratchFile();
  const compiler = new Compiler(file);
  await readLog(log, compiler);
  const heap = createHeap({ params: compiler.params, ...options });
  const interpreter = new Interpreter(heap, compiler.finish());
  interpreter.run();
  const stats = heap.stats();
  heap.verify();
  heap.close();
  file.close();
  return { ...stats, trackers: interpreter.peakTrackers };
}

describe.each(Object.entries(PROGRAMS))("%s", (name, program) => {
  test.each(["minor=simple", "minor=split"])("repeats exactly under the recorded %s", async (minor) => {
    const { log, stats } = record(program, { params: `${SERIAL},${minor}` });
    expect(stats.collections.minor).toBeGreaterThan(10);
    expect(stats.collections.major).toBeGreaterThan(0);
    const again = await reexecute(log);
    for (const key of [
      "collections",
      "triggers",
      "allocatedBytes",
      "promotedBytes",
      "usedBytes",
      "committedBytes",
    ]) {
      expect(again[key], key).toEqual(stats[key]);
    }
    expect(again.trackers > 0).toBe(name !== "trees");
  });

  test("passes the checked mode under other options", async () => {
    const { log, stats } = record(program);
    const params = "max-heap-size=64m,nursery-size=16k,major=marksweep-conc,concurrent-threshold=0,workers=0";
    const again = await reexecute(log, { params, checked: true, debug: { poison: true } });
    expect(again.allocatedBytes).toBe(stats.allocatedBytes);
    expect(again.collections.minor).toBeGreaterThan(2 * stats.collections.minor);
  });
});

test("the command ranks candidates, whatever the environment says, and lists those that fail", async () => {
  const { log, stats } = record((heap) => {
    PROGRAMS.trees(heap);
    heap.mutator.allocArray(heap.defineArrayType({ name: "Bytes", elementSize: 1 }), 3 << 20);
  });
  const candidates = ["nursery-size=8m", "max-heap-size=2m"].flatMap((params) => ["--params", params]);
  const env = { ...process.env, SGEN_GC_PARAMS: "nursery-size=1m" };
  const args = ["tune", ...candidates, "--runs", "1", "--goal", "memory"];
  const { status, stdout, stderr } = await sgenGc(args, { input: log, env });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  const [, , , first, second, failure] = stdout.split("\n");
  expect(first).toMatch(
    new RegExp(`^as recorded .* MiB +#1 .* ${stats.collections.minor} +${stats.collections.major}$`),
  );
  expect(second).toMatch(/^nursery-size=8m .* MiB +#2 .* 0 +0$/);
  expect(failure).toMatch(/^max-heap-size=2m failed: /);
});

test("a run that does not repeat is reported", async () => {
  const { log } = record((heap) => heap.suspendCollection(() => PROGRAMS.trees(heap)));
  const { warnings, recorded } = await tuneLog(log, { params: [], runs: 1 });
  expect(recorded).toMatchObject({ objects: 12 * 4095, collections: { minor: 0, major: 0 } });
  expect(warnings).toEqual([expect.stringContaining("where the log has 0 minor and 0 major")]);
});

test("the default sweep leaves out what is recorded or impossible", () => {
  const sweep = defaultSweep("max-heap-size=32m,nursery-size=4m,major=marksweep");
  expect(sweep).toEqual(
    expect.arrayContaining(["nursery-size=1m", "minor=split", "major=marksweep-conc", "mode=pause"]),
  );
  for (const params of ["nursery-size=4m", "nursery-size=64m", "major=marksweep"])
    expect(sweep).not.toContain(params);
});

test("each goal has its own winner", () => {
  const candidates = [
    ["quick", 10, 50, 900],
    ["smooth", 90, 1, 900],
    ["small", 90, 50, 100],
    ["fair", 20, 2, 200],
  ].map(([params, timeMs, maxPauseMs, peakCommittedBytes]) => ({
    params,
    timeMs,
    maxPauseMs,
    peakCommittedBytes,
  }));
  const winners = ["time", "pause", "memory", "balance"].map((goal) => rank(candidates, goal)[0].params);
  expect(winners).toEqual(["quick", "smooth", "small", "fair"]);
  expect(rank(candidates, "time")[0].ranks).toEqual({ time: 1, pause: 3, memory: 3 });
});

describe("a log that cannot be re-executed says why", () => {
  const allocate = (heap, more) => heap.mutator.alloc(heap.defineType({ name: "Box", size: 8, ...more }));
  const logOf = (program, options) => () => record(program, options).log;
  const damaged = () => record(PROGRAMS.trees).log.fill(0, 100_000, 100_010);
  const rotatedTail = () => {
    const path = join(scratchFolder(), "log");
    writeMinors(500, { path, limit: 20_000 });
    return path;
  };

  test.each([
    ["light log", logOf(allocate, { level: "light" })],
    ["Mono", () => monoBytes("compiler")],
    ["rotated", rotatedTail],
    ["events are missing", damaged],
    ["several threads", logOf((heap) => heap.mutator.blocking(() => attachHeap(heap.share()).close()))],
    [
      "traced by a callback",
      logOf((heap) => allocate(heap, { trace: "box" }), { client: { trace: { box() {} } } }),
    ],
    ["roots by callback", logOf(allocate, { client: { roots() {} } })],
    ["freezes", logOf((heap) => heap.mutator.freeze(allocate(heap)))],
    [
      "toggle",
      logOf((heap) => heap.mutator.createHandle(allocate(heap), "toggle"), {
        client: { toggleStatus: () => "weak" },
      }),
    ],
  ])("%s", async (reason, makeLog) => {
    await expect(tuneLog(makeLog())).rejects.toMatchObject({
      code: "UNSUPPORTED",
      message: expect.stringContaining(reason),
    });
  });
});

test("bad options are refused before anything runs", async () => {
  const { log } = record(() => {});
  await expect(tuneLog(log, { params: ["nursery-sise=1m"] })).rejects.toThrow("nursery-size");
  await expect(tuneLog(log, { runs: 0 })).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
  await expect(tuneLog(log, { goal: "fun" })).rejects.toMatchObject({ code: "BAD_ARGUMENT" });
});
