import { setTimeout as sleep } from "node:timers/promises";
import { Piscina } from "piscina";
import { BlockingQueue, LruCache } from "sgen-gc/objects";
import { expect, onTestFinished, test } from "vitest";
import { liveBytes, open } from "./support.js";

const THREADS = 2;
const ABORTS = 3;

test("a piscina pool's aborts and destroy() leave every container whole, and leak nothing", async () => {
  const { heap, store } = open({ nurserySize: "256k" });
  store.set("shared", {
    started: 0,
    cache: new LruCache({ maxEntries: 15 }),
    map: new Map(),
    object: {},
    list: Array.from({ length: 20 }, () => ({ key: "first" })),
    queue: new BlockingQueue({ capacity: 10 }),
    full: new BlockingQueue({ capacity: 1, items: [1] }),
  });
  const before = { bytes: liveBytes(heap), handles: heap.stats().handles };
  const pool = new Piscina({
    filename: new URL("pool-worker.js", import.meta.url).href,
    minThreads: THREADS,
    maxThreads: THREADS,
    workerData: heap.share(),
  });
  onTestFinished(() => pool.destroy());

  const endings = [];
  async function start(signal) {
    const ending = pool.run(endings.length, { signal }).catch((error) => error.message);
    endings.push(ending);
    while (store.read("shared", "started") < endings.length)
      expect(await Promise.race([ending, sleep(2)])).toBeUndefined();
  }
  await start();
  for (let i = 0; i < ABORTS; i++) {
    const controller = new AbortController();
    await start(controller.signal);
    controller.abort();
  }
  await start();
  await pool.destroy();
  const [aborted, destroyed] = [expect.stringMatching(/aborted/), expect.stringMatching(/Terminating/)];
  expect(await Promise.all(endings)).toEqual([destroyed, ...Array(ABORTS).fill(aborted), destroyed]);

  store.use("shared", ({ cache, map, object, list, queue, full }) => {
    cache.set("last", { key: "last" });
    map.set("last", { key: "last" });
    object.last = { key: "last" };
    for (const entries of [[...cache], [...map], Object.entries(object)]) {
      expect(entries.map(([, value]) => value.key)).toEqual(entries.map(([key]) => key));
      expect(entries.map(([key]) => key)).toContain("last");
    }
    expect([cache.size, [...cache].length, map.size]).toEqual([15, 15, [...map].length]);
    expect([list.push({ key: "last" }), list.filter(({ key }) => key).length]).toEqual([21, 21]);
    expect([queue.put({ key: "last" }, { timeoutMs: 0 }), queue.items.at(-1)]).toEqual([
      true,
      { key: "last" },
    ]);
    expect(full.items).toEqual([1]);
  });
  // Each worker kept 200,000 bytes.
  expect(liveBytes(heap) - before.bytes).toBeLessThan(100_000);
  expect(heap.stats().handles).toBe(before.handles);
});
