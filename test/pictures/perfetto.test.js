import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { createHeap } from "sgen-gc";
import { exportLog } from "sgen-gc/tools";
import { expect, test } from "vitest";
import { sgenGc } from "../support/cli.js";
import { concurrentCycle, leak, record } from "./programs.js";
import { MONO_LOGS, monoLog, scratchPath, traceOf } from "./support.js";

async function exported(log) {
  let text = "";
  await exportLog(log, { format: "perfetto", output: (piece) => (text += piece) });
  return traceOf(text);
}

test.each(MONO_LOGS)(
  "Mono's $name has the pauses and collections that Mono's reader finds",
  async (expected) => {
    const { find } = await exported(monoLog(expected.name));
    const pauses = find("X", "Pause").filter(({ args }) => !args.unfinished);
    expect(pauses).toHaveLength(expected.pauses.count);
    // Each length is rounded to an eighth of a microsecond.
    const total = pauses.reduce((sum, { dur }) => sum + dur, 0);
    expect(Math.abs(total - expected.pauses.totalTicks / 10)).toBeLessThanOrEqual(pauses.length / 8);
    expect(find("X", "Pause").length - pauses.length).toBe(Number(expected.endsInsidePause));
    expect(find("X", "Minor collection")).toHaveLength(expected.collections.minor);
    expect([...find("X", "Major collection"), ...find("b")]).toHaveLength(expected.collections.major);
  },
);

test("each of Mono's threads that stops the world has a track", async () => {
  const { find, threads } = await exported(monoLog("threads-parallel"));
  const stoppers = new Set(find("X", "Pause").map(({ tid }) => threads.get(tid)));
  expect(stoppers.size).toBeGreaterThan(1);
  expect([...threads.values()].filter((name) => name.startsWith("Collector worker"))).not.toEqual([]);
});

test("the command writes phases and heap counters", async () => {
  const [log, output] = [scratchPath("leak.log"), scratchPath("leak.json")];
  const { collections, pauses, promotedBytes, major } = record(log, leak);
  expect((await sgenGc(["export", log, "--format", "perfetto", "-o", output])).status).toBe(0);
  const { find } = traceOf(readFileSync(output, "utf8"));
  const all = collections.minor + collections.major;
  expect(find("X", "Pause")).toHaveLength(pauses.count);
  expect(["Mark", "Reclaim", "Sweep"].map((name) => find("X", name).length)).toEqual([
    all,
    all,
    collections.major,
  ]);
  expect(find("X", "Major collection").map(({ args }) => args.trigger)).toContain("explicit");
  expect(find("C", "Heap bytes")).toHaveLength(all);
  expect(find("C", "Heap bytes").at(-1).args.major).toBe(major.blockBytes);
  expect(find("C", "Total bytes").at(-1).args.promoted).toBe(promotedBytes);
});

test("a concurrent major spans its pauses, and outcomes are marked", async () => {
  const log = scratchPath("cycle.log");
  record(log, concurrentCycle, { major: "marksweep-conc" });
  const { find } = await exported(log);
  const [[begin], [end]] = [find("b", "Major collection"), find("e", "Major collection")];
  expect(find("X", "Pause").filter(({ ts }) => ts > begin.ts && ts < end.ts).length).toBeGreaterThan(1);
  expect(find("i", "gc-outcome").at(-1).args.outcome).toBe("skipped");
});

test("concurrent compaction shows its phases", async () => {
  const log = scratchPath("compaction.log");
  const program = ({ heap, m, Cell }) => {
    const [kept, dropped] = [m.push(0), m.push(0)];
    for (let i = 0; i < 10_000; i++) {
      const [cell, slot] = [m.allocMature(Cell), i % 10 === 0 ? kept : dropped];
      m.setRef(cell, 0, m.getRoot(slot));
      m.setRoot(slot, cell);
    }
    m.setRoot(dropped, 0);
    for (let cycle = 0; cycle < 3; cycle++) {
      heap.collect({ concurrent: true });
      heap.waitFor("cycle");
    }
  };
  const { compaction } = record(log, program, { major: "marksweep-conc", compaction: "concurrent" });
  const phases = (await exported(log)).find("b").filter(({ name }) => name.startsWith("Compaction"));
  expect(phases.slice(0, 3).map(({ args }) => args.phase)).toEqual(["pin", "copy", "fix-up"]);
  expect(phases.reduce((sum, { args }) => sum + (args.objectsCopied ?? 0), 0)).toBe(compaction.objectsCopied);
});

test("a worker's collection is on the worker's track", async () => {
  const log = scratchPath("threads.log");
  const heap = createHeap({ maxHeapSize: "32m", workers: 0, log });
  await once(
    new Worker(new URL("collecting-worker.js", import.meta.url), { workerData: heap.share() }),
    "exit",
  );
  heap.collect();
  heap.close();
  const { find, threads } = await exported(log);
  expect(threads.get(find("X", "Minor collection")[0].tid)).toMatch(
    /^Thread 2 \(worker \d+, collecting-worker\.js\)$/,
  );
  expect(threads.get(find("X", "Major collection")[0].tid)).toBe("Thread 1");
});
