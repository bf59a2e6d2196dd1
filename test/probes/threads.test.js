import { execFileSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { open, pushList, start } from "./support.js";

const ALL = { allThreads: true };

test("another thread's events arrive from the event loop, only for those who ask", async () => {
  const { heap, probes } = open();
  const [own, threads] = [[], []];
  probes.on("gc-end", (...args) => own.push(args));
  const three = new Promise((resolve) =>
    probes.on(["gc-end"], ({ thread }) => threads.push(thread) === 3 && resolve(), ALL),
  );
  const threadId = await start(heap, "collect", 3).next();
  await three;
  expect(threads).toEqual([threadId, threadId, threadId]);
  expect(own).toEqual([]);
});

test.each([
  ["flush", ({ probes }) => probes.flush()],
  ["detach", (_, detach) => detach()],
  ["close", ({ heap }) => heap.close()],
])("%s delivers what is queued", (_, finish) => {
  const opened = open();
  const indexes = [];
  const detach = opened.probes.on("gc-end", (_, index) => indexes.push(index), ALL);
  start(opened.heap, "collect", 3).join();
  expect(indexes).toEqual([]);
  finish(opened, detach);
  expect(indexes).toEqual([0, 1, 2]);
});

test("what is queued comes before this thread's own event, and not to a later listener", () => {
  const { heap, probes } = open();
  const [early, late] = [[], []];
  probes.on("gc-end", (_, index) => early.push(index), ALL);
  start(heap, "collect", 2).join();
  probes.on("gc-end", (_, index) => late.push(index), ALL);
  heap.collect({ generation: 0 });
  expect({ early, late }).toEqual({ early: [0, 1, 2], late: [2] });
});

test("threads that come and go are heard", async () => {
  const { heap, probes } = open();
  const heard = [];
  probes.on("gc-thread-*", ({ name, args }) => heard.push([name, ...args]), ALL);
  const threadId = await start(heap, "collect", 0).next();
  probes.flush();
  expect(heard).toEqual([
    ["gc-thread-attach", threadId, 0, expect.stringMatching(/^worker \d+, worker\.js$/)],
    ["gc-thread-detach", threadId, 0],
  ]);
});

test("threads that fire at once lose nothing, and each keeps its order", async () => {
  const { heap, probes, errors } = open();
  const [count, text] = [20_000, "é\u{1f600}\ud800\n"];
  const next = new Map();
  let wrong = 0;
  const hear = ({ thread, args }) => {
    if (args[0] !== (next.get(thread) ?? 0) || args[1] !== text) wrong++;
    next.set(thread, args[0] + 1);
  };
  probes.on("vm:*", hear, ALL);
  await Promise.all([1, 2, 3].map(() => start(heap, "fire", { count, text }).next()));
  probes.flush();
  expect({ counts: [...next.values()], wrong, errors }).toEqual({
    counts: [count, count, count],
    wrong: 0,
    errors: [],
  });
});

test("a parked listener holds up no collection", async () => {
  const { heap, m, Pair } = open();
  const listener = start(heap, "listen", "gc-obj-moved");
  await listener.next();
  m.run(() => {
    pushList(m, Pair, 10_000);
    heap.collect({ generation: 0 });
  });
  listener.release();
  expect(await listener.next()).toEqual({ heard: 10_000, lost: 0 });
});

test("what does not fit is counted and reported, and the queue recovers", () => {
  const { heap, probes, errors } = open();
  const firing = { count: 10_000, text: "x".repeat(5000) };
  const lengths = [];
  probes.on("vm:*", ({ args }) => lengths.push(args[1].length), ALL);
  start(heap, "fire", firing).join();
  probes.flush();
  const { lost } = probes;
  expect(lost).toBeGreaterThan(0);
  expect(lengths).toEqual(Array(firing.count - lost).fill(1024));
  expect(errors).toMatchObject([
    { code: "LIMIT_REACHED", message: expect.stringContaining(`${lost} probe events`) },
  ]);

  start(heap, "fire", { ...firing, count: 500 }).join();
  probes.flush();
  expect([lengths.length, probes.lost]).toEqual([10_500 - lost, lost]);
});

test("one thread's full queue leaves room for another's", async () => {
  const { heap, probes } = open();
  const { noise } = probes.defineProvider("app", { noise: { text: "string" } });
  const hog = start(heap, "listen", "app:noise");
  await hog.next();
  for (let i = 0; i < 20_000; i++) noise("x".repeat(1000));
  let heard = 0;
  probes.on("gc-end", () => heard++, ALL);
  start(heap, "collect", 5).join();
  probes.flush();
  expect([heard, probes.lost]).toEqual([5, 0]);
  hog.release();
  const result = await hog.next();
  expect(result.lost).toBeGreaterThan(0);
  expect(result.heard + result.lost).toBe(20_000);
});

test("a dead thread's listeners are forgotten", async () => {
  const { heap, probes } = open();
  const { ping } = probes.defineProvider("app", { ping: {} });
  const listener = start(heap, "listen", "app:ping");
  await listener.next();
  expect(ping.enabled).toBe(true);
  await listener.worker.terminate();
  heap.collect();
  expect(ping.enabled).toBe(false);
});

test("collector workers are heard", async () => {
  const { heap, probes, m, Pair, errors } = open({
    minor: "simple-par",
    major: "marksweep-conc-par",
    workers: 2,
    concurrentThreshold: 0,
  });
  const collectors = [];
  probes.on("gc-thread-attach", (thread, isCollector) => isCollector && collectors.push(thread), ALL);
  let moved = 0;
  probes.on(
    "gc-obj-moved",
    (_to, _from, _toGeneration, fromGeneration) => fromGeneration === 0 && moved++,
    ALL,
  );
  heap.collect({ concurrent: true });
  await vi.waitFor(() => expect(collectors).toHaveLength(2), 30_000);
  m.run(() => {
    for (let i = 0; i < 100; i++) pushList(m, Pair, 1000);
    heap.collect();
  });
  probes.flush();
  expect({ moved, errors }).toEqual({ moved: 100_000, errors: [] });
});

function runModule(source, ...flags) {
  return execFileSync(process.execPath, [...flags, "--input-type=module", "-e", source], {
    encoding: "utf8",
    timeout: 60_000,
  });
}

test("a listener does not keep the process alive, and hears what is queued at its exit", () => {
  const source = `
    import { Worker } from "node:worker_threads";
    import { createHeap } from "sgen-gc";
    const heap = createHeap({ maxHeapSize: "16m" });
    heap.probes.on("gc-end", (generation, index) => console.log(String(index)), { allThreads: true });
    const gate = new Int32Array(new SharedArrayBuffer(4));
    const workerData = { token: heap.share(), task: "collect", data: 2, gate };
    new Worker("./test/probes/worker.js", { workerData, execArgv: [] });
    Atomics.wait(gate, 0, 0);`;
  expect(runModule(source)).toBe("0\n1\n");
  expect(runModule(`${source} process.exit();`)).toBe("0\n1\n");
});

test("the probes do not keep a closed heap's memory", () => {
  const source = `
    import { setTimeout } from "node:timers/promises";
    import { createHeap } from "sgen-gc";
    function use() {
      const heap = createHeap({ maxHeapSize: "16m" });
      heap.probes.on("*", () => {}, { allThreads: true });
      heap.close();
      return new WeakRef(heap.memory.u8.buffer);
    }
    const memory = use();
    for (let i = 0; i < 100 && memory.deref(); i++) await setTimeout(10).then(() => gc());
    console.log(memory.deref() ? "kept" : "freed");`;
  expect(runModule(source, "--expose-gc")).toBe("freed\n");
});
