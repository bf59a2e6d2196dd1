import { once } from "node:events";
import { Worker } from "node:worker_threads";
import fc from "fast-check";
import { createHeap } from "sgen-gc";
import { openStore } from "sgen-gc/objects";
import { afterAll, expect, onTestFinished } from "vitest";

/** With a collection at every allocation and freed memory poisoned, an address that is kept too long shows at once. */
export const MODES = {
  default: {},
  "collecting at every allocation": { nurserySize: "256k", debug: { collectEvery: 1, poison: true } },
  checked: { checked: true, nurserySize: "256k", debug: { collectEvery: 7, poison: true } },
  "concurrent compaction": {
    compaction: "concurrent",
    major: "marksweep-conc",
    workers: 0,
    concurrentThreshold: 0,
    evacuationThreshold: 100,
    nurserySize: "256k",
    debug: { collectEvery: 11, poison: true },
  },
};

/** A store whose heap is verified and closed when the test ends. */
export function open(options = {}) {
  const heap = createHeap({ maxHeapSize: "64m", ...options });
  onTestFinished(() => {
    if (heap.closed) return;
    heap.verify();
    heap.close();
  });
  return { heap, store: openStore(heap) };
}

export function expectError(action, code, message = "") {
  expect(action).toThrow(expect.objectContaining({ code, message: expect.stringContaining(message) }));
}

export function liveBytes(heap) {
  heap.collect();
  return heap.stats().usedBytes;
}

/** fast-check prints the seed of a failure. */
export function check(property, numRuns) {
  const { SEED = 6, RUNS = numRuns } = process.env;
  fc.assert(property, { seed: Number(SEED), numRuns: Number(RUNS) });
}

/** Runs one of the tasks in `file` on a thread of its own. */
export async function inWorker(heap, task, argument, file = "worker.js") {
  const workerData = { token: heap.share(), task, argument };
  const worker = new Worker(new URL(file, import.meta.url), { workerData });
  const [[result]] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
  return result;
}

/** As `inWorker`, on threads that last for the test file, since starting one costs more than most tasks. */
export function workerPool() {
  const all = [];
  const idle = [];
  afterAll(() => Promise.all(all.map((worker) => worker.terminate())));
  return async (heap, task, argument) => {
    const worker = idle.pop() ?? new Worker(new URL("worker.js", import.meta.url));
    if (!all.includes(worker)) all.push(worker);
    worker.postMessage({ token: heap.share(), task, argument });
    const [result] = await once(worker, "message");
    idle.push(worker);
    return result;
  };
}

const codeUnits = fc.array(fc.nat(0xffff), { maxLength: 20 }).map((units) => String.fromCharCode(...units));
export const keys = fc.constantFrom(
  "a",
  "b",
  "c",
  "0",
  "7",
  "10",
  "",
  "é",
  "\ud800",
  "__proto__",
  "then",
  "length",
);
export const primitives = fc.oneof(
  fc.constantFrom(undefined, null, true, false, 0, -0, NaN, 2 ** 30, -(2 ** 30), 2 ** 30 - 1, -1),
  fc.integer(),
  fc.double(),
  fc.bigInt(),
  fc.string({ maxLength: 30, size: "max" }),
  codeUnits,
);

export const { values } = fc.letrec((tie) => {
  const few = { maxLength: 4 };
  const value = tie("values");
  return {
    values: fc.oneof(
      { maxDepth: 3 },
      primitives,
      fc.array(value, few),
      fc.sparseArray(value, { maxLength: 6 }),
      fc.array(fc.tuple(keys, value), few).map(Object.fromEntries),
      fc.array(fc.tuple(value, value), few).map((entries) => new Map(entries)),
      fc.array(value, few).map((members) => new Set(members)),
      fc.oneof(fc.date(), fc.uint8Array(), fc.int16Array(), fc.float64Array(), fc.bigInt64Array()),
    ),
  };
});

/**
 * A graph as a flat list, in which an object is the number of its first visit. Two graphs, of views or not, have
 * the same outline if they agree in values, order, holes and identity.
 */
export function outline(root) {
  const numbers = new Map();
  const name = (value) => {
    if (typeof value !== "object" || value === null) return value;
    if (!numbers.has(value)) numbers.set(value, numbers.size);
    return { object: numbers.get(value) };
  };
  const lines = [name(root)];
  for (const object of numbers.keys()) {
    const kind = Object.getPrototypeOf(object)?.constructor.name;
    if (object instanceof Date) lines.push([kind, object.getTime()]);
    else if (object instanceof Map || object instanceof Set)
      lines.push([kind, [...object.entries()].flat().map(name)]);
    else lines.push([kind, Array.isArray(object) && object.length, Object.entries(object).flat().map(name)]);
  }
  return lines;
}
