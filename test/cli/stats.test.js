import fc from "fast-check";
import { logStats } from "sgen-gc/tools";
import { expect, test } from "vitest";
import { Ev, OUTCOMES, TRIGGERS } from "../../dist/protocol/events.js";
import { formatStats } from "../../dist/tools/stats/table.js";
import { writeLog } from "./support.js";

const SEED = 4;

const LOG = writeLog(({ at, emit, defineType, collect }) => {
  defineType(1, "Pair");
  defineType(2, "Buffer", { namespace: "IO" });
  for (let i = 0; i < 100; i++) emit("allocNursery", 0x100008 + 16 * i, 16, 1);
  emit("allocLarge", 0x300008, 20_000, 2);
  collect({ start: 100, end: 102 }, () => {
    emit("moved", 0x200008, 0x100008, 1, 0, 16, 1);
    emit("moved", 0x180008, 0x100018, 0, 0, 16, 1);
    emit("pinned", 0x100028, 16, 1, 0);
    emit("cemented", 0x100028, 16, 1);
    emit("pinStats", 1, 16, 0, 0);
    emit("heapStats", 0, 1 << 20, 32, 16, 20_000, 5_000_000, 21_600, 16);
  });
  collect({ start: 104, end: 108, trigger: "explicit" });
  collect({ start: 200, end: 230, generation: 1, trigger: "allowance" }, () => {
    emit("pinStats", 1, 16, 2, 20_016);
    emit("heapStats", 1, 1 << 20, 32, 16, 20_000, 4_000_000, 21_600, 48);
  });
  at(500);
  emit("outcome", 0, TRIGGERS.indexOf("explicit"), OUTCOMES.indexOf("skipped"));
});

test("every figure of a known log", async () => {
  const stats = await logStats(LOG);
  expect(stats).toMatchObject({
    format: "sgen-gc",
    level: "full",
    params: "nursery-size=1m",
    totalEntries: 2 + 101 + 3 * 8 + 8 + 1,
    entryCounts: { "gc-nursery-obj-alloc": 100, "gc-begin": 3, "gc-obj-moved": 2 },
    durationMs: 500,
    pauses: { count: 3, totalMs: 36, meanMs: 12, maxMs: 30, p99Ms: 30 },
    pausesByGeneration: { minor: { count: 2, totalMs: 6 }, major: { count: 1, totalMs: 30 } },
    timeToSafepoint: { totalMs: 3.6, maxMs: 3 },
    pausedShare: 0.072,
    allocation: { bytes: 21_600, bytesPerSecond: 43_200 },
    promotion: { bytes: 48, bytesPerSecond: 96 },
    peakCommittedBytes: 5_000_000,
    pins: { objects: 4, bytes: 20_048, maxObjects: 3, cemented: 1 },
    truncated: false,
    warnings: [],
  });
  expect(stats.pauses.p50Ms).toBeCloseTo(4, 3);
  expect(stats.collections).toEqual({ minor: 2, major: 1 });
  expect(stats.triggers).toEqual({ minor: { "nursery-full": 1, explicit: 1 }, major: { allowance: 1 } });
  expect(stats.outcomes).toEqual({
    "nursery-full": { completed: 1 },
    explicit: { completed: 1, skipped: 1 },
    allowance: { completed: 1 },
  });
  expect(stats.topTypes).toEqual([
    { name: "IO.Buffer", objects: 1, bytes: 20_000, promotedBytes: 0, pins: 0 },
    { name: "Pair", objects: 100, bytes: 1600, promotedBytes: 16, pins: 1 },
  ]);
  expect((await logStats(LOG, { top: 1 })).topTypes).toHaveLength(1);
});

test("the tables show the same", async () => {
  const text = formatStats(await logStats(LOG)).join("\n");
  expect(text).toMatch(/^Collections +2 minor, 1 major$/m);
  expect(text).toMatch(/^Paused +36.000 ms, 7.2% of the time$/m);
  expect(text).toMatch(/^major +allowance +1$/m);
  expect(text).toMatch(/^explicit +skipped +1$/m);
  expect(text).toMatch(/^least utilisation .* 92.8%$/m);
  expect(text).toMatch(/^Pair +100 +1.6 KiB +16 B +1$/m);
});

test("a light log has rates but no types", async () => {
  const log = writeLog(
    ({ emit, collect }) =>
      collect({ start: 1, end: 2 }, () => emit("heapStats", 0, 0, 0, 0, 0, 0, 4000, 100)),
    { level: "light" },
  );
  expect(await logStats(log)).toMatchObject({
    level: "light",
    allocation: { bytes: 4000, bytesPerSecond: 2_000_000 },
    promotion: { bytes: 100 },
    topTypes: [],
  });
});

test("a log with no events has zeros, and no NaN", async () => {
  const stats = await logStats(writeLog(() => {}));
  expect(stats).toMatchObject({ totalEntries: 0, pausedShare: 0, mmu: [], pauses: { count: 0, meanMs: 0 } });
  expect(JSON.parse(JSON.stringify(stats))).toEqual(stats);
});

test("pauses are paired by thread, however the threads' chunks are ordered", async () => {
  const log = writeLog(({ log, attach, at, emit }) => {
    const other = attach();
    at(1);
    emit("worldStopBegin");
    log.flush();
    at(2);
    emit("worldRestartEnd", 0);
    at(5);
    other.write(Ev.worldStopBegin, []);
    other.flush();
    log.flush();
    at(9);
    other.write(Ev.worldRestartEnd, [0]);
    other.close(false);
  });
  expect((await logStats(log)).pauses).toMatchObject({ count: 2, totalMs: 5, maxMs: 4 });
});

test(`percentiles and utilisation agree with brute force (seed ${SEED})`, async () => {
  const steps = fc.array(fc.tuple(fc.nat(40), fc.integer({ min: 1, max: 15 })), {
    minLength: 1,
    maxLength: 40,
    size: "max",
  });
  const property = fc.asyncProperty(steps, async (pauses) => {
    const isPaused = [];
    const log = writeLog(({ collect }) => {
      for (const [gap, length] of pauses) {
        collect({ start: isPaused.length + gap, end: isPaused.length + gap + length });
        isPaused.push(...Array(gap).fill(0), ...Array(length).fill(1));
      }
    });
    const stats = await logStats(log);

    const lengths = pauses.map(([, length]) => length).sort((a, b) => a - b);
    for (const percent of [50, 90, 99]) {
      expect(stats.pauses[`p${percent}Ms`]).toBeCloseTo(
        lengths[Math.ceil((percent * lengths.length) / 100) - 1],
        2,
      );
    }
    expect(stats.mmu.at(-1).windowMs).toBeLessThanOrEqual(isPaused.length);
    for (const { windowMs, utilisation } of stats.mmu) {
      const paused = isPaused.map((_, at) => isPaused.slice(at, at + windowMs).reduce((a, b) => a + b));
      expect(utilisation).toBeCloseTo(1 - Math.max(...paused) / windowMs, 9);
    }
  });
  await fc.assert(property, { seed: SEED, numRuns: 25 });
});

test.each([-1, 1.5, "3"])("a top of %j is refused", (top) =>
  expect(
    logStats(
      writeLog(() => {}),
      { top },
    ),
  ).rejects.toMatchObject({ code: "BAD_ARGUMENT" }),
);
