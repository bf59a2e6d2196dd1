// Minor collections beside an old heap that nothing writes to. The old heap is the same mix at every size: small
// objects full of references, held by arrays in the large object space.

import { createHeap, type Heap } from "sgen-gc";
import { median } from "../harness/measure.js";
import { timed, type Sample } from "../harness/suite.js";
import { managedTrees } from "../workloads/trees.js";

const RECORD_BYTES = 128;
const RECORDS_PER_MB = 2 ** 20 / RECORD_BYTES;
const TREES = 30_000;
const TREE_DEPTH = 9;

function fillOldHeap(heap: Heap, megabytes: number): void {
  const Record = heap.defineType({ name: "Record", size: RECORD_BYTES - 8, refs: [0, 4] });
  const Refs = heap.defineArrayType({ name: "Refs", elementSize: 4, refs: [0] });
  const { allocArray, allocMature, setRef, push, getRoot } = heap.mutator;
  for (let megabyte = 0; megabyte < megabytes; megabyte++) {
    const array = push(allocArray(Refs, RECORDS_PER_MB));
    for (let i = 0; i < RECORDS_PER_MB; i++) {
      const record = allocMature(Record);
      setRef(record, 0, getRoot(array));
      setRef(getRoot(array), i * 4, record);
    }
  }
}

function recordPauses(heap: Heap): number[] {
  const pauses: number[] = [];
  let start = 0;
  heap.probes.on("gc-world-stop-begin", () => (start = performance.now()));
  heap.probes.on("gc-world-restart-end", () => pauses.push(performance.now() - start));
  return pauses;
}

export function minorPauses(megabytes: number): Sample {
  const heap = createHeap({ maxHeapSize: "3g" });
  const { make, count } = managedTrees(heap);
  return heap.mutator.run(() => {
    fillOldHeap(heap, megabytes);
    heap.collect();
    const pauses = recordPauses(heap);
    const { check, metrics } = timed(() => {
      let nodes = 0;
      for (let i = 0; i < TREES; i++) nodes += count(make(TREE_DEPTH));
      return nodes;
    });
    return { check, metrics: { ...metrics, minorPauseMs: median(pauses), pauses: pauses.length } };
  });
}
