// Each of replay's checks, shown to fire by breaking the collector in the way that it looks for.

import { replayLog } from "sgen-gc/tools";
import { afterEach, expect, test, vi } from "vitest";
// The modules themselves, whose classes can be patched, and not the bundle of them.
import { createHeap } from "../../dist/sgen/heap/create.js";
import { Ephemerons } from "../../dist/sgen/collect/ephemerons.js";
import { Pinning } from "../../dist/sgen/collect/pinning.js";
import { FinalizerTable } from "../../dist/sgen/finalize/finalizer-table.js";
import { CellAllocator } from "../../dist/sgen/major/cell-allocator.js";
import { Handles } from "../../dist/sgen/roots/handles.js";
import { Roots } from "../../dist/sgen/roots/roots.js";
import { PauseTracer } from "../../dist/sgen/trace/pause-tracer.js";
import { CardTable } from "../../dist/memory/card-table.js";
import { client, defineTypes } from "./program.js";
import { memorySink, read } from "./support.js";

afterEach(() => vi.restoreAllMocks());

/** Replaces a method of the collector. The replacement gets the original first. */
function patch({ prototype }, method, replacement = () => undefined) {
  const original = prototype[method];
  vi.spyOn(prototype, method).mockImplementation(function (...args) {
    return replacement.call(this, original.bind(this), ...args);
  });
}

const skipStacks = () => patch(Roots, "traceStacks");
const skipPins = () => patch(Pinning, "pin");
const skipRewrites = () => patch(PauseTracer, "rewrite");
const cleanCards = () => patch(CardTable, "isDirty", () => false);

// A program sets the heap up, and returns the address that the violation must name. Then it is collected.
// prettier-ignore
const FAULTS = [
  {
    fault: "a minor skips the root stack", kind: "reachable-freed", event: "gc-nursery-swept",
    inject: skipStacks,
    program: (m, { Pair }) => m.getRoot(m.push(m.alloc(Pair))),
  },
  {
    fault: "a major skips the root stack", kind: "reachable-freed", event: "gc-major-swept", generation: 1,
    inject: skipStacks,
    program: (m, { Pair }) => m.getRoot(m.push(m.allocMature(Pair))),
  },
  {
    fault: "a sticky minor skips the cards", kind: "reachable-freed", event: "gc-major-swept", params: "minor=sticky",
    inject: () => patch(CardTable, "take", () => []),
    program(m, { Pair }, heap) {
      const old = m.push(m.alloc(Pair));
      heap.collect();
      const young = m.alloc(Pair);
      m.setRef(m.getRoot(old), 0, young);
      return young;
    },
  },
  {
    fault: "an interior pointer keeps nothing", kind: "reachable-freed", event: "gc-nursery-swept",
    inject: skipPins,
    program(m, { Pair }) {
      const pair = m.alloc(Pair);
      m.setWord(m.pushFrame(1), 0, pair + 5);
      return pair;
    },
  },
  {
    fault: "an ephemeron with a live key is cleared", kind: "reachable-freed", event: "gc-slot-update",
    inject: () => patch(Ephemerons, "keep", function (_, entry) { this.waiting.set(entry, [entry]); }),
    program(m, { Pair, Table }) {
      const key = m.getRoot(m.push(m.allocPinned(Pair)));
      m.setRef(m.getRoot(m.push(m.allocArray(Table, 1))), 0, key);
      return key;
    },
  },
  {
    fault: "a weak handle to a live object is cleared", kind: "reachable-freed", event: "gc-handle-update",
    inject: () => patch(Handles, "update", (update, index) => update(index, 0)),
    program: (m, { Pair }) => m.deref(m.createHandle(m.getRoot(m.push(m.alloc(Pair))), "weak")),
  },
  {
    fault: "a pinned handle does not pin", kind: "pinned-moved", event: "gc-obj-moved",
    inject: skipPins,
    program: (m, { Pair }) => m.deref(m.createHandle(m.getRoot(m.push(m.alloc(Pair))), "pinned")),
  },
  {
    fault: "a conservative word does not pin", kind: "pinned-moved", event: "gc-obj-moved",
    inject: skipPins,
    program(m, { Pair }) {
      const pair = m.getRoot(m.push(m.alloc(Pair)));
      m.setWord(m.pushFrame(1), 0, pair);
      return pair;
    },
  },
  {
    fault: "a cell is handed out twice", kind: "overlap", event: "gc-obj-moved",
    inject: () => patch(CellAllocator, "take"),
    program: (m, { Pair }) => [1, 2].forEach(() => m.push(m.alloc(Pair))),
  },
  {
    fault: "a slot is not rewritten", kind: "stale-slot", event: "gc-mark-end",
    inject: skipRewrites,
    program: (m, { Pair }) => referFromOld(m, m.allocMature(Pair), 0, Pair),
  },
  {
    fault: "a custom-traced slot is not rewritten", kind: "stale-slot", event: "gc-mark-end",
    inject: skipRewrites,
    program(m, { Pair, Tagged }) {
      const tagged = m.allocMature(Tagged);
      m.setI32(tagged, 0, 1);
      return referFromOld(m, tagged, 4, Pair);
    },
  },
  {
    fault: "a slot is rewritten to another object", kind: "stale-slot", event: "gc-slot-update",
    inject: () => patch(PauseTracer, "rewrite", (rewrite, slot) => rewrite(slot, slot)),
    program: (m, { Pair }) => referFromOld(m, m.allocMature(Pair), 0, Pair),
  },
  {
    fault: "a weak handle outlives its target", kind: "stale-slot", event: "gc-reclaim-end",
    inject: () => patch(Handles, "update"),
    program: (m, { Pair }) => m.deref(m.createHandle(m.alloc(Pair), "weak")),
  },
  {
    fault: "the barrier leaves a card clean", kind: "unremembered", event: "gc-mark-begin",
    inject: cleanCards, early: true,
    program(m, { Pair }) {
      const old = m.allocMature(Pair);
      referFromOld(m, old, 4, Pair);
      return old + 4;
    },
  },
  {
    fault: "a slot to a pinned object is not remembered again", kind: "unremembered", event: "gc-mark-begin",
    inject: () => patch(PauseTracer, "remember"), early: true,
    program(m, { Pair }, heap) {
      const old = m.allocPinned(Pair);
      m.createHandle(referFromOld(m, old, 0, Pair), "pinned");
      heap.collect({ generation: 0 });
      return old;
    },
  },
  {
    fault: "a live object is queued for finalization", kind: "finalized-early", event: "gc-finalize-enqueue",
    inject: () => patch(FinalizerTable, "queueDead", (queueDead, minor, _, trace) => queueDead(minor, () => 0, trace)),
    program: (m, { File }) => m.deref(m.createHandle(m.alloc(File), "pinned")),
  },
  {
    fault: "a finalizer is run twice", kind: "finalized-twice", event: "gc-finalize-invoke", generation: 1,
    inject() {
      const taken = [];
      patch(FinalizerTable, "unlist", () => true);
      patch(FinalizerTable, "take", (take, ...args) => taken.pop() ?? (taken[0] = take(...args)));
    },
    program: (m, { File }) => m.allocPinned(File),
  },
  {
    fault: "a finalized object is queued again", kind: "finalized-twice", event: "gc-finalize-enqueue", generation: 1,
    inject: () => patch(FinalizerTable, "unlist", function (unlist, ref) { return unlist(ref) && !this.register(ref); }),
    early: true,
    program(m, { File }, heap) {
      const file = m.allocPinned(File);
      heap.collect({ allowFinalizers: true });
      return file;
    },
  },
];

/** Roots `old`, and returns a young object that only it refers to. */
function referFromOld(m, old, offset, type) {
  m.push(old);
  const young = m.alloc(type);
  m.setRef(old, offset, young);
  return young;
}

async function run({ program, generation = 0, params = "", early }, inject) {
  const sink = memorySink();
  const heap = createHeap({ maxHeapSize: "16m", params, client, log: { sink } });
  const address = heap.mutator.run(() => {
    if (early) inject?.();
    const address = program(heap.mutator, defineTypes(heap), heap);
    if (!early) inject?.();
    heap.collect({ generation, allowFinalizers: true });
    return address;
  });
  vi.restoreAllMocks();
  heap.close();
  const { violations } = await replayLog(sink.bytes());
  return { address, violations, events: read(sink.bytes()).events };
}

test.each(FAULTS)("$kind: $fault", async (fault) => {
  expect((await run(fault)).violations).toEqual([]);
  const { address, violations, events } = await run(fault, fault.inject);
  expect(violations[0]).toMatchObject({ kind: fault.kind, address: address ?? expect.any(Number) });
  expect(events[violations[0].event - 1].name).toBe(fault.event);
});

test("a program's own use of a stale Ref is found too", async () => {
  const { address, violations } = await run({
    program(m, { Pair }, heap) {
      const pair = m.alloc(Pair);
      heap.collect();
      m.setRef(pair, 0, 0);
      return pair;
    },
  });
  expect(violations).toMatchObject([{ kind: "stale-slot", address }]);
});
