// What a thread leaves behind. test/kills stops one at every point of each write.

import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { BlockingQueue, Lock } from "sgen-gc/objects";
import { expect, test } from "vitest";
import { expectError, inWorker, liveBytes, open } from "./support.js";

/** Starts a task that never ends, and resolves to its worker once it has posted a message. */
async function start(heap, task) {
  const worker = new Worker(new URL("worker.js", import.meta.url), {
    workerData: { token: heap.share(), task },
  });
  await once(worker, "message");
  return worker;
}

test("a thread in the user's code delays no collection, and a lock that it dies with can be recovered", async () => {
  const { heap, store } = open({ stopTimeout: 2000 });
  store.set("bank", { lock: new Lock(), from: 10, to: 0 });
  const worker = await start(heap, "spinInTransfer");
  heap.collect();
  expect(store.use("bank", ({ lock }) => lock.recover(() => {}))).toBe(false);
  await worker.terminate();
  store.use("bank", (bank) => {
    const { lock } = bank;
    expectError(() => lock.hold(() => {}), "THREAD_DIED");
    expect(lock.tryHold(() => {})).toBe(false);
    expect(() => lock.recover(() => JSON.parse("{"))).toThrow(SyntaxError);
    expectError(() => lock.hold(() => {}), "THREAD_DIED");
    expect(lock.recover(() => (bank.to = 10 - bank.from))).toBe(true);
    expect([lock.hold(() => bank.to), lock.recover(() => {})]).toEqual([3, false]);
  });
});

test("a thread that closes the heap frees its retained views and waiting calls, but not what it shared", async () => {
  const { heap, store } = open();
  store.set("full", new BlockingQueue({ capacity: 1, items: [1] }));
  const before = [liveBytes(heap), heap.stats().handles];
  const token = await inWorker(heap, "keepThings");
  expect(liveBytes(heap) - before[0]).toBeLessThan(10_000);
  expect([heap.stats().handles, store.adopt(token).get()]).toEqual([before[1] + 1, "shared"]);
});
