// Each finding, on a log that has its fault and on a healthy twin. The logs are written event by event, so that no
// result depends on the machine.

import { expect, test } from "vitest";
import { gatherReport } from "../../dist/tools/report/gather.js";
import { writeLog } from "../cli/support.js";
import { upTo } from "../log/support.js";

const MIB = 1 << 20;
const titlesOf = async (log, window) => (await gatherReport(log, window)).findings.map(({ title }) => title);
/** Repeats, but not in step with any count of majors. */
const noise = (i) => ((i * 37) % 11) / 10;

/** One major for each live set in MiB, with 30 MiB of garbage that only the next minor finds swept. */
function majors(liveSets, { isMarked, endsOnMajor = true }) {
  return writeLog(({ emit, collect }) => {
    const sizes = (generation, mib) =>
      emit("heapStats", generation, MIB, 0, Math.round(mib * MIB), 0, 0, 0, 0);
    liveSets.forEach((live, i) => {
      collect({ start: 100 * i, end: 100 * i + 1, generation: 1 }, () => {
        emit("sweepBegin", 1, 0);
        sizes(1, live + 30);
      });
      if (i < liveSets.length - 1 || !endsOnMajor)
        collect({ start: 100 * i + 50, end: 100 * i + 51 }, () => {
          if (isMarked) emit("heapMarked", Math.round(live * MIB), i);
          sizes(0, live);
        });
    });
  });
}

test.each([
  ["a steady rise from 62 to 84 MiB", upTo(30).map((i) => 62 + (22 * i) / 29), true],
  ["the same rise under noise", upTo(30).map((i) => 62 + (22 * i) / 29 + 2 * noise(i)), true],
  ["a live set that doubles", [2, 4, 8, 16, 32], true],
  ["a leak that begins halfway", upTo(40).map((i) => 50 + Math.max(i - 20, 0)), true],
  ["a leak that is dropped at exit", [2, 4, 6, 8, 10, 12, 0.1], true],
  ["a level live set", upTo(30).map(() => 62), false],
  ["a level live set under noise", upTo(30).map((i) => 62 + 10 * noise(i)), false],
  ["a cache that warms up", [2, 2, 2, 4, 6, 7.7, 7.7, 7.7, 7.7, 7.7, 7.7, 7.7], false],
  [
    "a cache that warms up, and then gains a few bytes",
    upTo(16).map((i) => Math.min(10 * i, 40) + i / 1000),
    false,
  ],
  ["a cache that nears its bound", upTo(24).map((i) => 100 * (1 - 0.7 ** i)), false],
  ["a sawtooth", upTo(40).map((i) => 20 + 5 * (i % 5)), false],
  ["too few majors", [2, 4, 8], false],
])("a growing live set: %s", async (_, liveSets, isLeak) => {
  for (const isMarked of [true, false])
    expect(await titlesOf(majors(liveSets, { isMarked }))).toEqual(isLeak ? ["A growing live set"] : []);
});

test("its advice names the last major, and not the collection that finished that one's sweep", async () => {
  const { findings } = await gatherReport(majors([2, 4, 8, 16, 32], { isMarked: true, endsOnMajor: false }));
  expect(findings[0].option).toBe("--format heapsnapshot --collection 9");
});

/** 50 pauses, 1 s apart. */
function pauses({ waitMs, workMs }) {
  return writeLog(({ emit, at, log }) => {
    for (const start of upTo(50).map((i) => 1000 * i)) {
      at(start);
      emit("worldStopBegin");
      at(start + waitMs);
      emit("worldStopEnd");
      at(start + waitMs + workMs);
      emit("worldRestartEnd", 0);
      log.flush();
    }
  });
}

test.each([
  [{ waitMs: 400, workMs: 4 }, ["A late thread"]],
  [{ waitMs: 30, workMs: 1 }, ["A late thread"]],
  [{ waitMs: 150, workMs: 400 }, ["A late thread", "Much time in pauses"]],
  [{ waitMs: 4, workMs: 400 }, ["Much time in pauses"]],
  [{ waitMs: 1, workMs: 0.1 }, []],
  [{ waitMs: 25, workMs: 100 }, []],
])("pauses of %j give %j", async (times, titles) => {
  expect(await titlesOf(pauses(times))).toEqual(titles);
});

test("a late thread's stack is the one that cost most, and not that of one long delay", async () => {
  const delays = [
    [300, "start"],
    [200, "sign"],
    [200, "sign"],
    [50, "other"],
  ];
  const log = writeLog(({ emit, collect }) => {
    delays.forEach(([ms, stack], i) =>
      collect({ start: 4000 * i, end: 4000 * i + 10 * ms }, () =>
        emit("threadLate", 2, 1000 * ms, "billing", stack),
      ),
    );
  });
  expect((await gatherReport(log)).findings).toMatchObject([{ title: "A late thread", stack: ["sign"] }]);
});

test("a window is judged by its own totals, and not by the heap's", async () => {
  // The first ten majors follow heavy promotion, and the last ten none.
  const log = writeLog(({ emit, collect }) => {
    for (const i of upTo(20)) {
      const totals = [10 * MIB * (i + 1), 5 * MIB * Math.min(i + 1, 10)];
      collect({ start: 100 * i, end: 100 * i + 1, generation: 1 }, () =>
        emit("heapStats", 1, MIB, 0, MIB, 0, 0, ...totals),
      );
    }
  });
  expect(await titlesOf(log)).toEqual(["Early promotion"]);
  expect(await titlesOf(log, { from: 150, to: 950 })).toEqual(["Early promotion"]);
  const { findings, figures } = await gatherReport(log, { from: 950 });
  expect(findings).toEqual([]);
  expect(figures.slice(-2)).toMatchObject([{ value: "90.0 MiB", detail: "100.0 MiB/s" }, { value: "0 B" }]);
});
