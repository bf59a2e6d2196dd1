// A stage of the soak: `node test/threads/soak-model.js --seconds N --seed N`.
// Each round runs the threads' shared model under random options while workers come and go and probes attach and
// detach. Some rounds are near the heap's limit, above 2 GiB, verified at each collection, or logged and replayed.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { parseArgs } from "node:util";
import { replayLog } from "sgen-gc/tools";
import { dice } from "../../dist/platform/dice.js";
import { startWorker } from "./pool.js";
import { runModel } from "./scenario.js";

const { values } = parseArgs({ options: { seconds: { type: "string" }, seed: { type: "string" } } });
const firstSeed = 10_000 * values.seed;
const PROBES = [
  "gc-*",
  "gc-obj-moved",
  "gc-nursery-obj-alloc",
  "gc-end",
  "gc-major-swept",
  "gc-allocation-tick",
];

function randomFrom(seed) {
  const roll = dice(Math.imul(seed, 0x9e3779b1));
  const below = (n) => roll() % n;
  return { below, pick: (...choices) => choices[below(choices.length)] };
}

function randomParams({ below, pick }) {
  const moving = [
    `major=${pick("marksweep-conc", "marksweep-conc-par")},compaction=${pick("stop-the-world", "concurrent")},minor=${pick("simple", "simple-par", "split")}`,
    `major=marksweep,minor=${pick("simple", "simple-par", "split")}`,
    `mode=${pick("balanced", "throughput", "pause")},dynamic-nursery`,
  ];
  const sometimes = [
    "no-cementing",
    "no-lazy-sweep",
    "no-concurrent-sweep",
    "no-precleaning",
    "gray-queue-size=256",
    "max-heap-size=3m",
    "reserve=2g",
  ];
  const kind = pick(moving[0], moving[0], moving[0], moving[1], moving[2], "minor=sticky");
  return [
    kind,
    `nursery-size=${pick("16k", "64k", "512k")}`,
    `workers=${below(3)}`,
    ...sometimes.filter(() => below(4) === 0),
  ].join();
}

/** While the model runs: probes come and go, and so does a visitor, which leaves without a word. */
async function meddle(heap, random) {
  const visitor = startWorker();
  await visitor.call("runAndStay", heap.share(), "(heap, m, Cell) => m.critical(() => m.alloc(Cell))");
  for (let i = 0; i < 10; i++) {
    const detach = heap.probes.on(random.pick(...PROBES), () => undefined, { allThreads: true });
    await delay(random.below(5));
    detach();
    await delay(random.below(40));
  }
  await visitor.terminate();
}

async function round(seed, workers, log) {
  const random = randomFrom(seed);
  const logged = random.below(3) === 0;
  const options = {
    seed,
    steps: 1000,
    params: randomParams(random),
    checked: random.below(5) === 0,
    debug: { verify: random.below(3) === 0 },
    ...(logged && { log }),
  };
  const threads = 2 + random.below(workers.length - 1);
  console.log(`seed ${seed}: ${threads} threads, ${JSON.stringify(options)}`);
  const { stats, reachable } = await runModel(workers.slice(0, threads), {
    ...options,
    during: (heap) => meddle(heap, random),
  });
  if (logged) {
    const { violations, liveObjects, truncated } = await replayLog(log);
    assert.deepEqual(
      { violations, liveObjects, truncated },
      { violations: [], liveObjects: reachable, truncated: false },
    );
  }
  return stats.collections.minor + stats.collections.major;
}

const folder = mkdtempSync(join(tmpdir(), "sgen-soak-"));
const workers = Array.from({ length: 8 }, startWorker);
const deadline = Date.now() + values.seconds * 1000;
let [seed, collections] = [firstSeed, 0];
while (Date.now() < deadline) {
  const log = join(folder, `${seed}.sgenlog`);
  collections += await round(seed++, workers, log);
  rmSync(log, { force: true });
  await workers.shift().terminate();
  workers.push(startWorker());
}
await Promise.all(workers.map((worker) => worker.terminate()));
rmSync(folder, { recursive: true });
console.log(
  `${seed - firstSeed} rounds and ${collections} collections, with ${Math.round(process.memoryUsage.rss() / 2 ** 20)} MiB resident`,
);
