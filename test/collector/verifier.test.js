// Breaks the heap in each way that the verifier claims to catch.

import { describe, expect, test } from "vitest";
import { FINALIZE_LISTED, RETAINED, SURVIVOR } from "../../dist/abi/object.js";
import { CARD_SHIFT, PAGE_SHIFT } from "../../dist/abi/geometry.js";
import { failure, inHeap, open, times } from "./fixture.js";

const header = (ref) => ref - 8;
const lengthWord = (ref) => ref - 4;
const finalizable = ({ heap, m }) => m.alloc(heap.defineType({ name: "File", size: 8, finalize() {} }));
const held = ({ m }, ref) => m.getRoot(m.push(ref));

function freed({ m, Pair, major }) {
  const ref = m.allocPinned(Pair);
  major();
  return ref;
}

function cemented({ m, Vector, pair, minor }) {
  const [holder, target] = [m.allocMature(Vector, 1000), pair(1)];
  times(1000, (i) => m.setRef(holder, 4 * i, target));
  m.createHandle(target, "pinned");
  minor();
  return target;
}

/** The address of the first word in a side table that has this value. */
function find({ heap }, { start }, value) {
  return 4 * heap.memory.u32.indexOf(value, start / 4);
}

/** Each sets a whole heap up, and returns the address of one word and how to change it. `map` has the side tables. */
const FAULTS = [
  ["a young header that names no type", /names no type/, (f) => [header(f.pair(1)), () => 0x12345640]],
  ["an old header that names no type", /names no type/, (f) => [header(f.m.allocMature(f.Pair)), () => 0]],
  ["a forwarding address left in a header", /names no type/, (f) => [header(f.pair(1)), () => f.pair(2) + 1]],
  ["a pin tag left over", /tag left over/, (f) => [header(f.pair(1)), (word) => word | RETAINED]],
  [
    "a copying tag left over",
    /tag left over/,
    (f) => [header(f.m.allocMature(f.Pair)), (word) => word | SURVIVOR],
  ],
  [
    "a young array too long for the nursery",
    /more than was allocated/,
    (f) => [lengthWord(f.m.allocArray(f.Bytes, 4)), () => 9000],
  ],
  [
    "an array too long for its cell",
    /more than was allocated/,
    (f) => [lengthWord(f.m.allocMature(f.Bytes, 4)), () => 5],
  ],
  [
    "an array too long for its pages",
    /more than was allocated/,
    (f) => [lengthWord(f.m.allocArray(f.Bytes, 9000)), () => 13_000],
  ],
  [
    "a slot that points to a freed object",
    /offset 4 of the .*Pair.* not an object/,
    (f) => {
      const ref = freed(f);
      return [f.pair(1) + 4, () => ref];
    },
  ],
  ["a slot that points into an object", /not an object/, (f) => [f.pair(1), () => f.pair(2) + 8]],
  ["a slot that points past the heap", /not an object/, (f) => [f.pair(1), () => 0xfffffff0]],
  ["a slot that points below the heap", /not an object/, (f) => [f.pair(1), () => 4096]],
  [
    "an ephemeron's value that is no object",
    /not an object/,
    (f) => {
      const table = f.m.allocArray(
        f.heap.defineArrayType({ name: "Table", elementSize: 8, ephemerons: true }),
        1,
      );
      f.m.setRef(table, 0, table);
      return [table + 4, () => table + 8];
    },
  ],
  [
    "an old slot that nothing remembers",
    /not in the remembered set/,
    (f) => [f.m.allocMature(f.Pair), () => f.pair(1)],
  ],
  [
    "a large array's slot on a clean card",
    /offset 20000 .* not in the remembered set/,
    (f) => {
      const [array, young] = [f.m.allocArray(f.Vector, 9000), f.pair(1)];
      f.m.setRef(array, 0, young);
      return [array + 20_000, () => young];
    },
  ],
  [
    "a barriered root that nothing remembers",
    /barriered root/,
    (f) => [f.heap.addRootRange({ kind: "barriered", slots: 1 }).address, () => f.pair(1)],
  ],
  [
    "a frozen object that points out",
    /is frozen, but points/,
    (f) => [f.m.freeze(f.pair(1)).root, () => f.m.allocMature(f.Pair)],
  ],
  [
    "a bad root",
    /a root of thread 1/,
    (f, map) => [find(f, map.stacks, held(f, f.pair(1))), (ref) => ref + 8],
  ],
  [
    "a bad root in a range",
    /a root range/,
    (f) => [f.heap.addRootRange({ kind: "precise", slots: 1 }).address, () => f.pair(1) + 8],
  ],
  ...["normal", "pinned", "weak", "weak-track"].map((kind) => [
    `a bad ${kind} handle`,
    new RegExp(`the ${kind} handle`),
    (f, map) => [find(f, map.handleEntries, f.m.deref(f.m.createHandle(f.pair(1), kind))), (ref) => ref + 8],
  ]),
  [
    "a bad cemented object",
    /cement table|remembered set/,
    (f, map) => [find(f, map.cementTable, cemented(f)), (ref) => ref + 8],
  ],
  [
    "a bad finalizer entry",
    /finalizer's entry/,
    (f, map) => [find(f, map.finalizable, finalizable(f)), (ref) => ref + 8],
  ],
  [
    "a queued object that does not know it",
    /awaits finalization/,
    (f) => {
      const tracking = f.m.createHandle(finalizable(f), "weak-track");
      f.major();
      return [header(f.m.deref(tracking)), (word) => word & ~FINALIZE_LISTED];
    },
  ],
  [
    "a mark left over",
    /is marked/,
    (f, map) => [map.whiteBits.start + 4 * (f.m.allocMature(f.Pair) >>> CARD_SHIFT), () => 0],
  ],
  [
    "a block's page listed as free",
    /tables disagree/,
    (f, map) => [map.pageOwners.start + 4 * (f.m.allocMature(f.Pair) >>> PAGE_SHIFT), () => 0],
  ],
  ["a wrong count of pages", /the pool counts/, (f, map) => [map.pool.start, (pages) => pages + 1]],
];

function expectCaught(fixture, message, setUp) {
  const { heap } = fixture;
  const { u32 } = heap.memory;
  const [address, change] = setUp(fixture, heap.share().sgenHeap.map);
  const [whole, broken] = [u32[address / 4], change(u32[address / 4])];
  heap.verify();
  u32[address / 4] = broken;
  try {
    expect(() => heap.verify()).toThrow(failure("VERIFY_FAILED", message));
  } finally {
    u32[address / 4] = whole;
  }
}

describe("verify catches", () => {
  test.each(FAULTS)("%s", (_, message, setUp) =>
    inHeap({}, (fixture) => expectCaught(fixture, message, setUp)),
  );

  test("an unremembered slot in a sticky heap", () =>
    inHeap({ minor: "sticky" }, (fixture) => {
      const old = held(fixture, fixture.pair(1));
      fixture.minor();
      expectCaught(fixture, /not in the remembered set/, () => [old, () => fixture.pair(2)]);
    }));
});

describe("a store that skips the barrier is caught", () => {
  test.each([
    [{ verify: true }, "minor"],
    [{ verify: true }, "major"],
    [{ checkRemset: true }, "minor"],
  ])("by %o at the next %s", (debug, collection) => {
    const fixture = open({ debug });
    const { heap, m, Pair, pair } = fixture;
    m.run(() => (heap.memory.u32[m.allocMature(Pair) / 4] = pair(1)));
    expect(fixture[collection]).toThrow(failure("VERIFY_FAILED", /not in the remembered set/));
    heap.close();
  });

  test("by checkMarks, if it hid an object from the concurrent marker", () => {
    const { heap, m, Pair } = open({ workers: 0, concurrentThreshold: 0, debug: { checkMarks: true } });
    m.run(() => {
      const unmarked = m.allocPinned(Pair);
      heap.collect({ concurrent: true });
      heap.memory.u32[m.deref(m.createHandle(m.allocMature(Pair))) / 4] = unmarked;
    });
    expect(() => heap.waitFor("cycle")).toThrow(failure("VERIFY_FAILED", /reachable but was not marked/));
    heap.close();
  });
});

test("debug.verify also checks after a collection", () => {
  const client = { afterCopy: { spoil: (to, from, { u32 }) => void (u32[to / 4] = to + 8) } };
  const { heap, m, minor } = open({ client, debug: { verify: true } });
  m.run(() =>
    m.createHandle(
      m.allocArray(
        heap.defineArrayType({ name: "Spoilt", elementSize: 4, refs: [0], afterCopy: "spoil" }),
        4,
      ),
    ),
  );
  expect(minor).toThrow(failure("VERIFY_FAILED", /not an object/));
  heap.close();
});
