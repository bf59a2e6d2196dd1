// What probes cost on binary-trees: off, off again after having been on, and on.

import type { Heap } from "sgen-gc";
import type { ScriptContender, Suite } from "../harness/suite.js";
import { BINARY_TREES, onSgen } from "../workloads/contenders.js";

function ignore(): void {}

/** Every contender warms up alike, so that only its listeners differ. */
function warmUp(heap: Heap): void {
  const Warmup = heap.defineType({ name: "Warmup", size: 8, refs: [0] });
  const { run, alloc, push } = heap.mutator;
  run(() => {
    for (let i = 0; i < 10_000; i++) push(alloc(Warmup));
    heap.collect({ generation: 0 });
  });
}

function contender(name: string, prepare: (heap: Heap) => void): ScriptContender {
  return onSgen(BINARY_TREES, { name, prepare: async (heap) => prepare(heap) });
}

function after(name: string, attach: (heap: Heap) => unknown): ScriptContender {
  return contender(name, (heap) => {
    warmUp(heap);
    attach(heap);
  });
}

/** Every probe fires for a while, so that V8 has seen the paths that call listeners. */
function attachAndDetach(heap: Heap): void {
  const detach = heap.probes.on("*", ignore, { allThreads: true });
  warmUp(heap);
  detach();
}

const listening = [
  after("phases", ({ probes }) => probes.on(["gc-begin", "gc-end", "gc-world-*"], ignore)),
  after("sampler", ({ probes }) => probes.sampleAllocations()),
  after("moves", ({ probes }) => probes.on("gc-obj-moved", ignore)),
  after("allocations", ({ probes }) => probes.on("gc-nursery-obj-alloc", ignore)),
];

export default {
  benchmarks: [
    {
      name: "probe-cost",
      summary: "binary-trees with listeners that do nothing",
      contenders: [contender("off", warmUp), contender("detached", attachAndDetach), ...listening],
      figures: [
        { metric: "ms", of: "detached", over: "off", atMost: 1.01 },
        ...listening.map(({ name }) => ({ metric: "ms", of: name, over: "off" })),
      ],
    },
  ],
} satisfies Suite;
