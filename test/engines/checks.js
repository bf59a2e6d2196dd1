// A short set of checks for engines that have Web Workers. The export resolves to what each of them found.

import { createHeap } from "../../dist/index.js";
import { buildList, defineCell, lengthOf } from "./lists.js";

const LENGTH = 20_000;
const delay = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function expect(holds, problem) {
  if (!holds) throw new Error(problem);
}

function launch(heap, task, data, program = "worker.js") {
  const worker = new Worker(new URL(program, import.meta.url), { type: "module" });
  worker.postMessage({ token: heap.share(), task, ...data });
  return worker;
}

/** Resolves to the worker once it has said that it is at its task. */
function start(heap, task, data) {
  const worker = launch(heap, task, data);
  return new Promise((resolve, reject) => {
    worker.onmessage = () => resolve(worker);
    worker.onerror = ({ message }) => reject(new Error(`A worker failed: ${message}`));
  });
}

const CHECKS = {
  async "a hot loop stops at its safepoint"(heap) {
    const worker = await start(heap, "spin");
    for (let i = 0; i < 5; i++) {
      await delay(100);
      heap.collect();
    }
    worker.terminate();
  },

  async "mutators run beside a collector worker"(heap) {
    const workers = await Promise.all([1, 2].map(() => start(heap, "churn")));
    while (heap.stats().marking.workerObjects === 0 || heap.stats().marking.concurrentCycles < 2)
      await delay(20);
    for (const worker of workers) worker.terminate();
  },

  async "a thread that is blocked recovers from a death in a pause"(heap, { m, list }) {
    const entries = new Int32Array(new SharedArrayBuffer(4));
    const worker = await start(heap, "stickInPause", { entries });
    worker.terminate();
    // Chromium lets a busy worker run on for two seconds, and then ends it from this thread's event loop.
    while (heap.isCollecting() && navigator.userAgent.includes("Chrome")) await delay(20);
    expect(lengthOf(m, list) === LENGTH && heap.stats().recoveries === 1, "there was no recovery");
    expect(entries[0] === 0, "the worker used the heap after it was terminated");
  },

  async "a worker whose Web Lock is never granted is found dead, and not before"(heap) {
    const entries = new Int32Array(new SharedArrayBuffer(4));
    const worker = launch(heap, "flagAndSpin", { entries }, "lockless-worker.js");
    while (Atomics.load(entries, 0) === 0) await delay(0);
    await delay(300);
    expect(heap.stats().threads.mutators === 2, "it is taken for dead");
    worker.terminate();
    for (let tries = 0; heap.stats().threads.mutators > 1; tries++) {
      expect(tries < 500, "it is still taken to be alive");
      await delay(20);
    }
    const turns = Atomics.load(entries, 0);
    await delay(50);
    expect(Atomics.load(entries, 0) === turns, "it was taken for dead while it ran");
  },

  async "the heap outlives workers that are terminated while it is in use"(heap, { m, list }) {
    const workers = await Promise.all([1, 2, 3, 4].map(() => start(heap, "churn")));
    for (const worker of workers) {
      await delay(15);
      worker.terminate();
    }
    while (heap.stats().threads.mutators > 1) {
      expect(lengthOf(m, list) === LENGTH, "the list is damaged");
      heap.collect({ generation: 0 });
      await delay(1);
    }
  },

  async "a mutex outlives its holder"(heap, { m, list }) {
    (await start(heap, "holdMutex", { list })).terminate();
    while (!m.run(() => m.recoverLock(m.deref(list), 8, () => undefined))) await delay(20);
    expect(
      m.run(() => m.tryLock(m.deref(list), 8)),
      "the mutex is still held",
    );
  },

  "a collection near the end of the stack does no harm"(heap, { m }) {
    const Cell = defineCell(heap);
    let failures = 0;
    const descend = () => {
      try {
        return descend();
      } catch {
        failures++;
        return m.run(() => (m.push(m.alloc(Cell)), heap.collect({ generation: 0 })));
      }
    };
    for (let i = 0; i < 3; i++) descend();
    expect(failures > 3, "no collection met the end of the stack");
  },
};

export async function runChecks() {
  const results = {};
  for (const [name, check] of Object.entries(CHECKS)) {
    const errors = [];
    const options = { maxHeapSize: "128m", nurserySize: "256k", concurrentThreshold: 0, debug: "poison" };
    const heap = createHeap({ ...options, onError: (error) => errors.push(error) });
    try {
      const m = heap.mutator;
      const list = buildList(heap, LENGTH);
      await check(heap, { m, list });
      heap.collect();
      heap.verify();
      expect(lengthOf(m, list) === LENGTH, "the list is damaged");
      heap.close();
    } catch (error) {
      errors.push(error);
    }
    results[name] = errors.length === 0 ? "ok" : `${errors[0]}\n${errors[0].stack}`;
  }
  return results;
}
