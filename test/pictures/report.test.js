// What the page is given, and the command that writes it.

import { readFileSync, writeFileSync } from "node:fs";
import { createHeap } from "sgen-gc";
import { logStats } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { CollectionRecorder } from "../../dist/tools/report/collections.js";
import { findingsOf } from "../../dist/tools/report/findings.js";
import { gatherReport } from "../../dist/tools/report/gather.js";
import { sgenGc } from "../support/cli.js";
import { churn, concurrentCycle, leak, midLife, pinning, prepend, record, steady } from "./programs.js";
import { MONO_LOGS, monoLog, scratchPath } from "./support.js";

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

async function reportOf(program, { level = "full", limit, ...options } = {}) {
  const path = scratchPath("heap.log");
  const stats = record({ path, level, limit }, program, options);
  return { stats, ...(await gatherReport(path)) };
}

function rowsOf({ generation, trigger, outcome, labels, number }) {
  return generation.map((_, i) => [number[i], generation[i], labels[trigger[i]], labels[outcome[i]]]);
}

/** The bytes that one frame shows, and the cells that have a pin. A cell's fill is rounded up. */
function frameOf({ strips }, title, frame) {
  const { frames, cellSize } = strips.find((strip) => strip.title === title);
  const cells = [...Buffer.from(frames.at(frame), "base64")];
  const fills = cells.filter((_, i) => i % 2 === 1);
  return {
    bytes: (sum(fills) * cellSize) / 255,
    pins: cells.filter((byte, i) => i % 2 === 0 && byte >= 128).length,
  };
}

test.each(MONO_LOGS)(
  "Mono's $name has the pauses and collections that Mono's reader finds",
  async (expected) => {
    const { pauses, histogram, collections, warnings, sizes, map, types } = await gatherReport(
      monoLog(expected.name),
    );
    expect(pauses.ms).toHaveLength(expected.pauses.count);
    expect(Math.max(...pauses.ms)).toBeCloseTo(expected.pauses.maxTicks / 1e4, 2);
    histogram.limitMs.forEach((limit, i) => {
      const inBucket = pauses.ms.filter((ms) => ms < limit && ms >= (histogram.limitMs[i - 1] ?? 0));
      expect(histogram.minor[i] + histogram.major[i]).toBe(inBucket.length);
    });
    expect(sum(histogram.minor) + sum(histogram.major)).toBe(expected.pauses.count);
    expect(collections.generation).toHaveLength(sum(Object.values(expected.collections)));
    expect(collections.number.filter(Boolean)).toHaveLength(sum(Object.values(expected.collectionsEnded)));
    // As it exits, Mono stops the world once more and collects nothing.
    const collecting = expected.entryCounts.domain_unload_end ? pauses.ms.slice(0, -1) : pauses.ms;
    expect(sum(collections.stoppedMs)).toBeCloseTo(sum(collecting), 1);
    expect(warnings.length > 0).toBe(expected.truncated);
    for (const section of [sizes, map, types]) expect(section.absent).toMatch(/Mono log/);
  },
);

test("sizes, pauses and types agree with the heap's own counters", async () => {
  const { stats, sizes, pauses, types, collections, figures } = await reportOf(leak);
  expect(pauses.ms).toHaveLength(stats.pauses.count);
  expect(sizes.major.at(-1)).toBe(stats.major.blockBytes);
  expect(types).toMatchObject([
    { name: "Cell", objects: 36_000, bytes: 36_000 * 64, promotedBytes: 36_000 * 64, survival: 1 },
  ]);
  expect(sum(collections.promotedBytes)).toBe(stats.promotedBytes);
  expect(sum(collections.stoppedMs)).toBeCloseTo(sum(pauses.ms), 1);
  expect(figures[0].detail).toBe(`${stats.collections.minor} minor, ${stats.collections.major} major`);
});

test("each collection has its trigger and outcome, as has a request that came to nothing", async () => {
  const { collections } = await reportOf(concurrentCycle, { major: "marksweep-conc" });
  const rows = rowsOf(collections);
  const ended = rows.length - 1;
  expect(rows).toContainEqual([ended, 1, "explicit", "started-concurrent, completed"]);
  expect(rows.slice(-2)).toEqual([
    [ended - 1, 0, "explicit", "completed"],
    [null, 1, "bytes", "skipped"],
  ]);
  expect(rowsOf((await reportOf(churn)).collections)[0]).toEqual([1, 0, "nursery-full", "completed"]);
});

test("a light log says which sections need a full one", async () => {
  const { map, types, pinnedTypes, sizes } = await reportOf(leak, { level: "light" });
  for (const section of [map, types, pinnedTypes]) expect(section.absent).toMatch(/light log/);
  expect(sizes.major.length).toBeGreaterThan(0);
});

test("the tail of a rotated log starts where its events do, and says what it lacks", async () => {
  const { run, pauses, warnings, collections } = await reportOf(leak, { limit: "128k" });
  expect(run.startMs).toBeGreaterThan(0);
  expect(run.startMs).toBeLessThanOrEqual(pauses.startMs[0]);
  expect(collections.promotedBytes[0]).toBeNull();
  expect(warnings.at(-1)).toMatch(/the map lacks objects/);
});

test("a damaged log is drawn as far as it can be read", async () => {
  const path = scratchPath("damaged.log");
  const stats = record(path, leak);
  const bytes = readFileSync(path);
  writeFileSync(path, bytes.fill(0, bytes.length >> 2, bytes.length >> 1));
  const { warnings, pauses, sizes } = await gatherReport(path);
  expect(warnings.join()).toMatch(/damage/i);
  expect(pauses.ms.length).toBeLessThan(stats.pauses.count);
  expect(sizes.major.at(-1)).toBe(stats.major.blockBytes);
});

describe("findings", () => {
  test.each([
    ["garbage that dies young", churn, []],
    ["objects that die soon after promotion", midLife, ["Early promotion"]],
    ["a level live set", steady, ["Early promotion"]],
    ["a leak", leak, ["A growing live set"]],
    ["a few pins", pinning(1000), []],
    ["many pins", pinning(20), ["Heavy pinning"]],
    ["a nursery full of pins", pinning(1), ["Degraded mode", "Heavy pinning"]],
  ])("for %s", async (_, program, titles) => {
    const { findings } = await reportOf(program, { level: "light" });
    // How much of the run is spent in pauses depends on the machine.
    expect(findings.map(({ title }) => title).filter((title) => title !== "Much time in pauses")).toEqual(
      titles,
    );
    for (const { option } of findings.filter(({ option }) => option.includes("=")))
      createHeap({ params: option }).close();
  });

  test("the option for early promotion cures it", async () => {
    const { option } = (await reportOf(midLife)).findings[0];
    const { findings } = await reportOf(midLife, { params: option });
    expect(findings.map(({ title }) => title)).not.toContain("Early promotion");
  });

  test.each([
    [{}, /^nursery-size=16m$/],
    [{ format: "sgen-gc", triggers: { minor: { explicit: 1000 } } }, /^collect\(/],
    [{ pausesByGeneration: { minor: { totalMs: 1 }, major: { totalMs: 2 } } }, /allowance/],
  ])("time in pauses gets the advice that fits its cause: %j", async (change, option) => {
    const stats = { ...(await logStats(monoLog("trees-default"))), ...change };
    expect(findingsOf(new CollectionRecorder(), stats)).toMatchObject([
      { option: expect.stringMatching(option) },
    ]);
  });

  test.each([
    ["max-heap-size=4m,nursery-size=1m", "nursery-size=4m,max-heap-size=16m"],
    ["dynamic-nursery,nursery-size=1m", "nursery-size=4m,no-dynamic-nursery"],
    ["minor=sticky,nursery-size=32k", "nursery-size=128k"],
    ["max-heap-size=4g,nursery-size=512m", "nursery-size=1g"],
    ["default-allowance-ratio=10", "nursery-size=16m", { major: { totalMs: Infinity } }],
    ["an-option-of-a-newer-release", "nursery-size=16m"],
  ])("the advice goes with the recorded %s", async (params, option, pauses) => {
    const stats = { ...(await logStats(monoLog("trees-default"))), params };
    Object.assign(stats.pausesByGeneration, pauses);
    expect(findingsOf(new CollectionRecorder(), stats)).toMatchObject([{ option }]);
  });

  test("a growing live set names the collection to look at", async () => {
    const { findings, stats } = await reportOf(leak);
    expect(findings[0].option).toMatch(
      new RegExp(`--collection ${stats.collections.minor + stats.collections.major}$`),
    );
  });
});

describe("the map", () => {
  test("follows objects into the major heap and out of it", async () => {
    const { map, types } = await reportOf(({ heap, m, Cell, Vector }) => {
      const slot = m.push(0);
      prepend(m, Cell, slot, 2000);
      m.createHandle(m.alloc(Cell), "pinned");
      heap.collect({ generation: 0 });
      m.setRoot(slot, m.allocArray(Vector, 50_000));
      heap.collect();
    });
    expect(types.map(({ survival }) => survival)).toEqual([null, 2000 / 2001]);
    expect(map.types).toEqual(["Demo.Vector", "Cell"]);
    expect(frameOf(map, "Nursery before", 0).bytes / (2001 * 64)).toBeCloseTo(1, 1);
    expect(frameOf(map, "Nursery after", 0)).toEqual({ bytes: expect.closeTo(64, 0), pins: 1 });
    expect(frameOf(map, "Major heap and LOS after", 0).bytes / (2000 * 64)).toBeCloseTo(1, 1);
    expect(frameOf(map, "Major heap and LOS after", 1).bytes / 200_000).toBeCloseTo(1, 1);
  });

  test("thins its frames and widens its cells as the run goes on", async () => {
    const { map } = await reportOf(({ heap, m }) => {
      const Bytes = heap.defineArrayType({ name: "Bytes", elementSize: 1 });
      for (let i = 0; i < 600; i++) {
        m.push(m.allocArray(Bytes, 16_000));
        heap.collect();
      }
    });
    expect([map.stride, map.strips[0].cellSize, map.strips[0].frames.length]).toEqual([4, 4096, 151]);
    for (const frame of [0, 70, 149]) {
      expect(frameOf(map, "Major heap and LOS after", frame).bytes / (4 * (frame + 1) * 16_000)).toBeCloseTo(
        1,
        1,
      );
    }
  });

  test("has no nursery when nothing moves", async () => {
    const { map, stats } = await reportOf(leak, { minor: "sticky", nurserySize: undefined });
    expect(map.strips).toHaveLength(1);
    expect(frameOf(map, "Major heap and LOS after", -1).bytes / stats.usedBytes).toBeCloseTo(1, 1);
  });
});

describe("sgen-gc report", () => {
  test("prints the findings, and keeps a file name as text", async () => {
    const output = scratchPath("\u001b[31m.html");
    const { status, stdout } = await sgenGc(["report", monoLog("trees-default"), "-o", output]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/^Much time in pauses\. .*\n[^]*Wrote .*\\u001b\[31m\.html\n$/);
    expect(readFileSync(output, "utf8")).toMatch(/Includes uPlot[^]*Permission is hereby granted/);
  });

  test("writes to stdout, and warns of a log that ends early", async () => {
    const { status, stdout, stderr } = await sgenGc(["report", monoLog("trees-cut"), "-o", "-"]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/^<!doctype html>[^]*<\/html>\n$/);
    expect(stderr).toMatch(/warning/);
  });

  test("leaves the old report whole if the log cannot be read", async () => {
    const output = scratchPath("report.html");
    writeFileSync(output, "old");
    const { status, stderr } = await sgenGc(["report", scratchPath("missing.log"), "-o", output]);
    expect([status, readFileSync(output, "utf8")]).toEqual([2, "old"]);
    expect(stderr).toMatch(/missing\.log/);
  });
});
