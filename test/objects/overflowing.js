// A program that tries a write at every depth from the end of the JS stack up, until it returns. A try that fails
// must have done all of it or nothing. Parts of the code are not compiled at first, and after the warm-up much of it is optimised.

import assert from "node:assert";
import { createHeap } from "sgen-gc";
import { BlockingQueue, ConcurrentMap, Lock, openStore } from "sgen-gc/objects";
import { climb } from "../support/overflowing.js";

const heap = createHeap({ maxHeapSize: "64m" });
const store = openStore(heap);
const queue = (...items) => new BlockingQueue({ items });
const map = (Class, ...keys) => new Class(keys.map((key) => [key, key]));
const pending = [];

/** What is stored, a write that does nothing once it has been done, and what it leaves. */
const CASES = {
  object: [{ a: 1 }, (view) => (view.b = 2), { a: 1, b: 2 }],
  array: [[1, 2, 3, 4], (view) => view.length === 4 && view.splice(1, 1), [1, 3, 4]],
  Map: [map(Map, 1), (view) => view.set(2, 2), map(Map, 1, 2)],
  ConcurrentMap: [map(ConcurrentMap, 1, 2), (view) => view.set(3, 3), map(ConcurrentMap, 1, 2, 3)],
  take: [queue(1, 2, 3), (view) => view.size === 3 && view.take(), queue(2, 3)],
  takeAsync: [queue(), (view) => void pending.push(view.takeAsync({ timeoutMs: 0 })), queue()],
  hold: [new Lock(), (view) => view.hold(() => {}), new Lock()],
  tryHold: [new Lock(), (view) => assert.ok(view.tryHold(() => {})), new Lock()],
  dispose: [[1], (_, retained) => retained.dispose(), [1]],
};

const [before, write, after] = CASES[process.argv[2]];
const handles = () => (heap.collect(), heap.stats().handles);
const handlesBefore = handles();

function check(attempt) {
  store.set("value", before);
  store.use("value", (view) => {
    const retained = store.retain(view);
    attempt(() => write(view, retained));
    retained.dispose();
  });
  assert.deepStrictEqual(store.get("value"), after);
}

// Stack traces would take most of the time.
Error.stackTraceLimit = 0;
check(climb);
for (let i = 0; i < 500; i++) check((action) => action());
for (let words = 0; words < 4; words++) check((action) => climb(action, words));
await Promise.allSettled(pending);
assert.deepStrictEqual(handles(), handlesBefore);
heap.verify();
console.log("whole");
