// Programs that reach the end of the JS stack with a call that gets that far, but whose next steps are not compiled.

import assert from "node:assert";
import { attachHeap, createHeap } from "sgen-gc";
import { openStore } from "sgen-gc/objects";

import { climb } from "../support/overflowing.js";

function open(options) {
  const heap = createHeap(options);
  return { heap, m: heap.mutator, Cell: heap.defineType({ name: "Cell", size: 8 }) };
}

const PROGRAMS = {
  finalizers() {
    const { heap, m } = open();
    const store = openStore(heap);
    let ran = 0;
    const First = heap.defineType({ name: "First", size: 8, finalize() {} });
    const Mortal = heap.defineType({ name: "Mortal", size: 8, finalize: () => store.scope(() => ran++) });
    m.run(() => m.alloc(First));
    heap.collect({ allowFinalizers: true });
    m.run(() => Array.from({ length: 20 }, () => m.alloc(Mortal)));
    heap.collect();
    climb(() => heap.runFinalizers());
    assert.equal(ran, 20);
  },

  "a client's roots"() {
    let kept = 0;
    const { heap, m, Cell } = open({ client: { roots: (visitor) => kept && (kept = visitor.trace(kept)) } });
    const allocate = (keep) => m.run(() => (kept = m.alloc(Cell) * keep));
    allocate(0);
    climb(() => allocate(1));
    heap.collect();
    assert.equal(heap.stats().usedBytes, 16);
  },

  "a deferred collection"() {
    const { heap, m } = open();
    const ask = () => m.critical(() => heap.collect());
    m.run(() => {
      climb(ask);
      const { major } = heap.stats().collections;
      ask();
      assert.equal(heap.stats().collections.major, major + 1);
    });
  },

  "a probe's event"() {
    const { heap } = open({ onError() {} });
    const [own, other] = [heap, attachHeap(heap.share(), { onError() {} })].map(({ probes }) =>
      probes.defineProvider("test", { tick: { n: "number" } }),
    );
    const heard = [];
    heap.probes.on("test:tick", (n) => heard.push(n), { allThreads: true });
    climb(() => (other.tick(0), heap.probes.flush(), assert.ok(heard.includes(0))));
    heard.length = 0;
    other.tick(1);
    own.tick(2);
    assert.deepEqual(heard, [1, 2]);
  },

  "a mutex"() {
    const { m, Cell } = open();
    m.run(() => {
      const cell = m.getRoot(m.push(m.allocPinned(Cell)));
      let holds = 0;
      m.withLock(cell, 4, () => {});
      climb(() =>
        m.withLock(
          cell,
          0,
          () => holds++,
          () => {},
        ),
      );
      assert.deepEqual([holds > 0, m.tryLock(cell, 0)], [true, true]);
    });
  },

  "a wait"() {
    const { m, Cell } = open();
    m.run(() => {
      const cell = m.getRoot(m.push(m.allocPinned(Cell)));
      m.lock(cell, 0);
      climb(() => m.wait(cell, 4, 0, 1));
      m.unlock(cell, 0);
    });
  },

  "attaching and closing"() {
    const { heap } = open({ log: { sink: { write() {} } } });
    const token = heap.share();
    const other = climb(() => attachHeap(token));
    climb(() => other.close());
    heap.collect();
    assert.equal(heap.stats().threads.mutators, 1);
  },

  async "a full log"() {
    const chunks = [];
    const { heap, m } = open({ log: { level: "full", sink: { write: (bytes) => chunks.push(bytes) } } });
    const Vector = heap.defineArrayType({ name: "Vector", elementSize: 4, refs: [0] });
    heap.share();
    m.run(() => {
      const [old, young] = [m.allocMature(Vector, 64), m.allocArray(Vector, 1)].map(m.push);
      for (let i = 0; i < 64; i++) {
        const copy = m.push(climb(() => m.clone(m.getRoot(young)), i));
        climb(() => m.run(() => m.storeRef(m.getRoot(old), 4 * i, m.getRoot(m.push(m.getRoot(copy))))), i);
      }
    });
    heap.collect();
    heap.close();
    const { replayLog } = await import("sgen-gc/tools");
    assert.deepEqual((await replayLog(Buffer.concat(chunks))).violations, []);
  },
};

await PROGRAMS[process.argv[2]]();
console.log("whole");
