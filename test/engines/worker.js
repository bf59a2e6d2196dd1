import { attachHeap } from "../../dist/index.js";
import { buildList, lengthOf } from "./lists.js";

/** None of them ends. */
const TASKS = {
  spin(heap, m) {
    m.run(() => {
      postMessage("ready");
      for (;;) m.safepoint();
    });
  },
  churn(heap, m) {
    postMessage("ready");
    for (;;) {
      const list = buildList(heap, 30_000);
      if (lengthOf(m, list) !== 30_000) throw new Error("A list is damaged");
      m.freeHandle(list);
    }
  },
  stickInPause(heap, m, { entries }) {
    buildList(heap, 100);
    // Chromium runs this after it has terminated the worker.
    queueMicrotask(() => {
      try {
        m.run(() => entries[0]++);
      } catch {
        // The page may be told of an error, even from a terminated worker.
      }
    });
    heap.probes.on("gc-obj-moved", () => {
      postMessage("ready");
      for (;;);
    });
    heap.collect();
  },
  flagAndSpin(heap, m, { entries }) {
    m.run(() => {
      for (;;) Atomics.add(entries, 0, 1);
    });
  },
  holdMutex(heap, m, { list }) {
    m.run(() => m.lock(m.deref(list), 8));
    postMessage("ready");
  },
};

self.onmessage = ({ data }) => {
  const heap = attachHeap(data.token);
  TASKS[data.task](heap, heap.mutator, data);
};
