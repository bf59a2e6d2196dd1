// Domains, encoded values, weak fields and named fields together, on several threads, some of which die.

import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { replayLog } from "sgen-gc/tools";
import { expect, onTestFinished, test } from "vitest";
import { failure, open } from "../collector/fixture.js";
import { newSignals, until } from "../threads/pool.js";
import { NAN_BOX, scratchFolder } from "./support.js";
import { clientFor, FINALIZED, load, MADE, READY, UNLOADED } from "./worker.js";

function host(params) {
  const signals = newSignals();
  const log = `${scratchFolder()}/run.sgenlog`;
  const fixture = open({
    params,
    log,
    nurserySize: "64k",
    values: NAN_BOX,
    client: clientFor(signals),
    debug: { poison: true, checkMarks: true },
  });
  const token = fixture.heap.share();
  return {
    ...fixture,
    signals,
    start(name, rounds, stallAt) {
      const worker = new Worker(new URL("worker.js", import.meta.url), {
        workerData: { token, name, rounds, signals, stallAt },
      });
      onTestFinished(() => worker.terminate());
      return worker;
    },
    async audit() {
      fixture.heap.verify();
      fixture.heap.close();
      expect((await replayLog(log)).violations).toEqual([]);
    },
  };
}

test.each([
  "major=marksweep-conc-par,minor=simple-par,workers=2,concurrent-threshold=1",
  "compaction=concurrent,minor=split,concurrent-threshold=1",
  "minor=sticky",
])("with %s, threads load and unload plug-ins side by side", async (params) => {
  const { heap, signals, start, audit } = host(params);
  await Promise.all(["a", "b"].map((name) => once(start(name, 12), "message")));
  await until(() => signals[FINALIZED] === 24);
  expect([signals[MADE], signals[UNLOADED], heap.findType("a.Node")]).toEqual([24, 24, undefined]);
  await audit();
});

test("a thread that dies at the last step of an unloading leaves the domain for another to unload", async () => {
  const { heap, signals, start, audit } = host("");
  const worker = start("a", 1, "about to replace the directory");
  await until(() => signals[READY] === 1);
  await worker.terminate();
  expect(heap.findType("a.Node")).toBeDefined();
  load(heap, "a", 0, signals)();
  expect([heap.findType("a.Node"), signals[FINALIZED]]).toEqual([undefined, 2]);
  await audit();
});

test.each(["", "minor=none"])(
  "with %j, the plug-in of a thread that is terminated anywhere can be unloaded",
  async (params) => {
    const { heap, signals, start, audit } = host(params);
    for (let kill = 0; kill < Number(process.env.KILLS ?? 3); kill++) {
      const [worker, before] = [start("a", Infinity), signals[UNLOADED]];
      const failed = once(worker, "message");
      await Promise.race([failed, until(() => signals[UNLOADED] > before + (kill % 3))]);
      await worker.terminate();
      heap.createDomain("a").unload();
      expect(heap.findType("a.Node")).toBeUndefined();
      load(heap, "a", kill, signals)();
      heap.verify();
    }
    await audit();
  },
);

test("an unloading on one thread retires the types that another holds", async () => {
  const { heap, m, signals, start, audit } = host("");
  const Extra = heap.createDomain("a").defineType({ name: "Extra", fields: { n: "i32" } });
  m.run(() => m.alloc(Extra));
  await once(start("a", 1), "message");
  expect(signals[UNLOADED]).toBe(1);
  expect(() => m.run(() => m.alloc(Extra))).toThrow(failure("BAD_ARGUMENT", /has been unloaded/));
  await audit();
});
