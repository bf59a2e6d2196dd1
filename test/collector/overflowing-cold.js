// Programs that reach the end of the JS stack with a call that gets that far, but whose next steps are not compiled.

import assert from "node:assert";
import { attachHeap, createHeap } from "sgen-gc";
import { openStore } from "sgen-gc/objects";
import { hasRoom, Room } from "../../dist/stack/probe.js";
import { climb, withRoom } from "../support/overflowing.js";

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
    let asked = 0;
    m.run(() => {
      const ask = () => m.critical(() => asked > 1 || (heap.collect(), asked++));
      ask();
      climb(ask);
    });
    assert.equal(heap.stats().collections.major, 2);
  },

  "a probe's event"() {
    const { heap } = open();
    const [own, other] = [heap, attachHeap(heap.share())].map(({ probes }) =>
      probes.defineProvider("test", { tick: { n: "number" } }),
    );
    const heard = [];
    heap.probes.on("test:tick", (n) => heard.push(n), { allThreads: true });
    own.tick(0);
    other.tick(1);
    withRoom(48 * 1024, () => own.tick(2));
    heap.probes.flush();
    assert.deepEqual(heard, [0, 2, 1]);
  },

  room() {
    const frame = process.execArgv.includes("--no-liftoff") ? 16_000 : 32_000;
    for (const room of Object.values(Room)) {
      const fits = (frames) => withRoom(frames * frame, () => hasRoom(room));
      assert.deepEqual([hasRoom(room), fits(room - 0.5), fits(room + 0.5)], [true, false, true]);
    }
  },

  "a mutex"() {
    const { m, Cell } = open();
    m.run(() => {
      const cell = m.getRoot(m.push(m.allocPinned(Cell)));
      m.lock(cell, 4);
      climb(() => (m.lock(cell, 0), m.unlock(cell, 0)));
      assert.ok(m.tryLock(cell, 0));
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

  "the calls that a full log records"() {
    const { heap, m } = open({ log: { level: "full", sink: { write() {} } } });
    const Vector = heap.defineArrayType({ name: "Vector", elementSize: 4, refs: [0] });
    const Mortal = heap.defineType({ name: "Mortal", size: 8, finalize() {} });
    const range = heap.addRootRange({ kind: "precise", slots: 1 });
    m.run(() => {
      const [vector, mortal] = [m.allocPinned(Vector, 2), m.allocPinned(Mortal)];
      const handles = [m.createHandle(vector), m.createHandle(vector)];
      // Whether the log's buffer is full, and so needs the room, is a matter of chance.
      for (const change of [
        () => m.createHandle(vector),
        () => m.freeHandle(handles.pop()),
        () => m.setRangeRoot(range, 0, vector),
        () => m.suppressFinalize(mortal),
        () => m.reRegisterFinalize(mortal),
        () => m.copyElements(vector, 0, vector, 1, 1),
      ]) {
        change();
        assert.throws(() => withRoom(44 * 1024, change), { code: "STACK_OVERFLOW" }, String(change));
      }
    });
    assert.equal(heap.stats().handles, 2);
  },

  "an event that another thread listens to"() {
    const { heap, m, Cell } = open();
    const other = attachHeap(heap.share(), { onError() {} });
    const heard = { own: 0, other: 0 };
    heap.probes.on("gc-nursery-obj-alloc", () => heard.own++);
    other.probes.on("gc-nursery-obj-alloc", () => heard.other++, { allThreads: true });
    const allocate = () => m.alloc(Cell);
    m.run(() => (allocate(), withRoom(32 * 1024, allocate)));
    other.probes.flush();
    assert.deepEqual([heard.own, heard.other, other.probes.lost], [2, 1, 1]);
  },
};

await PROGRAMS[process.argv[2]]();
console.log("whole");
