// Random programs against a plain-JS model, under every collector option.
// For a longer soak, set MODEL_RUNS and MODEL_SEED. MODEL_SHRINK=1 reduces a failing program.

import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { replayLog } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { Model } from "../support/model/model.js";
import { perform, programs } from "../support/model/operations.js";
import { ENCODINGS } from "../support/model/shapes.js";

const { MODEL_RUNS = 2, MODEL_SEED = 2026, MODEL_SHRINK } = process.env;

const SLICED = "workers=0,concurrent-threshold=1";
const CHECKS = "verify-before-collections,poison,check-remset-consistency,check-mark-bits";

/** What some run must show, lest the option go untested. */
const concurrent = ({ stats }) => stats.marking.concurrentCycles > 0;
const overflowed = ({ stats }) => stats.marking.grayOverflows > 0;
const compacted = ({ stats }) => stats.compaction.objectsCopied > 0;
const stressed = ({ stats }) => stats.triggers.stress > 0;
const high = ({ highestAddress }) => highestAddress > 2 ** 31;
const filled = ({ stats }) => stats.triggers["nursery-full"] > 0;
const collected = ({ stats }) => stats.triggers.allowance > 0;
const crowded = ({ stats }) => stats.triggers["promotion-failed"] > 0 && stats.triggers["hard-limit"] > 0;

const VARIANTS = [
  ["major=marksweep", "", filled],
  ["major=marksweep", "checked", filled],
  ["major=marksweep", CHECKS, filled],
  ["major=marksweep,nursery-size=512", "poison", filled],
  ["major=marksweep,no-cementing,no-lazy-sweep,no-concurrent-sweep,evacuation-threshold=0", "", filled],
  [
    "major=marksweep,evacuation-threshold=100,evacuation-pin-penalty=0,default-allowance-ratio=1",
    "poison",
    filled,
  ],
  ["major=marksweep,evacuation-max-fraction=20,evacuation-max-bytes=8k,evacuation-delay=1", "", filled],
  ["major=marksweep,gray-queue-size=256", "poison", overflowed],
  ["major=marksweep,max-heap-size=4m,soft-heap-limit=512k,root-stack-size=256", "", filled],
  ["major=marksweep", "collect-before-allocs=31,poison", stressed],
  ["major=marksweep,reserve=2g", "poison", high],
  ["minor=split", "", filled],
  ["minor=split,alloc-ratio=90,promotion-age=5", CHECKS, filled],
  ["minor=split,alloc-ratio=10,promotion-age=1,nursery-size=8k", "checked,poison", filled],
  ["minor=split,alloc-ratio=100,gray-queue-size=256", "", overflowed],
  ["minor=sticky,major=marksweep", "", filled],
  ["minor=sticky,major=marksweep,gray-queue-size=256,reserve=2g", `checked,${CHECKS}`, high],
  ["minor=none", CHECKS, collected],
  ["dynamic-nursery", "poison", filled],
  [SLICED, "", concurrent],
  [SLICED, CHECKS, concurrent],
  [`${SLICED},no-precleaning,gray-queue-size=256`, "poison", overflowed],
  [`${SLICED},minor=split,reserve=2g`, "checked,poison", concurrent],
  [`${SLICED},nursery-size=4k`, "collect-before-allocs=97,poison", concurrent],
  [`${SLICED},compaction=concurrent`, "poison", compacted],
  [`${SLICED},compaction=concurrent,minor=split,reserve=2g`, `checked,${CHECKS}`, compacted],
  [`${SLICED},mode=pause,dynamic-nursery`, "poison", concurrent],
  [`${SLICED},mode=throughput`, "poison", concurrent],
  ["major=marksweep,nursery-size=64k", "poison", crowded],
  ["minor=split,nursery-size=64k", `checked,${CHECKS}`, crowded],
  [`${SLICED},compaction=concurrent,nursery-size=64k`, "poison", crowded],
];

function runProgram({ options, isCrowded, build }, program, callbacks) {
  const model = new Model(options, { callbacks, build });
  try {
    if (isCrowded) model.crowd(200 * 1024);
    model.run(() => {
      const exhausted = perform(model, program);
      if (!isCrowded) expect(exhausted).toBe(0);
      model.check();
      model.settle();
    });
    const liveObjects = model.run(() => model.settle());
    return { liveObjects, stats: model.heap.stats(), highestAddress: model.highestAddress };
  } finally {
    model.heap.close();
  }
}

async function runAndReplay({ options, isCrowded }, program, callbacks) {
  const chunks = [];
  const log = { sink: { write: (bytes) => chunks.push(bytes) } };
  const result = runProgram({ options: { ...options, log }, isCrowded }, program, callbacks);
  const { violations, truncated, liveObjects, collections } = await replayLog(Buffer.concat(chunks));
  expect(violations.slice(0, 3)).toEqual([]);
  expect([truncated, liveObjects, collections]).toEqual([
    false,
    result.liveObjects,
    result.stats.collections,
  ]);
  return result;
}

/** Runs random programs, and returns their results. */
async function tryPrograms(run, variant, seed, numRuns) {
  const results = [];
  const property = fc.asyncProperty(
    programs(variant.isCrowded ? 200 : 400),
    fc.boolean(),
    async (program, callbacks) => {
      results.push(await run(variant, program, callbacks));
      // V8 frees a shared memory only from the event loop.
      await setImmediate();
    },
  );
  await fc.assert(property, { seed, numRuns, endOnFailure: !MODEL_SHRINK });
  return results;
}

VARIANTS.forEach(([params, debug, shows], index) => {
  const seed = Number(MODEL_SEED) + 100 * index;
  const isCrowded = shows === crowded;
  // The variants take turns at the encodings of values, and a seed that is one higher moves each on to the next.
  const values = [undefined, ...Object.values(ENCODINGS)][seed % 3]?.option;
  const options = { maxHeapSize: isCrowded ? "1m" : "32m", nurserySize: "16k", params, debug, values };
  const variant = { options, isCrowded };

  describe(`${params} [${debug}], ${values?.kind ?? "no"} values, seed ${seed}`, () => {
    test("agrees with the model", async () => {
      const results = await tryPrograms(runProgram, variant, seed, Number(MODEL_RUNS));
      // Not every program reaches the path that the variant is for, so more are drawn until one has.
      while (!results.some(shows) && results.length < 40) {
        results.push(...(await tryPrograms(runProgram, variant, seed + results.length, 1)));
      }
      expect(results.some(shows), `no run was ${shows.name}`).toBe(true);
    });

    test("agrees with the model in the bundle that ships", async () => {
      const shipped = { ...variant, build: "shipped" };
      await tryPrograms(runProgram, shipped, seed + 50, Math.ceil(MODEL_RUNS / 2));
    });

    // A log changes which paths the collector takes, so it is not simply on in every run.
    test("writes a log that replays clean", async () => {
      await tryPrograms(runAndReplay, variant, seed + 99, Math.ceil(MODEL_RUNS / 3));
    });
  });
});
