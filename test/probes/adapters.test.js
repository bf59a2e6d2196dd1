import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { pino } from "pino";
import { logCollections } from "sgen-gc";
import { expect, test } from "vitest";
import { open, pushList, start } from "./support.js";

function logger(onLine) {
  return pino({ level: "debug", base: null }, { write: (line) => onLine(JSON.parse(line)) });
}

test("the pino adapter writes one line for each collection", () => {
  const { heap, m, Pair } = open();
  const lines = [];
  const stop = logCollections(
    heap,
    logger((line) => lines.push(line)),
  );
  m.run(() => {
    pushList(m, Pair, 100);
    m.createHandle(m.alloc(Pair), "pinned");
    heap.collect({ generation: 0 });
  });
  start(heap, "collect", 1).join();
  heap.collect();
  stop();
  heap.collect();
  expect(lines).toMatchObject([
    {
      level: 30,
      msg: "minor collection",
      heap: heap.id,
      generation: 0,
      index: 0,
      trigger: "explicit",
      promotedBytes: 1600,
      pinnedObjects: 1,
      pauses: 1,
    },
    { msg: "minor collection", index: 1, thread: expect.toSatisfy((thread) => thread !== heap.threadId) },
    { msg: "major collection", generation: 1, index: 0, pauses: 1 },
  ]);
  for (const line of lines) expect(line.pauseMs).toBeGreaterThanOrEqual(line.durationMs);
});

test("a concurrent major is one line, with all its pauses", () => {
  const { heap, m, Pair } = open({ major: "marksweep-conc", workers: 0, concurrentThreshold: 0 });
  const lines = [];
  logCollections(
    heap,
    logger((line) => lines.push(line)),
    { level: "debug" },
  );
  m.run(() => {
    pushList(m, Pair, 1000);
    heap.collect({ concurrent: true });
    heap.collect({ generation: 0 });
    heap.waitFor("cycle");
  });
  const majors = lines.filter(({ generation }) => generation === 1);
  expect(lines.length - majors.length).toBe(heap.stats().collections.minor);
  expect(majors).toMatchObject([{ level: 20, pauses: expect.toSatisfy((pauses) => pauses >= 2) }]);
});

test("a logger needs the level's method", () => {
  expect(() => logCollections(open().heap, {})).toThrow('The logger has no method "info"');
});

test("a logger is not taken for the heap", () => {
  expect(() => logCollections(logger(String), open().heap)).toThrow("takes a heap and then a logger");
});

test("diagnostics channels publish while they have subscribers", () => {
  const { heap } = open();
  const messages = [];
  const hear = (message) => messages.push(message);
  heap.collect();
  subscribe("sgen-gc:gc-end", hear);
  heap.collect();
  unsubscribe("sgen-gc:gc-end", hear);
  heap.collect();
  expect(messages).toEqual([
    {
      heap: heap.id,
      firedBy: heap.threadId,
      timestamp: expect.any(Number),
      generation: 1,
      index: 1,
      trigger: "explicit",
    },
  ]);
});
