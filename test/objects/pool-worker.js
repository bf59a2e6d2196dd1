import { workerData } from "piscina";
import { attachHeap } from "sgen-gc";
import { atomic, openStore } from "sgen-gc/objects";

const store = openStore(attachHeap(workerData));
const retained = [];

/** Writes to every kind of container until its worker is terminated. `started` counts the tasks that are at work. */
export default function write(task) {
  retained.push(store.retain({ ballast: "x".repeat(100_000) }));
  store.use("shared", ({ full }) => void full.putAsync({ ballast: "y".repeat(100_000) }));
  for (let i = 0; ; i++) {
    const key = `${task}:${i % 50}`;
    store.use("shared", (shared) => {
      shared.cache.set(key, { key });
      if (!shared.map.delete(key)) shared.map.set(key, { key });
      if (!Reflect.has(shared.object, key)) shared.object[key] = { key };
      else delete shared.object[key];
      shared.list.splice(i % 20, 1, { key });
      shared.queue.put({ key }, { timeoutMs: 0 });
      shared.queue.take({ timeoutMs: 0 });
      if (i === 20) atomic.add(shared, "started", 1);
    });
  }
}
