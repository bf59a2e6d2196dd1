// Logs that begin after their heap did: `startLog`, and the flight recorder's `writeRecent`.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { attachHeap, createHeap } from "sgen-gc";
import { logStats, replayLog } from "sgen-gc/tools";
import { describe, expect, onTestFinished, test } from "vitest";
import { gatherReport } from "../../dist/tools/report/gather.js";
import { grep } from "../cli/support.js";
import { client, countSurvivors, defineTypes, runProgram } from "./program.js";
import { memorySink, read, scratchFolder, upTo } from "./support.js";

function open(params = "") {
  const heap = createHeap({ maxHeapSize: "32m", nurserySize: "64k", workers: 0, client, params });
  onTestFinished(() => heap.close());
  return heap;
}

describe("startLog", () => {
  test.each([
    "major=marksweep",
    "minor=split",
    "minor=sticky",
    "major=marksweep-conc,concurrent-threshold=0,compaction=concurrent",
  ])("begins with the heap's state, and so replays, under %s", async (params) => {
    const heap = open(params);
    const shared = runProgram(heap, { steps: 2500 });
    const sink = memorySink();
    const stop = heap.startLog({ sink });
    runProgram(heap, { steps: 2500, seed: 2, shared });
    const survivors = countSurvivors(heap);
    stop();
    const replay = await replayLog(sink.bytes());
    expect(replay).toMatchObject({ violations: [], warnings: [], truncated: false, liveObjects: survivors });
    expect(replay.collections.minor).toBeGreaterThan(5);
  });

  test("does not count the objects that were there already as allocated, but can follow them", async () => {
    const heap = open();
    const { Pair } = defineTypes(heap);
    const m = heap.mutator;
    const allocate = (count) => m.run(() => upTo(count).map(() => m.createHandle(m.alloc(Pair))));
    const [handle] = allocate(100);
    const address = m.run(() => m.deref(handle));
    const sink = memorySink();
    const stop = heap.startLog({ sink });
    allocate(7);
    heap.collect({ generation: 0 });
    stop();
    expect((await logStats(sink.bytes())).topTypes).toMatchObject([{ name: "Demo.Pair", objects: 7 }]);
    expect((await gatherReport(sink.bytes())).warnings).toEqual([]);
    const life = (await grep(sink.bytes(), { follow: address })).map(({ event }) => event);
    expect([life[0], life.includes("gc-obj-moved")]).toEqual(["gc-state-object", true]);
  });

  test("hears a thread that joined before it, and runs one at a time", () => {
    const heap = open();
    const other = attachHeap(heap.share());
    const sinks = [memorySink(), memorySink()];
    for (const sink of sinks) {
      const stop = heap.startLog({ sink, level: "light" });
      expect(() => other.startLog({ sink: memorySink() })).toThrow(/only one can run at a time/);
      other.collect();
      stop();
      other.collect();
    }
    const ends = (sink) => read(sink.bytes()).events.filter(({ name }) => name === "gc-end");
    expect(sinks.map(ends)).toMatchObject(
      [0, 2].map((index) => [{ thread: other.threadId, values: [1, index, expect.anything()] }]),
    );
    other.close();
  });

  test("ends when the heap closes, and replaces no other file", () => {
    const heap = open();
    const [log, program] = ["log", "app.js"].map((name) => join(scratchFolder(), name));
    writeFileSync(program, "precious");
    expect(() => heap.startLog(program)).toThrow(/not a log/);
    expect(readFileSync(program, "utf8")).toBe("precious");
    heap.startLog(log);
    heap.close();
    expect(read(log)).toMatchObject({ truncated: false, warnings: [] });
  });
});

describe("writeRecent", () => {
  const recent = (heap) => {
    const sink = memorySink();
    heap.writeRecent(sink);
    return sink.bytes();
  };

  test("has all of a short life, with the heap's own figures", async () => {
    const heap = open();
    runProgram(heap, { steps: 1300 });
    const { collections, pauses, promotedBytes } = heap.stats();
    expect(await logStats(recent(heap))).toMatchObject({
      level: "light",
      collections,
      pauses: { count: pauses.count },
      promotion: { bytes: promotedBytes },
      warnings: [],
    });
  });

  test("keeps the last few thousand collections, whole and in order", async () => {
    const [heap, total] = [open(), 6000];
    for (let i = 0; i < total; i++) heap.collect({ generation: 0 });
    const log = recent(heap);
    const indices = read(log).events.flatMap(({ name, values }) => (name === "gc-begin" ? values[1] : []));
    const kept = indices.length;
    expect([kept > 2000, kept < total]).toEqual([true, true]);
    expect(indices).toEqual(upTo(kept).map((i) => total - kept + i));
    expect(await logStats(log)).toMatchObject({ collectionsEnded: { minor: kept }, pauses: { count: kept } });
  });
});
