// The collector's own logs, from whole runs and from runs that end badly.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { createHeap } from "sgen-gc";
import { replayLog } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { client, countSurvivors, defineTypes, runProgram } from "./program.js";
import { memorySink, read, scratchFolder } from "./support.js";

const SMALL = "max-heap-size=32m,nursery-size=256k";
const CYCLES = "concurrent-threshold=0,evacuation-threshold=90";

function loggedHeap(params = "", options = {}) {
  const log = join(scratchFolder(), "log");
  return { log, heap: createHeap({ params: `${SMALL},${params}`, log, client, ...options }) };
}

async function closeAndAudit(heap, log) {
  const liveObjects = countSurvivors(heap);
  const { collections } = heap.stats();
  heap.close();
  const expected = { violations: [], warnings: [], truncated: false, liveObjects, collections };
  const { heap: replayed, ...result } = await replayLog(log);
  expect(result).toMatchObject(expected);
  return replayed;
}

function startWorker(heap, data) {
  return new Worker(new URL("worker.js", import.meta.url), { workerData: { token: heap.share(), ...data } });
}

describe("replay agrees with the heap", () => {
  test.each(["major=marksweep", "minor=split", "minor=sticky", `major=marksweep-conc,workers=0,${CYCLES}`])(
    "with %s",
    async (params) => {
      const { heap, log } = loggedHeap(params);
      runProgram(heap, { steps: 5000 });
      await closeAndAudit(heap, log);
    },
  );

  test.each([
    "major=marksweep",
    `minor=simple-par,major=marksweep-conc-par,workers=2,compaction=concurrent,${CYCLES}`,
  ])("when threads race on the same slots, with %s", async (params) => {
    const { heap, log } = loggedHeap(params);
    const shared = runProgram(heap, { steps: 100 });
    await Promise.all([2, 3].map((seed) => once(startWorker(heap, { steps: 5000, seed, shared }), "exit")));
    await closeAndAudit(heap, log);
  });

  test("when a thread is terminated with events in its buffer", async () => {
    const { heap, log } = loggedHeap();
    const shared = runProgram(heap, { steps: 100 });
    heap.collect();
    const worker = startWorker(heap, { steps: 250, shared, staysOpen: true });
    await once(worker, "message");
    await worker.terminate();
    await closeAndAudit(heap, log);
  });

  test("about objects that are copied while the program writes to them", async () => {
    const { heap, log } = loggedHeap(`major=marksweep-conc,workers=0,compaction=concurrent,${CYCLES}`);
    const { Pair } = defineTypes(heap);
    const m = heap.mutator;
    const shared = runProgram(heap, { steps: 0 });
    const sparse = [];
    m.run(() => {
      for (let i = 0; i < 10_000; i++) {
        const pair = m.allocMature(Pair);
        if (i % 20 === 0) sparse.push(m.createHandle(pair));
      }
    });
    for (let round = 0; round < 4; round++) {
      heap.collect({ concurrent: true });
      m.run(() => sparse.forEach((handle, i) => m.setRef(m.deref(handle), 0, m.deref(sparse.at(i - round)))));
      runProgram(heap, { steps: 700, seed: round, shared });
      heap.waitFor("cycle");
    }
    expect(heap.stats().compaction.objectsCopied).toBeGreaterThan(100);
    await closeAndAudit(heap, log);
  });

  test("about cemented and frozen objects, and conservative roots that were skipped", async () => {
    const { heap, log } = loggedHeap();
    const { Pair, Vector } = defineTypes(heap);
    const m = heap.mutator;
    m.run(() => {
      const vector = m.push(m.allocMature(Vector, 1500));
      const pin = m.createHandle(m.alloc(Pair), "pinned");
      for (let i = 0; i < 1500; i++) m.setRef(m.getRoot(vector), 4 * i, m.deref(pin));
      heap.collect({ generation: 0 });
      m.freeHandle(pin);
      heap.collect({ generation: 0 });
      expect(heap.stats().cementedObjects).toBe(1);
      m.setWord(m.pushFrame(1), 0, m.alloc(Pair));
      heap.collect({ skipConservativeRoots: true });
      m.freeze(m.getRoot(vector));
      heap.unregisterFrozen(m.freeze(m.alloc(Pair)));
    });
    heap.collect();
    heap.close();
    expect(await replayLog(log)).toMatchObject({ violations: [], liveObjects: 2 });
  });
});

test("a sink gets a light log of the pauses alone", () => {
  const sink = memorySink();
  const { heap } = loggedHeap("", { log: { sink, level: "light" } });
  runProgram(heap, { steps: 1000 });
  const { pauses } = heap.stats();
  heap.close();
  const { events, truncated } = read(sink.bytes());
  expect(events.filter(({ name }) => name === "gc-world-restart-end")).toHaveLength(pauses.count);
  expect([truncated, events.filter(({ spec }) => spec.level !== "light")]).toEqual([false, []]);
});

test.runIf(existsSync("/dev/full"))("the program goes on when the disk is full", () => {
  const codes = [];
  const { heap } = loggedHeap("", { log: "/dev/full", onError: ({ code }) => codes.push(code) });
  runProgram(heap, { steps: 2000 });
  heap.verify();
  heap.close();
  expect(codes).toEqual(["LOG_FAILED"]);
});

test("a log's failure is not reported in the middle of the call that met it", async () => {
  let full = false;
  const write = () => full && JSON.parse("{");
  const heard = [];
  const onError = ({ code }) => heard.push(code, heap.collect().outcome);
  const heap = createHeap({ maxHeapSize: "16m", log: { sink: { write } }, onError });
  const m = heap.mutator;
  const Cell = heap.defineType({ name: "Cell", size: 8 });
  full = true;
  m.run(() => {
    const cell = m.alloc(Cell);
    const root = m.push(cell);
    for (let i = 0; i < 50_000; i++) m.popTo(m.push(0));
    expect(m.getRoot(root)).toBe(cell);
  });
  await Promise.resolve();
  expect(heard).toEqual(["LOG_FAILED", expect.any(String)]);
  heap.close();
});

test("a recursion that overflows the stack leaves a whole log", async () => {
  const { heap, log } = loggedHeap();
  const { Pair } = defineTypes(heap);
  const m = heap.mutator;
  const pair = m.run(() => m.createHandle(m.alloc(Pair)));
  const recurse = () => {
    m.setRef(m.deref(pair), 0, m.getRoot(m.push(m.alloc(Pair))));
    recurse();
  };
  // Each round meets the end of the stack at another point.
  const padded = (frames) => (frames === 0 ? m.run(recurse) : padded(frames - 1));
  for (let round = 0; round < 20; round++) expect(() => padded(round)).toThrow(/stack/i);
  await closeAndAudit(heap, log);
});

describe("a process", () => {
  function start(log, ending) {
    const source = `
      import { createHeap } from "sgen-gc";
      import { client, runProgram } from ${JSON.stringify(new URL("program.js", import.meta.url))};
      runProgram(createHeap({ params: "${SMALL}", client }), { steps: 1000 });
      ${ending}`;
    const env = { ...process.env, SGEN_GC_DEBUG: `binary-protocol=${log}` };
    return spawn(process.execPath, ["--input-type=module", "-e", source], {
      env,
      stdio: ["pipe", "pipe", "inherit"],
    });
  }

  test.each([
    ["is killed", "process.kill(process.pid, 'SIGKILL')", true],
    ["exits without closing its heap", "process.exit()", false],
  ])("that %s leaves every finished pause", async (_, ending, truncated) => {
    const log = join(scratchFolder(), "log");
    await once(start(log, ending), "exit");
    expect(await replayLog(log)).toMatchObject({
      violations: [],
      truncated,
      collections: { minor: 3, major: 0 },
    });
  });

  test("never takes the file of another that is running", async () => {
    const folder = scratchFolder();
    const children = [1, 2, 3].map(() => start(join(folder, "log"), "console.log(); process.stdin.resume()"));
    await Promise.all(children.map(({ stdout }) => once(stdout, "data")));
    await Promise.all(children.map((child) => (child.stdin.end(), once(child, "exit"))));
    const logs = readdirSync(folder).map((name) => read(join(folder, name)));
    expect(logs.map(({ warnings }) => warnings)).toEqual([[], [], []]);
    expect(new Set(logs.map(({ header }) => header.id)).size).toBe(3);
  });
});
