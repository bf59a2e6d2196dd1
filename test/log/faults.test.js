// Each of replay's checks, shown to fire by breaking the collector in the way that it looks for.

import { createHeap } from "sgen-gc";
import { replayLog } from "sgen-gc/tools";
import { expect, test } from "vitest";
import { Thread } from "../../dist/abi/heap-records.js";
import { atSeam } from "../support/seams.js";
import { client, defineTypes } from "./program.js";
import { memorySink, read } from "./support.js";

// A program sets the heap up, and returns the address that the violation must name. Then it is collected.
// prettier-ignore
const FAULTS = [
  {
    fault: "a minor skips the root stack", kind: "reachable-freed", event: "gc-nursery-swept",
    seam: "skip the root stacks",
    program: (m, { Pair }) => m.getRoot(m.push(m.alloc(Pair))),
  },
  {
    fault: "a major skips the root stack", kind: "reachable-freed", event: "gc-major-swept", generation: 1,
    seam: "skip the root stacks",
    program: (m, { Pair }) => m.getRoot(m.push(m.allocMature(Pair))),
  },
  {
    fault: "a sticky minor skips the cards", kind: "reachable-freed", event: "gc-major-swept", params: "minor=sticky",
    seam: "skip the cards",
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
    seam: "skip the pins",
    program(m, { Pair }) {
      const pair = m.alloc(Pair);
      m.setWord(m.pushFrame(1), 0, pair + 5);
      return pair;
    },
  },
  {
    fault: "an ephemeron with a live key is cleared", kind: "reachable-freed", event: "gc-slot-update",
    seam: "overlook a live key",
    program(m, { Pair, Table }) {
      const key = m.getRoot(m.push(m.allocPinned(Pair)));
      m.setRef(m.getRoot(m.push(m.allocArray(Table, 1))), 0, key);
      return key;
    },
  },
  {
    fault: "a weak handle to a live object is cleared", kind: "reachable-freed", event: "gc-handle-update",
    seam: "clear a weak handle",
    program: (m, { Pair }) => m.deref(m.createHandle(m.getRoot(m.push(m.alloc(Pair))), "weak")),
  },
  {
    fault: "a pinned handle does not pin", kind: "pinned-moved", event: "gc-obj-moved",
    seam: "skip the pins",
    program: (m, { Pair }) => m.deref(m.createHandle(m.getRoot(m.push(m.alloc(Pair))), "pinned")),
  },
  {
    fault: "a conservative word does not pin", kind: "pinned-moved", event: "gc-obj-moved",
    seam: "skip the pins",
    program(m, { Pair }) {
      const pair = m.getRoot(m.push(m.alloc(Pair)));
      m.setWord(m.pushFrame(1), 0, pair);
      return pair;
    },
  },
  {
    fault: "a slot is not rewritten", kind: "stale-slot", event: "gc-mark-end",
    seam: "leave a slot stale",
    program: (m, { Pair }, heap) => referFromOld(m, m.allocMature(Pair), 0, slowlyCopied(heap)),
  },
  {
    fault: "a custom-traced slot is not rewritten", kind: "stale-slot", event: "gc-mark-end",
    seam: "leave a slot stale",
    program(m, { Pair, Tagged }) {
      const tagged = m.allocMature(Tagged);
      m.setI32(tagged, 0, 1);
      return referFromOld(m, tagged, 4, Pair);
    },
  },
  {
    fault: "a slot is rewritten to another object", kind: "stale-slot", event: "gc-slot-update",
    seam: "misdirect a slot",
    program: (m, { Pair }, heap) => referFromOld(m, m.allocMature(Pair), 0, slowlyCopied(heap)),
  },
  {
    fault: "a weak handle outlives its target", kind: "stale-slot", event: "gc-reclaim-end",
    seam: "leave a weak handle",
    program: (m, { Pair }) => m.deref(m.createHandle(m.alloc(Pair), "weak")),
  },
  {
    fault: "the barrier leaves a card clean", kind: "unremembered", event: "gc-mark-begin",
    seam: "lose a card", early: true,
    program(m, { Pair }) {
      const old = m.allocMature(Pair);
      referFromOld(m, old, 4, Pair);
      return old + 4;
    },
  },
  {
    fault: "a slot to a pinned object is not remembered again", kind: "unremembered", event: "gc-mark-begin",
    seam: "forget an old slot", early: true,
    program(m, { Pair }, heap) {
      const old = m.allocPinned(Pair);
      m.createHandle(referFromOld(m, old, 0, Pair), "pinned");
      heap.collect({ generation: 0 });
      return old;
    },
  },
  {
    fault: "a live object is queued for finalization", kind: "finalized-early", event: "gc-finalize-enqueue",
    seam: "finalize the living",
    program: (m, { File }) => m.deref(m.createHandle(m.alloc(File), "pinned")),
  },
  {
    fault: "a finalizer is run twice", kind: "finalized-twice", event: "gc-finalize-invoke", generation: 1,
    seam: "invoke twice",
    program: (m, { File }) => m.allocPinned(File),
  },
  {
    fault: "a finalized object is queued again", kind: "finalized-twice", event: "gc-finalize-enqueue", generation: 1,
    seam: "register again",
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

/** The kernel, which has no seams, leaves the slots that point to such objects to the general path. */
function slowlyCopied(heap) {
  return heap.defineType({ name: "Mended", size: 8, afterCopy: "mend" });
}

async function run({ program, generation = 0, params = "", early }, seam) {
  const sink = memorySink();
  const callbacks = { ...client, afterCopy: { mend() {} } };
  const heap = createHeap({ maxHeapSize: "16m", params, client: callbacks, log: { sink } });
  let isPlanted = early;
  atSeam(seam, () => isPlanted);
  const address = heap.mutator.run(() => {
    const address = program(heap.mutator, defineTypes(heap), heap);
    isPlanted = true;
    heap.collect({ generation, allowFinalizers: true });
    return address;
  });
  isPlanted = false;
  heap.close();
  const { violations } = await replayLog(sink.bytes());
  return { address, violations, events: read(sink.bytes()).events };
}

test.each(FAULTS)("$kind: $fault", async (fault) => {
  expect((await run(fault)).violations).toEqual([]);
  const { address, violations, events } = await run(fault, fault.seam);
  expect(violations[0]).toMatchObject({ kind: fault.kind, address });
  expect(events[violations[0].event - 1].name).toBe(fault.event);
});

test("overlap: memory is handed out twice", async () => {
  const { address, violations } = await run({
    program(m, { Pair }, { memory }) {
      m.alloc(Pair);
      memory.u32[memory.thread / 4 + Thread.allocTop] -= Pair.inlineSize;
      return m.alloc(Pair);
    },
  });
  expect(violations[0]).toMatchObject({ kind: "overlap", address });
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
