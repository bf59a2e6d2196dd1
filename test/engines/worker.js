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
  stickInPause(heap) {
    buildList(heap, 100);
    heap.probes.on("gc-obj-moved", () => {
      postMessage("ready");
      for (;;);
    });
    heap.collect();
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
