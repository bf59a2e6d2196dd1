// A thread that runs plug-ins. Each is a domain with a ring of NaN-boxed nodes, which a weak field and a table watch.

import assert from "node:assert/strict";
import { isMainThread, parentPort, workerData } from "node:worker_threads";
import { attachHeap } from "sgen-gc";

const TAG = 0xfffc0000;
const RING = 300;

/** Counts in `signals`. */
export const [READY, MADE, FINALIZED, UNLOADED] = [0, 1, 2, 3];

/** Successive generations have other layouts, so a thread that kept an old type under a new id would go wrong. */
export function load(heap, name, generation, signals) {
  const domain = heap.createDomain(name);
  const fields =
    generation % 2
      ? { id: "i32", next: "value" }
      : { self: "weak", spare: "value", next: "value", id: "i32" };
  const Node = domain.defineType({ namespace: name, name: "Node", fields });
  const Will = domain.defineType({
    namespace: name,
    name: "Will",
    fields: { ring: "ref" },
    finalize: "will",
  });
  const Watcher = heap.defineArrayType({
    name: "Watcher",
    fields: { target: "weak" },
    elements: { key: "value", value: "value" },
    ephemerons: true,
  });
  const m = heap.mutator;
  return m.run(() => {
    const [watcher, first] = [m.push(m.allocArray(Watcher, 1)), m.push(m.alloc(Node))];
    const last = m.push(m.getRoot(first));
    for (let id = 1; id < RING; id++) {
      const node = m.alloc(Node);
      Node.set.id(node, id);
      Node.set.next(m.getRoot(last), node, TAG);
      m.setRoot(last, node);
      if (id === 200) heap.collect({ generation: generation % 3 ? 0 : 1, concurrent: generation % 3 === 0 });
    }
    const will = m.alloc(Will);
    Atomics.add(signals, MADE, 1);
    Will.set.ring(will, m.getRoot(first));
    Node.set.next(m.getRoot(last), m.getRoot(first), TAG);
    Watcher.set.target(m.getRoot(watcher), m.getRoot(first));
    Watcher.set.key(m.getRoot(watcher), 0, m.getRoot(first), TAG);
    Watcher.set.value(m.getRoot(watcher), 0, will, TAG);
    heap.collect({ generation: 0 });

    let node = Watcher.get.target(m.getRoot(watcher));
    for (let id = 0; id <= RING; id++, node = Node.get.next(node)) assert.equal(Node.get.id(node), id % RING);
    assert.ok(m.is(Watcher.get.value(m.getRoot(watcher), 0), Will));
    const handle = m.createLocalHandle(m.getRoot(watcher));
    return () => {
      domain.unload();
      m.run(() =>
        assert.deepEqual(
          [Watcher.get.target(m.deref(handle)), Watcher.get.value(m.deref(handle), 0)],
          [0, 0],
        ),
      );
      m.freeHandle(handle);
      Atomics.add(signals, UNLOADED, 1);
    };
  });
}

export const clientFor = (signals) => ({ finalize: { will: () => Atomics.add(signals, FINALIZED, 1) } });

if (!isMainThread && workerData?.token) {
  const { token, name, rounds, signals, stallAt } = workerData;
  const heap = attachHeap(token, { client: clientFor(signals) });
  globalThis.sgenGcSeam = (seam) => {
    if (seam !== stallAt) return;
    Atomics.add(signals, READY, 1);
    Atomics.wait(signals, READY, 1);
  };
  for (let round = 0; round < rounds; round++) load(heap, name, round, signals)();
  heap.close();
  parentPort.postMessage("done");
}
