// Terminates real workers at random moments, on one long-lived heap for each mode.
//
//   node test/kills/terminate.js [--kills N] [--seed N] [--mode REGEX]

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { Worker } from "node:worker_threads";
import { build } from "rolldown";
import { createHeap } from "sgen-gc";
import { BlockingQueue, ConcurrentMap, LruCache, openStore } from "sgen-gc/objects";
import { replayLog } from "sgen-gc/tools";
import { seeded } from "../support/random.js";
import { Graph } from "./graph.js";
import { clientOf, OPTIONS } from "./types.js";

const { values: options } = parseArgs({
  options: {
    kills: { type: "string", default: "100" },
    seed: { type: "string", default: "1" },
    mode: { type: "string", default: "" },
  },
});

const PARALLEL = "major=marksweep-conc-par,minor=simple-par,workers=2";
const MODES = {
  default: {},
  concurrent: { params: "concurrent-threshold=0", debug: "poison" },
  parallel: { params: `${PARALLEL},concurrent-threshold=0`, debug: "poison" },
  compaction: { params: `${PARALLEL},concurrent-threshold=0,compaction=concurrent`, debug: "poison" },
  split: { params: "minor=split,concurrent-threshold=0,workers=0", debug: "poison" },
  sticky: { params: "minor=sticky", debug: "poison" },
  "barrier-free": { params: "minor=none", debug: "poison" },
  checked: { params: "concurrent-threshold=0", debug: "checked,poison" },
  logged: { params: "concurrent-threshold=0,compaction=concurrent", logs: true },
};
const VOLLEY = 4;
const KILLS_BETWEEN_AUDITS = 60;
const MAX_LIFE_MS = 12;

const COLLECTOR = new URL("../../dist/sgen/heap/collector-worker.bundle.js", import.meta.url);

/** Starting a worker is most of the cost of a kill, so its program is one script, with V8's code for it. */
async function prepareMutators() {
  const { output } = await build({
    input: fileURLToPath(new URL("doomed-worker.js", import.meta.url)),
    platform: "node",
    write: false,
    transform: { define: { "import.meta.url": JSON.stringify(import.meta.url) } },
    output: { format: "cjs", minify: true },
  });
  const source = `(require, ready) => {${output[0].code}\n}`;
  const bootstrap = `
    const { parentPort, workerData: { source, cachedData } } = require("node:worker_threads");
    const script = new (require("node:vm").Script)(source, { cachedData });
    script.runInThisContext()(require, () => parentPort.postMessage(cachedData ? 0 : script.createCachedData()));`;
  let cachedData;
  return (data) =>
    new Worker(bootstrap, { eval: true, workerData: { ...data, source, cachedData } }).once(
      "message",
      (code) => (cachedData ??= code),
    );
}

const startMutator = await prepareMutators();

async function terminateWorkers(mode, kills, seed, log) {
  const random = seeded(seed);
  const [finalized, errors, interrupted] = [[], [], {}];
  const client = clientOf(finalized, () => m);
  const onError = (error) => errors.push(error);
  const { params, debug } = mode;
  const heap = createHeap({
    ...OPTIONS,
    maxHeapSize: "128m",
    nurserySize: "256k",
    params,
    debug,
    log,
    client,
    onError,
  });
  const m = heap.mutator;
  /** Unlike `run`, this leaves the graph's roots on the stacks. */
  const inside = (task) => {
    m.enter();
    try {
      return task();
    } finally {
      m.leave();
    }
  };
  const store = openStore(heap);
  store.set("containers", {
    map: new Map(),
    concurrent: new ConcurrentMap(),
    cache: new LruCache({ maxEntries: 20 }),
    list: [],
    queue: new BlockingQueue({ capacity: 30 }),
    object: {},
  });
  const graph = inside(() => new Graph(heap, {}));
  const describe = () => inside(() => graph.describe());
  const expected = describe();
  heap.collect({ exhaustive: true });
  const baseline = holdingsOf(heap, graph);
  const token = heap.share();
  heap.probes.on("gc-recovery", (phase) => (interrupted[phase] = (interrupted[phase] ?? 0) + 1), {
    allThreads: true,
  });

  let started = 0;
  /** The workers of a volley begin together, so that some are parked for a pause whose thread dies. */
  async function volley(size) {
    const gate = new Int32Array(new SharedArrayBuffer(4));
    const workers = Array.from({ length: size }, (_, i) => {
      const workerData = {
        token,
        root: graph.root,
        seed: seed * 1e5 + started++,
        gate,
        shared: token.sgenHeap,
      };
      // The heap's own collector workers are out of reach, so it is given one more.
      const isCollector = i === 0 && heap.stats().threads.collectors > 0 && random(2) === 0;
      const worker = (isCollector ? new Worker(COLLECTOR, { workerData }) : startMutator(workerData)).on(
        "error",
        onError,
      );
      return { worker, ready: once(worker, isCollector ? "online" : "message") };
    });
    await Promise.all(workers.map(({ ready }) => ready));
    Atomics.store(gate, 0, 1);
    Atomics.notify(gate, 0);
    const kill = async ({ worker }) => {
      await delay(random(MAX_LIFE_MS));
      await worker.terminate();
      assert.deepEqual(errors, []);
      assert.deepEqual(describe(), expected);
    };
    await Promise.all(workers.map(kill));
    if (random(3) === 0) heap.verify();
  }

  while (started < kills) {
    const last = Math.min(kills, started + KILLS_BETWEEN_AUDITS);
    while (started < last) await volley(Math.min(VOLLEY, last - started));
    store.use("containers", checkAndEmpty);
    store.delete("document");
    heap.collect({ exhaustive: true });
    heap.verify();
    assert.deepEqual(describe(), expected);
    inside(() => graph.checkTheDead(finalized, Infinity));
    assert.equal(holdingsOf(heap, graph), baseline);
    assert.ok(
      heap.stats().committedBytes - heap.stats().frozenBytes < 8 * 2 ** 20 || heap.traits.checked,
      "pages leak",
    );
  }
  const { recoveries } = heap.stats();
  heap.close();
  assert.deepEqual(errors, []);
  if (log) {
    const { violations, truncated } = await replayLog(log);
    assert.deepEqual({ violations: violations.slice(0, 3), truncated }, { violations: [], truncated: false });
  }
  return { recoveries, interrupted };
}

/** No other thread is alive. */
function checkAndEmpty({ map, concurrent, cache, list, queue, object }) {
  for (const each of [map, concurrent, cache]) {
    const entries = [...each];
    assert.equal(each.size, entries.length);
    for (const [key, value] of entries) assert.deepEqual([value.key, each.delete(key)], [key, true]);
    assert.equal(each.size, 0);
  }
  for (const key of Object.keys(object)) assert.deepEqual([object[key].key, delete object[key]], [key, true]);
  for (let left = list.length; left > 0; left--) assert.match(list.pop().key, /^key/);
  for (let left = queue.size; left > 0; left--) assert.match(queue.take({ timeoutMs: 0 }).key, /^key/);
  assert.equal(queue.take({ timeoutMs: 0 }), undefined);
}

/** The graph's objects by type, which is all that there should be of those types. */
function holdingsOf(heap, graph) {
  const objects = Object.fromEntries(Object.keys(graph.types).map((name) => [name, 0]));
  heap.walk({
    object: (ref, type) =>
      void (type === graph.types[type.name] && !heap.mutator.isFrozen(ref) && objects[type.name]++),
  });
  const { handles, threads, finalization } = heap.stats();
  return JSON.stringify({ ...objects, handles, mutators: threads.mutators, pending: finalization.pending });
}

const scratch = mkdtempSync(join(tmpdir(), "sgen-kills-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
for (const [name, mode] of Object.entries(MODES)) {
  if (!new RegExp(options.mode).test(name)) continue;
  process.stdout.write(`${name}, seed ${options.seed}: `);
  const log = mode.logs ? join(scratch, "log") : undefined;
  const { recoveries, interrupted } = await terminateWorkers(
    mode,
    Number(options.kills),
    Number(options.seed),
    log,
  );
  const rss = Math.round(process.memoryUsage.rss() / 2 ** 20);
  console.log(
    `${options.kills} kills, ${recoveries} recoveries ${JSON.stringify(interrupted)}, ${rss} MiB resident`,
  );
}
