import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { replayLog } from "sgen-gc/tools";
import { afterAll, expect, test } from "vitest";
import { startWorker } from "./pool.js";
import { runModel } from "./scenario.js";

const SEED = Number(process.env.SEED ?? 1);
const workers = Array.from({ length: 8 }, startWorker);
const folder = mkdtempSync(join(tmpdir(), "sgen-threads-"));

afterAll(async () => {
  await Promise.all(workers.map((worker) => worker.terminate()));
  rmSync(folder, { recursive: true });
});

const MAJORS = ["marksweep", "marksweep-conc", "marksweep-conc-par"];
const MINORS = ["simple", "simple-par", "split"];
const CASES = [
  ...MAJORS.flatMap((major) => MINORS.map((minor) => `major=${major},minor=${minor}`)),
  "minor=sticky",
  "workers=0",
  "no-precleaning,no-lazy-sweep,no-cementing",
  "major=marksweep-conc-par,minor=simple-par,workers=3,gray-queue-size=256",
  "max-heap-size=3m",
].map((params, i) => ({
  params,
  threads: 2 + (i % 7),
  seed: SEED + i,
  build: i % 2 ? "shipped" : "asserting",
}));

test.each(CASES)(
  "$threads threads share a heap under $params in the $build bundle (seed $seed)",
  async ({ params, threads, seed, build }) => {
    const concurrent = !/major=marksweep,|sticky/.test(params);
    const enough = ({ marking, collections }) =>
      collections.minor > 20 &&
      (!concurrent ||
        (marking.concurrentCycles >= 2 &&
          (params === "workers=0" ? marking.mutatorSlices : marking.workerObjects) > 0)) &&
      (!params.includes("simple-par") || marking.steals > 0);
    const { stats } = await runModel(workers.slice(0, threads), { seed, steps: 600, params, enough, build });
    expect(enough(stats)).toBe(true);
  },
);

test.each([
  { params: "major=marksweep-conc-par,minor=simple-par", checked: false },
  { params: "minor=split", checked: true },
])(`the heap verifies around every collection under $params (seed ${SEED})`, async ({ params, checked }) => {
  const enough = ({ marking }) => marking.concurrentCycles >= 1;
  const { stats } = await runModel(workers.slice(0, 3), {
    seed: SEED,
    steps: 300,
    params,
    checked,
    debug: { verify: true },
    enough,
  });
  expect(stats.collections.minor).toBeGreaterThan(0);
});

const compacted = ({ compaction }) => compaction.objectsCopied > 0 && compaction.objectsAborted > 0;

test.each([2, 5, 8])(
  `%i threads write to objects that are being compacted (seed ${SEED})`,
  async (threads) => {
    const params = `compaction=concurrent,major=${threads === 5 ? "marksweep-conc-par" : "marksweep-conc"}`;
    const { stats } = await runModel(workers.slice(0, threads), {
      seed: SEED + threads,
      steps: 600,
      params,
      enough: compacted,
    });
    expect(stats.compaction.objectsCopied).toBeGreaterThan(0);
    expect(stats.compaction.objectsAborted).toBeGreaterThan(0);
  },
);

test.each(["major=marksweep-conc-par,minor=simple-par", "compaction=concurrent"])(
  `the log of four threads replays clean under %s (seed ${SEED})`,
  async (params) => {
    const log = join(folder, `${params.length}.sgenlog`);
    const enough = params.startsWith("compaction")
      ? compacted
      : ({ marking }) => marking.concurrentCycles > 0 && marking.steals > 0;
    const { reachable } = await runModel(workers.slice(0, 4), {
      seed: SEED,
      steps: 300,
      params,
      log,
      enough,
    });
    expect(await replayLog(log)).toMatchObject({ violations: [], liveObjects: reachable, truncated: false });
  },
);
