import { parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";

const { token, task, data, gate } = workerData;
const heap = attachHeap(token, { onError: () => {} });
const { probes } = heap;

const tasks = {
  collect() {
    for (let i = 0; i < data; i++) heap.collect({ generation: 0 });
    return heap.threadId;
  },
  fire() {
    const { step } = probes.defineProvider("vm", { step: { count: "number", text: "string" } });
    for (let i = 0; i < data.count; i++) step(i, data.text);
    return heap.threadId;
  },
  /** Listens, and is parked until it is released. */
  listen() {
    let heard = 0;
    probes.on(data, () => heard++, { allThreads: true });
    parentPort.postMessage("listening");
    Atomics.wait(gate, 1, 0);
    probes.flush();
    return { heard, lost: probes.lost };
  },
};

const result = tasks[task]();
heap.close();
Atomics.store(gate, 0, 1);
Atomics.notify(gate, 0);
parentPort.postMessage(result);
