// That the collector fires each probe, at the right moment and with the right arguments.

import { expect, test } from "vitest";
import { inHeap, KIB, PAIR_SIZE, times } from "./fixture.js";

const PAIR = [PAIR_SIZE, "Test", "Pair"];
const covers = (spans, address) =>
  spans.some(([start, length]) => address >= start && address < start + length);

/** The order in which these probes fire during `action`. */
function sequence(heap, names, action) {
  const fired = [];
  const detach = names.map((name) => heap.probes.on(`gc-${name}`, () => fired.push(name)));
  action();
  detach.forEach((each) => each());
  return fired;
}

test.each([0, 1])("a collection of generation %i fires its phases in order", (generation) =>
  inHeap({}, ({ heap, record }) => {
    const [requests, begins, ends, restarts] = ["requested", "begin", "end", "world-restart-end"].map(
      (name) => record(`gc-${name}`),
    );
    const orders = [
      [
        "locked",
        "world-stop-begin",
        "world-stop-end",
        "begin",
        "mark-begin",
        "mark-end",
        "reclaim-begin",
        "reclaim-end",
        "heap-stats",
        "end",
        "world-restart-begin",
        "world-restart-end",
        "unlocked",
      ],
      ["requested", "begin", "pin-stats", "end", "outcome"],
    ];
    for (const order of orders)
      expect(sequence(heap, order, () => heap.collect({ generation }))).toEqual(order);
    expect(requests[0]).toEqual([generation, 0, expect.anything(), "explicit"]);
    expect(begins).toEqual(times(2, (index) => [generation, index, "explicit"]));
    expect([ends, restarts]).toEqual([begins, [[generation], [generation]]]);
    const sweep = ["sweep-begin", "sweep-end"];
    expect(sequence(heap, sweep, () => heap.collect({ generation }))).toEqual(generation ? sweep : []);
  }),
);

test("a concurrent major has a pause that starts it and one that finishes it", () =>
  inHeap({ workers: 0, concurrentThreshold: 0 }, ({ heap, record }) => {
    const names = ["concurrent-start-begin", "concurrent-update-finish-begin", "sweep-begin"];
    const ends = record("gc-end");
    expect(sequence(heap, names, () => heap.collect({ concurrent: true }))).toEqual(names.slice(0, 1));
    expect([...new Set(sequence(heap, names, () => heap.waitFor("cycle")))]).toEqual(names.slice(1));
    expect(ends.filter(([generation]) => generation === 1)).toEqual([[1, 0, "explicit"]]);
  }));

test("each allocation is reported before it returns, from attach to detach", () =>
  inHeap({}, ({ heap, m, Pair, Bytes }) => {
    for (const [probe, allocate, type] of [
      ["gc-nursery-obj-alloc", () => m.alloc(Pair), PAIR],
      ["gc-nursery-obj-alloc", () => m.allocArray(Bytes, 20), [32, "", "Bytes"]],
      ["gc-major-obj-alloc-pinned", () => m.allocPinned(Pair), PAIR],
      ["gc-major-obj-alloc-mature", () => m.allocMature(Pair), PAIR],
      ["gc-major-obj-alloc-large", () => m.allocArray(Bytes, 9988), [10_000, "", "Bytes"]],
    ]) {
      const events = [];
      allocate();
      const detach = heap.probes.on(probe, (...args) => events.push(args));
      const refs = times(3, allocate);
      expect(events).toEqual(refs.map((ref) => [ref, ...type]));
      detach();
      allocate();
      expect(events).toHaveLength(3);
    }
  }));

test("moves, pins and remembered slots are reported", () =>
  inHeap({}, ({ m, Pair, pair, minor, major, record }) => {
    const [moves, pins, remsets, pinStats] = [
      "obj-moved",
      "obj-pinned",
      "global-remset-add",
      "pin-stats",
    ].map((name) => record(`gc-${name}`));
    const [moving, pinned, old] = [pair(1), pair(2), m.allocMature(Pair)];
    const slot = m.push(moving);
    for (const ref of [pinned, pinned, old]) m.createHandle(ref, "pinned");
    m.setRef(old, 4, pinned);
    minor();
    expect(moves).toEqual([[m.getRoot(slot), moving, 1, 0, ...PAIR]]);
    expect([pins.splice(0), remsets]).toEqual([[[pinned, ...PAIR, 0]], [[old + 4, pinned, ...PAIR]]]);
    major();
    expect(pins.sort((a, b) => a[4] - b[4])).toEqual([
      [pinned, ...PAIR, 0],
      [old, ...PAIR, 1],
    ]);
    expect(pinStats).toEqual([
      [1, PAIR_SIZE, 0, 0],
      [1, PAIR_SIZE, 1, PAIR_SIZE],
    ]);
  }));

test("swept ranges cover the dead and spare the living, and pages are accounted for", () =>
  inHeap({ debug: {} }, ({ heap, m, Bytes, major, record }) => {
    const [young, old, taken, given] = ["nursery-swept", "major-swept", "heap-alloc", "heap-free"].map(
      (name) => record(`gc-${name}`),
    );
    const make = () => [m.allocArray(Bytes, 8), m.allocMature(Bytes, 8), m.allocArray(Bytes, 50 * KIB)];
    const [dead, live] = [make(), make()];
    live.forEach((ref) => m.createHandle(ref, "pinned"));
    major();
    expect([
      covers(young, dead[0]),
      covers(old, dead[1]),
      covers(old, dead[2]),
      covers(given, dead[2]),
    ]).not.toContain(false);
    expect(live.filter((ref) => covers([...young, ...old, ...given], ref))).toEqual([]);
    const sum = (spans) => spans.reduce((total, [, length]) => total + length, 0);
    expect(heap.stats().committedBytes - 256 * KIB).toBe(sum(taken) - sum(given));
  }));

test("finalization and weak updates are reported", () =>
  inHeap({}, ({ heap, m, minor, major, record }) => {
    const [queued, invoked, updates] = ["finalize-enqueue", "finalize-invoke", "weak-update"].map((name) =>
      record(`gc-${name}`),
    );
    const ref = m.alloc(heap.defineType({ name: "File", size: 8, finalize() {}, critical: true }));
    const FILE = [16, "", "File"];
    const tracking = m.createHandle(ref, "weak-track");
    minor();
    const moved = m.deref(tracking);
    heap.runFinalizers();
    major();
    expect([queued, invoked]).toEqual([[[ref, ...FILE, 0, 1]], [[moved, ...FILE]]]);
    expect(updates.map(([, target]) => target)).toEqual([moved, 0]);
    expect(updates[0].slice(2)).toEqual([...FILE, 1]);
  }));
