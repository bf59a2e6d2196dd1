import { createHeap } from "sgen-gc";
import { BlockingQueue, Lock, openStore, struct } from "sgen-gc/objects";
import { ROUNDS, work } from "./work.js";

async function run() {
  const heap = createHeap({ maxHeapSize: "32m", nurserySize: "256k" });
  const store = openStore(heap);
  const Counter = struct("Counter", { count: "i32" });
  const [starts, replies] = [new BlockingQueue(), new BlockingQueue()];
  store.set("shared", { lock: new Lock(), guarded: 0, counter: new Counter(), starts, replies });
  store.freeze("constants", { text: "a lone \ud800 and a long run of Latin-1: é", set: new Set([1n]) });
  // So many rows would get compiled code, which the page's policy forbids.
  store.set(
    "rows",
    Array.from({ length: 1000 }, (_, id) => ({ id })),
  );
  const reply = () => store.use("shared", (shared) => shared.replies.takeAsync());

  const workers = Array.from(
    { length: crossOriginIsolated ? 2 : 0 },
    () => new Worker(new URL("./worker.js", import.meta.url), { type: "module" }),
  );
  for (const worker of workers) {
    worker.onerror = ({ message }) => reportError(new Error(message));
    worker.postMessage(heap.share());
  }
  await Promise.all(workers.map(reply));
  store.use("shared", (shared) => shared.starts.close());
  work(store);
  await Promise.all(workers.map(reply));

  const own = reply();
  const timedOut = store.use("shared", (shared) => shared.replies.take({ timeoutMs: 5 }));
  store.use("shared", (shared) => shared.replies.put("own"));
  heap.collect();
  heap.verify();
  const { guarded, counter } = store.get("shared");
  return {
    threads: [guarded / ROUNDS, counter.count / ROUNDS],
    queue: [timedOut, await own],
    frozen: store.use("constants", ({ text, set }) => [JSON.stringify(text), set.has(1n)]),
    copied: store.get("rows").at(-1),
    collected: heap.stats().collections.minor > 0,
  };
}

globalThis.outcome = run();
