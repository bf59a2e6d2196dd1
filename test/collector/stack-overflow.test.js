// A call can find the JS stack full at any point. It may fail, but the heap stays whole: the fixture verifies it.

import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { runOverflowing } from "../support/overflowing.js";
import { open } from "./fixture.js";

/** Calls `action` at each of the last depths before the stack is full. Returns the kinds of error that it threw. */
function nearStackEnd(depths, action) {
  const errors = [];
  const descend = () => {
    let fromEnd = 0;
    try {
      fromEnd = descend() + 1;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
    try {
      if (fromEnd < depths) action(fromEnd);
    } catch (error) {
      errors[errors.length] = error;
    }
    return fromEnd;
  };
  // Compiling a function takes far more stack than running it.
  action(depths);
  descend();
  return new Set(
    errors.map((error) => (error instanceof RangeError ? "RangeError" : (error.code ?? error.stack))),
  );
}

test.each(["major=marksweep", "checked", "minor=sticky", "compaction=concurrent"])(
  "at an allocation, it is named (%s)",
  (params) => {
    const { heap, m, Bytes, list, lengthOf, pair } = open({ params, nurserySize: "4k" });
    m.run(() => {
      const slot = list(1000);
      const allocations = [() => pair(0), () => m.allocArray(Bytes, 3000), () => m.allocArray(Bytes, 9000)];
      const kinds = nearStackEnd(1500, (i) => allocations[i % 3]());
      kinds.delete("RangeError");
      expect([...kinds].join()).toBe("STACK_OVERFLOW");
      heap.collect();
      expect(lengthOf(slot)).toBe(1000);
    });
  },
);

/** `old` has a card for each `i`. `young` is a pinned Vector that holds itself. */
const CALLS = {
  setRef: ({ m, old, young }, i) => m.setRef(old, 512 * i, young),
  storeRef: ({ m, old, young }, i) => m.storeRef(old, 512 * i, young),
  exchangeRef: ({ m, old, young }, i) => m.exchangeRef(old, 512 * i, young),
  compareExchangeRef: ({ m, old, young }, i) => m.compareExchangeRef(old, 512 * i, 0, young),
  copyElements: ({ m, old, young }, i) => m.copyElements(old, 128 * i, young, 0, 1),
  setRangeRoot: ({ m, range, young }, i) => m.setRangeRoot(range, 128 * i, young),
  createHandle: ({ m, young }) => m.freeHandle(m.createHandle(young)),
  clone: ({ m, young }) => m.clone(young),
  allocMature: ({ m, Pair }) => m.allocMature(Pair),
  run: ({ m, young }) => m.run(() => m.push(young)),
  critical: ({ m, Pair }) => m.critical(() => m.alloc(Pair)),
  blocking: ({ m }) => m.blocking(() => {}),
  suspendCollection: ({ heap }) => heap.suspendCollection(() => {}),
  addRootRange: ({ heap }) => heap.addRootRange({ kind: "precise", slots: 1 }),
  defineType: ({ heap }, i) => heap.defineType({ name: `T${i}`, size: 8 }),
};

describe.each(["major=marksweep", "checked"])("with %s, it does no harm in", (params) => {
  test.each(Object.keys(CALLS))("%s", (name) => {
    const fixture = open({ params });
    const { heap, m, Vector, churn } = fixture;
    m.run(() => {
      const range = heap.addRootRange({ kind: "barriered", slots: 128 * 201 });
      const [old, young] = [128 * 201, 1].map((length) =>
        m.deref(m.createHandle(m.allocArray(Vector, length), "pinned")),
      );
      m.setRef(young, 0, young);
      const context = { ...fixture, old, young, range };
      const kinds = nearStackEnd(200, (i) => CALLS[name](context, i));
      expect(kinds.size, "no call met the end of the stack").toBeGreaterThan(0);
      expect([...kinds].filter((kind) => kind !== "RangeError" && kind !== "STACK_OVERFLOW")).toEqual([]);
      heap.verify();
      const { minor } = heap.stats().collections;
      churn(300_000);
      expect(heap.stats().collections.minor).toBeGreaterThan(minor);
      for (let i = 0; i <= 200; i++) expect([0, young]).toContain(m.getRef(old, 512 * i));
      expect([m.getRef(young, 0), heap.stats().threads.mutators]).toEqual([young, 1]);
    });
  });
});

test.each(["run outside", "critical outside", "suspendCollection", "createHandle", "allocMature"])(
  "in optimised code, it does no harm in %s",
  (name) => expect(runOverflowing(new URL("overflowing.js", import.meta.url), name)).toBe("whole\n"),
);

test.each([
  "finalizers",
  "a client's roots",
  "a deferred collection",
  "a probe's event",
  "a mutex",
  "a wait",
  "attaching and closing",
  "a full log",
])("in code that is not compiled yet, it does no harm to %s", (name) =>
  expect(runOverflowing(new URL("overflowing-cold.js", import.meta.url), name)).toBe("whole\n"),
);

test("on a stack that is too small the library loads, and a collection says what is wrong", () => {
  const program = `
    import { createHeap } from "sgen-gc";
    import "sgen-gc/objects";
    try { createHeap().collect(); } catch (error) { console.log(error.code); }`;
  const args = ["--stack-size=90", "--input-type=module", "-e", program];
  expect(execFileSync(process.execPath, args, { encoding: "utf8" })).toBe("STACK_OVERFLOW\n");
});
