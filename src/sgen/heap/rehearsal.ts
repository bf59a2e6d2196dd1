import type { Heap } from "../api/heap.js";
import type { HeapOptions } from "../api/options.js";

/** A small heap that nothing outside can see, and that starts no thread. */
const STAGE: HeapOptions = { maxHeapSize: "2m", nurserySize: "128k", workers: 0 };
const NODES = 12_000;

let isDone = false;

/**
 * Runs minors and a cycle on a heap of its own, once for each thread. An engine compiles a function when it is first
 * called, which would otherwise make the first pause ten times as long as the others.
 */
export function rehearse(create: (options: HeapOptions) => Heap): void {
  if (isDone) return;
  isDone = true;
  const heap = create(STAGE);
  const { alloc, allocArray, setRef, getRef, push, getRoot, run } = heap.mutator;
  const Node = heap.defineType({ name: "Node", size: 8, refs: [0] });
  const Nodes = heap.defineArrayType({ name: "Nodes", elementSize: 4, refs: [0] });
  run(() => {
    const lists = push(allocArray(Nodes, NODES / 4));
    for (let i = 0; i < NODES; i++) {
      const node = alloc(Node);
      setRef(node, 0, getRef(getRoot(lists), i & ~3));
      setRef(getRoot(lists), i & ~3, node);
    }
    heap.collect({ concurrent: true });
    heap.collect({ runningCycle: "finish" });
  });
  heap.close();
}
