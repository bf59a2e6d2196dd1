// Small programs on the real collector, each with one thing for a picture to show.

import { createHeap } from "sgen-gc";

const OPTIONS = { maxHeapSize: "64m", nurserySize: "256k", major: "marksweep", workers: 0 };

/** Runs `program` inside a new heap, and returns the heap's last statistics. */
export function record(log, program, options = {}) {
  const heap = createHeap({ ...OPTIONS, log, ...options });
  try {
    const m = heap.mutator;
    const Cell = heap.defineType({ name: "Cell", size: 56, refs: [0] });
    const Vector = heap.defineArrayType({ name: "Vector", namespace: "Demo", elementSize: 4, refs: [0] });
    m.run(() => program({ heap, m, Cell, Vector }));
    return heap.stats();
  } finally {
    heap.close();
  }
}

/** Puts `count` new objects before the list in the root `slot`. */
export function prepend(m, type, slot, count) {
  for (let i = 0; i < count; i++) {
    const cell = m.alloc(type);
    m.setRef(cell, 0, m.getRoot(slot));
    m.setRoot(slot, cell);
  }
}

/** Everything dies young. */
export function churn({ heap, m, Cell }) {
  for (let round = 0; round < 5; round++) {
    for (let i = 0; i < 8000; i++) m.alloc(Cell);
    heap.collect();
  }
}

/** Each object lives for over half a nursery's worth of allocation. */
export function midLife({ heap, m, Cell, Vector }) {
  const ring = m.push(m.allocArray(Vector, 2400));
  for (let i = 0; i < 60_000; i++) {
    const cell = m.alloc(Cell);
    m.setRef(m.getRoot(ring), 4 * (i % 2400), cell);
  }
  heap.collect();
}

/** The live set stays level, while majors that sweep lazily come and go. */
export function steady({ m, Cell }) {
  const slots = [m.push(0), m.push(0)];
  for (let round = 0; round < 30; round++) {
    m.setRoot(slots[round % 2], 0);
    prepend(m, Cell, slots[round % 2], 12_000);
  }
}

export function leak({ heap, m, Cell }, cellsInRound = 6000) {
  const slot = m.push(0);
  for (let round = 0; round < 6; round++) {
    prepend(m, Cell, slot, cellsInRound);
    heap.collect();
  }
}

/** Pins every `step`th of a few nurseries' worth of objects. */
export function pinning(step) {
  return ({ m, Cell }) => {
    for (let i = 0; i < 10_000; i++) {
      const cell = m.alloc(Cell);
      if (i % step === 0) m.createHandle(cell, "pinned");
    }
  };
}

/** A concurrent major with a minor inside it, and then a request that is skipped. */
export function concurrentCycle({ heap, m, Cell }) {
  prepend(m, Cell, m.push(0), 2000);
  heap.collect({ concurrent: true });
  heap.collect({ generation: 0 });
  heap.collect({ runningCycle: "finish" });
  heap.collect({ when: "bytes" });
}
