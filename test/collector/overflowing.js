// A program that makes one call at every word of the last stretch of the JS stack, and then checks the heap.

import assert from "node:assert";
import { attachHeap, createHeap } from "sgen-gc";

const HEAPS = 64;
const DEPTHS = 200;

const CALLS = {
  run: ({ m }) => m.run(() => m.push(0)),
  critical: ({ m, Small }) => m.critical(() => m.alloc(Small)),
  suspendCollection: ({ heap }) => heap.suspendCollection(() => {}),
  createHandle: ({ m }) => m.freeHandle(m.createHandle(0)),
  allocMature: ({ m, Big }) => m.allocMature(Big),
};

const [name, where] = process.argv[2].split(" ");
const errors = [];
for (let i = 0; i < HEAPS; i++) {
  const heap = createHeap({ maxHeapSize: "64m", nurserySize: "256k", major: "marksweep" });
  const m = heap.mutator;
  const token = heap.share();
  const [Small, Big] = [8, 4000].map((size) => heap.defineType({ name: `T${size}`, size }));
  const context = { heap, m, Small, Big };
  const call = () => CALLS[name](context);
  const descend = () => {
    let fromEnd = 0;
    try {
      fromEnd = descend() + 1;
    } catch {
      // This is the last frame that fits.
    }
    try {
      if (fromEnd < DEPTHS) call();
    } catch (error) {
      errors[errors.length] = error;
    }
    return fromEnd;
  };
  // Each argument moves the frames on by a word.
  const overflow = () => (call(), Reflect.apply(descend, undefined, Array(i % 32).fill(0)));
  if (where === "outside") overflow();
  else m.run(overflow);

  const { count } = heap.stats().pauses;
  m.run(() => {
    m.createHandle(0);
    for (let i = 0; i < 100; i++) m.alloc(Big);
  });
  assert.ok(heap.stats().pauses.count > count, "the heap no longer collects");
  const other = attachHeap(token);
  other.verify();
  other.close();
  heap.close();
}
assert.ok(errors.length > 0, "no call met the end of the stack");
for (const error of errors)
  if (!(error instanceof RangeError) && error.code !== "STACK_OVERFLOW") throw error;
console.log("whole");
