// What victims do to the graph, and in which modes.

import assert from "node:assert/strict";
import { LEAVES, LEFT, replaceLeaves, RIGHT, slotAt, SPARE } from "./types.js";

const CYCLES = "major=marksweep-conc,concurrent-threshold=0";
const MOVES = "evacuation-threshold=90";

/** Each is what differs from a small heap with no collector workers. */
export const MODES = {
  default: { params: MOVES },
  "eager sweep": { params: `major=marksweep,no-lazy-sweep,${MOVES}`, debug: "poison" },
  checked: { params: MOVES, debug: "checked,poison,check-mark-bits" },
  split: { params: `minor=split,${MOVES}`, debug: "poison" },
  sticky: { params: "minor=sticky", debug: "poison" },
  "barrier-free": { params: "minor=none", debug: "poison" },
  "small gray stack": { params: `${CYCLES},gray-queue-size=256,${MOVES}`, debug: "poison", cements: true },
  parallel: {
    params: `minor=simple-par,major=marksweep-conc-par,workers=2,concurrent-threshold=1g,${MOVES}`,
    debug: "poison",
  },
  compaction: { params: `${CYCLES},compaction=concurrent,${MOVES}`, debug: "poison" },
  logged: { params: MOVES, log: "sink" },
  "logged sticky": { params: "minor=sticky", log: "file" },
  "logged compaction": { params: `${CYCLES},compaction=concurrent,minor=split,${MOVES}`, log: "file" },
};

const moves = ({ params }) => !/minor=(sticky|none)/.test(params);
const hasCycles = (mode) => moves(mode) && !mode.params.includes("major=marksweep,");

/** Fills the heap with large objects and blocks in turn. The spare slot keeps those of which `keeps` says so. */
function crowd({ heap, m, graph }, freeBytes, keeps) {
  const ballast = m.push(graph.make("Vector", m.allocMature, 1000));
  let count = 0;
  for (; heap.stats().maxHeapSize - heap.stats().committedBytes > freeBytes; count++) {
    const ref =
      count % 5 === 0
        ? graph.make("Bytes", m.allocMature, 20_000)
        : graph.make("Vector", m.allocMature, 1900);
    m.setRef(m.getRoot(ballast), slotAt(count), ref);
  }
  for (let i = 0; i < count; i++) if (!keeps(i)) m.setRef(m.getRoot(ballast), slotAt(i), 0);
  m.setRef(m.deref(graph.root), slotAt(SPARE), m.pop());
}

function recentBytes(heap) {
  let length = 0;
  heap.writeRecent({ write: (bytes) => void (length += bytes.length) });
  return length;
}

/**
 * - `run` is the victim's. Unless it `attaches` for itself, that comes before its first point.
 * - `prepare` is the survivor's, before that.
 * - `check` is the survivor's too, after the death. It gets what `prepare` returned, as `run` does in `prepared`.
 * - `shows` says from the statistics whether a victim that was not stopped did what the scenario is for.
 * - `after` names a scenario in which an earlier victim dies.
 */
export const SCENARIOS = {
  allocation: {
    run(victim) {
      const { m, types } = victim;
      replaceLeaves(victim);
      m.run(() => {
        m.hash(m.clone(m.alloc(types.Node)));
        m.allocArray(types.Vector, 5000);
        m.allocMature(types.Bytes, 700);
        m.allocBatch(types.Node, 3);
        m.allocList(types.Wide, 3);
        const mortal = m.alloc(types.Mortal);
        m.suppressFinalize(mortal);
        m.reRegisterFinalize(mortal);
        m.critical(() => m.setRef(m.alloc(types.Node), RIGHT, m.alloc(types.Node)));
      });
    },
  },
  roots: {
    leaves: { pages: 1 },
    run({ heap, m, types, ranges }) {
      m.run(() => {
        m.setWord(m.pushFrame(2), 1, m.getRoot(m.push(m.alloc(types.Node))));
        m.freeHandle(m.createLocalHandle(m.alloc(types.Node)));
        m.nameHandle("local", m.createLocalHandle(m.alloc(types.Node)));
        m.setRangeRoot(ranges[1], 1, m.clone(m.getRangeRoot(ranges[1], 1)));
        heap.defineType({ name: "Late", size: 8 });
        heap.removeRootRange(heap.addRootRange({ kind: "barriered", slots: 4 }));
        heap.suspendCollection(() => m.blocking(() => heap.adjustExternalMemory(1)));
      });
    },
  },
  minor: {
    run: ({ heap }) => [1, 2].forEach(() => heap.collect({ generation: 0 })),
  },
  "full nursery": {
    run({ m, types }) {
      m.run(() => {
        for (let i = 0; i < 24; i++) m.allocArray(types.Bytes, 7000);
      });
    },
    shows: ({ collections }) => collections.minor + collections.major > 1,
  },
  major: { run: ({ heap }) => heap.collect() },
  cycle: {
    modes: hasCycles,
    run(victim) {
      const { heap } = victim;
      heap.collect({ concurrent: true });
      for (let round = 0; round < 2; round++) {
        replaceLeaves(victim);
        heap.collect({ generation: 0 });
      }
      heap.waitFor("cycle");
      replaceLeaves(victim);
    },
    shows: ({ marking, compaction }, { params }) =>
      marking.concurrentCycles > 0 && (!params.includes("compaction") || compaction.objectsCopied > 0),
  },
  "collector worker": {
    modes: hasCycles,
    prepare: ({ heap }) => heap.collect({ concurrent: true }),
    attaches: true,
    run: ({ library, token, client }) => library.serve(token.sgenHeap, client),
    shows: ({ marking, compaction }) => marking.workerObjects > 0 || compaction.phase === "pin",
  },
  "failed promotion": {
    modes: moves,
    options: { maxHeapSize: "1m" },
    prepare: (survivor) => survivor.heap.suspendCollection(() => crowd(survivor, 24_000, () => true)),
    run({ heap, m, types }) {
      m.run(() => {
        for (let i = 0; i < 8; i++) m.push(m.allocArray(types.Bytes, 1000 + 500 * i));
        heap.collect({ generation: 0 });
      });
    },
    shows: ({ triggers }, { params }) => triggers["promotion-failed"] > 0 || params.includes("split"),
  },
  "page compaction": {
    modes: moves,
    options: { maxHeapSize: "1m" },
    prepare: (survivor) => survivor.heap.suspendCollection(() => crowd(survivor, 60_000, (i) => i % 4 === 0)),
    run: ({ m, types }) => m.run(() => m.allocArray(types.Bytes, 250_000)),
    shows: ({ pageCompactions }) => pageCompactions > 0,
  },
  freeze: {
    prepare: () => [],
    run({ heap, m, root, prepared: frozen }) {
      const segments = m.run(() => [0, 1].map((i) => m.freeze(m.getRef(m.deref(root), slotAt(LEAVES + i)))));
      frozen.push(segments[1]);
      heap.unregisterFrozen(segments[0]);
    },
    check: ({ m }, frozen) =>
      assert.ok(
        frozen.every(({ root }) => m.isFrozen(root)),
        "a segment is lost",
      ),
  },
  finalizers: {
    prepare: ({ heap }) => heap.collect(),
    run: ({ heap }) => heap.runFinalizers(),
    shows: ({ finalization }) => finalization.pending === 0,
  },
  attach: {
    attaches: true,
    run: ({ library, token, client }) => library.attachHeap(token, { client, name: "victim" }).close(),
  },
  domain: {
    run({ heap, m }) {
      const domain = heap.createDomain("plugin");
      m.run(() => m.alloc(domain.defineType({ name: "Guest", size: 16, refs: [LEFT] })));
      domain.unload();
    },
  },
  listeners: {
    prepare: ({ heap }) => heap.probes.on("gc-obj-moved", () => undefined, { allThreads: true }),
    run({ heap }) {
      const stop = heap.probes.on("gc-end", () => undefined, { allThreads: true });
      heap.probes.defineProvider("victim", { tick: { n: "number" } }).tick(1);
      heap.collect({ generation: 0 });
      stop();
    },
  },
  "flight recorder": {
    modes: (mode) => mode === MODES.default,
    prepare({ heap }) {
      for (let i = 0; i < 20; i++) heap.collect({ generation: 0 });
      return recentBytes(heap);
    },
    run: ({ heap }) => heap.collect({ generation: 0 }),
    check: ({ heap }, before) => assert.ok(recentBytes(heap) > before, "the recorder has lost its past"),
  },
  "late log": {
    modes: ({ log }) => !log,
    run({ heap, scratch }) {
      const stop = heap.startLog({ path: `${scratch}/late`, level: "light" });
      heap.walk({ object() {} });
      stop();
    },
  },
};

for (const after of ["allocation", "minor", "major", "cycle", "page compaction", "freeze"]) {
  const { modes, options, prepare } = SCENARIOS[after];
  SCENARIOS[`recovery after ${after}`] = { modes, options, prepare, after, run: ({ heap }) => heap.verify() };
}
