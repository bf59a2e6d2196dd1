// A program whose first use of a call is at the end of the JS stack, where V8 can compile nothing.

import assert from "node:assert";
import { attachHeap, createHeap } from "sgen-gc";
import { climb } from "../support/overflowing.js";

const heap = createHeap({ maxHeapSize: "64m" });
const { probes } = heap;
const { tick } = attachHeap(heap.share()).probes.defineProvider("test", { tick: { n: "number" } });
const heard = [];
const listen = () => probes.on("test:tick", (n) => heard.push(n), { allThreads: true });

const CASES = {
  flush() {
    listen();
    probes.flush();
    tick(1);
    climb(() => probes.flush());
  },
  on() {
    probes.on("gc-end", () => {})();
    climb(listen);
    tick(1);
    probes.flush();
  },
  detach() {
    const detach = listen();
    probes.flush();
    tick(1);
    climb(detach);
    assert.equal(tick.enabled, false);
  },
  profiler() {
    const session = probes.attach({ detached: () => heard.push(1) });
    probes.attach({}).detach();
    climb(() => session.detach());
    assert.equal(session.state, "detached");
  },
};

CASES[process.argv[2]]();
assert.deepStrictEqual(heard, [1]);
console.log("whole");
