// A program to trace. Its argument says what it does.

import { execFileSync } from "node:child_process";
import { createHeap } from "sgen-gc";

function work(minors) {
  const heap = createHeap({ maxHeapSize: "32m", nurserySize: "1m" });
  const Pair = heap.defineType({ namespace: "App", name: "Pair", size: 8, refs: [0, 4] });
  const { done } = heap.probes.defineProvider("app", { done: { what: "string", count: "number" } });
  const m = heap.mutator;
  m.run(() => {
    m.createHandle(m.alloc(Pair), "pinned");
    for (let i = 0; i < minors; i++) heap.collect({ generation: 0 });
  });
  done("minors", minors);
  return heap;
}

const modes = {
  plain() {
    work(3).close();
    console.log("from the command");
    process.exitCode = 7;
  },
  family() {
    work(1);
    work(2).close();
    execFileSync(process.execPath, [process.argv[1], "child"]);
  },
  child: () => work(4),
  endless() {
    const heap = work(0);
    setInterval(() => heap.collect(), 10);
  },
};
modes[process.argv[2]]();
