// Logs of a host that loads and unloads plug-ins, whose types take each other's ids.

import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createHeap } from "sgen-gc";
import { exportLog, logStats, replayLog, tuneLog } from "sgen-gc/tools";
import { expect, test } from "vitest";
import { Ev } from "../../dist/protocol/events.js";
import { grep, writeLog } from "../cli/support.js";
import { memorySink, openLogs, PAIR, read, scratchFolder, upTo } from "./support.js";

/** The Nth plug-in allocates N + 1 objects of one type, which has a weak slot and N more. */
function hostLog(names) {
  const sink = memorySink();
  const heap = createHeap({ maxHeapSize: "16m", workers: 0, log: { sink } });
  const m = heap.mutator;
  const ids = names.map((name, n) => {
    const domain = heap.createDomain(name);
    const type = domain.defineType({ name, size: 8 + 8 * n, weak: [0], refs: upTo(n).map((i) => 8 + 8 * i) });
    m.run(() => {
      for (let i = 0; i <= n; i++) {
        const object = m.alloc(type);
        m.setRef(object, 0, object);
      }
    });
    const { id } = type;
    domain.unload();
    return id;
  });
  heap.close();
  expect(new Set(ids).size).toBe(1);
  return sink.bytes();
}

test("each type keeps its own name and figures", async () => {
  const log = hostLog(["a", "b", "c"]);
  expect((await logStats(log)).topTypes).toMatchObject([
    { name: "c", objects: 3 },
    { name: "b", objects: 2 },
    { name: "a", objects: 1 },
  ]);
  expect(await grep(log, { types: ["b"], events: ["nursery-obj-alloc"] })).toHaveLength(2);
  expect(await replayLog(log)).toMatchObject({ violations: [], liveObjects: 0 });
});

test("tune re-executes plug-ins whose types have one name", async () => {
  const { candidates, failures } = await tuneLog(hostLog(["a", "a"]), { params: [], runs: 1 });
  expect([failures, candidates.length]).toEqual([[], 1]);
});

test("the Mono export has each unload's beginning and end", async () => {
  const pieces = [];
  await exportLog(hostLog(["a", "b"]), {
    format: "mono",
    output: (bytes) => pieces.push(Buffer.from(bytes)),
  });
  const entries = await grep(Buffer.concat(pieces), { events: ["domain_*"] });
  expect(entries.map(({ event, fields }) => `${event} ${fields.domain}`)).toEqual([
    "domain_unload_begin 0x1",
    "domain_unload_end 0x1",
    "domain_unload_begin 0x2",
    "domain_unload_end 0x2",
  ]);
});

test.each([
  [true, []],
  [false, [{ kind: "inconsistent", message: expect.stringMatching(/"Widget" .* left after .* "plug-in"/) }]],
])("replay audits an unload whose object was freed: %s", async (isFreed, violations) => {
  const log = writeLog(({ emit, defineType }) => {
    defineType(1, "Widget", { domain: "plug-in" });
    emit("allocMature", 0x300008, 16, 1);
    emit("domainUnloadBegin", "plug-in");
    if (isFreed) for (const name of ["markBegin", "markEnd"]) emit(name, 1);
    if (isFreed) emit("majorSwept", 0x300000, 16);
    if (isFreed) emit("reclaimEnd", 1);
    emit("domainUnloadEnd", "plug-in");
  });
  expect((await replayLog(log)).violations).toMatchObject(violations);
});

test.each([1 << 16, 5 << 20])("a log that rotates at %i bytes repeats only the types in use", (limit) => {
  const folder = scratchFolder();
  const { log, reports } = openLogs([{ level: "full", path: join(folder, "log"), limit }]);
  const define = (id, name) => log.write(Ev.typeDefine, [id, JSON.stringify({ ...PAIR, name })]);
  define(1, "Host");
  for (const i of upTo(3000)) define(2, `${i}`.padEnd(4000));
  log.close(true);
  const paths = readdirSync(folder).map((name) => join(folder, name));
  expect([reports, paths.length]).toEqual([[], 2]);
  for (const path of paths) {
    expect(statSync(path).size).toBeLessThanOrEqual(limit);
    const { types, events } = read(path);
    expect(types.get(1).name).toBe("Host");
    expect(types.size).toBeLessThanOrEqual(2 + events.length);
  }
});
