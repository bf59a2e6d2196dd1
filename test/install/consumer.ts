// Compiled, never run: a strict project that emits declarations must accept the package's own.

import { createHeap } from "sgen-gc";
import type { HeapOptions, MajorKind } from "sgen-gc";
import { instantiate } from "sgen-gc/assemblyscript";
import { instantiate as instantiateC } from "sgen-gc/c";
import { openStore, ref, struct } from "sgen-gc/objects";
import { logStats } from "sgen-gc/tools";

const heap = createHeap({ maxHeapSize: "256m" });
const Pair = heap.defineType({ name: "Pair", size: 12, refs: [0, 4] });
const Vector = heap.defineArrayType({ name: "Vector", elementSize: 4, refs: [0] });
const m = heap.mutator;

m.run(() => {
  const slot = m.push(m.alloc(Pair));
  const vector = m.allocArray(Vector, 100);
  m.setRef(m.getRoot(slot), 0, vector);
  m.setI32(m.getRoot(slot), 8, 42);
  m.pop();
});
heap.close();

// @ts-expect-error A plain number is no Ref.
m.push(8);

const major: MajorKind = "marksweep";
export const options: HeapOptions = { major };

// The inferred type of each of these must have a name that this file can import.
export const { mutator, probes, memory } = heap;
export const { buffer } = memory.wasm;
export const { nursery, compaction, lastCollection } = heap.stats();
export const Row = struct("Row", { id: "i32", tags: ref<string[]>() });
export const row = openStore(heap).retain(new Row({ id: 1 }));
export const program = await instantiate(new Uint8Array(), { env: { now: () => 0 } });
export const programInC = await instantiateC(new Uint8Array());
export const { pauses, allocation, topTypes, damaged, collections } = await logStats("app.sgenlog");
