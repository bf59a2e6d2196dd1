// Interleavings too rare to wait for, forced at the collector's seams.

import { attachHeap } from "sgen-gc";
import { expect, onTestFinished, test } from "vitest";
import { atSeam } from "../support/seams.js";
import { sharedHeap } from "./fixture.js";
import { MUTEX, VALUE } from "./jobs.js";

test("a write between an object's copy and its forwarding wins", () => {
  const { heap, m, Cell, cell } = sharedHeap({
    workers: 0,
    compaction: "concurrent",
    evacuationThreshold: 90,
  });
  const cells = m.run(() =>
    Array.from({ length: 20_000 }, () => m.createHandle(m.allocMature(Cell))).filter(
      (handle, i) => i % 100 === 0 || m.freeHandle(handle),
    ),
  );
  cells.push(cell);
  heap.collect();
  let writes = 0;
  atSeam("copied concurrently", () => {
    writes++;
    for (const cell of cells) m.setI32(m.deref(cell), VALUE, writes);
  });
  heap.collect({ concurrent: true });
  heap.waitFor("cycle");
  expect([writes, heap.stats().compaction.objectsCopied]).toEqual([1, 0]);
  expect(m.run(() => cells.map((cell) => m.getI32(m.deref(cell), VALUE)))).toEqual(cells.map(() => 1));
});

test("a mutex whose owner closed the heap is abandoned, though another thread has the owner's slot", () => {
  const { m, cell, token } = sharedHeap();
  const owner = attachHeap(token);
  owner.mutator.run(() => owner.mutator.lock(owner.mutator.deref(cell), MUTEX));
  owner.close();
  const successor = attachHeap(token);
  onTestFinished(() => successor.close());
  expect(() => m.run(() => m.lock(m.deref(cell), MUTEX))).toThrow(
    "held by thread 2, which has died or closed",
  );
});
