// The manual's recipe for finding rooting mistakes.

import { describe, expect, test } from "vitest";
import { failure, open, VALUE } from "../collector/fixture.js";
import { MODES, MOVING_MODES, NAN_BOX } from "./support.js";

const RECIPE = { maxHeapSize: "16m", checked: true, debug: { collectEvery: 1, poison: true } };

const stale = (type) => failure("BAD_REF", new RegExp(`it was a "${type}".*\\n +at .*stale-refs.test.js`));

/** Every call of which the manual says that it may collect. `pinned` has a free mutex at VALUE. */
const SAFEPOINTS = {
  alloc: ({ m, Pair }) => m.alloc(Pair),
  allocArray: ({ m, Bytes }) => m.allocArray(Bytes, 20_000),
  allocMature: ({ m, Pair }) => m.allocMature(Pair),
  allocPinned: ({ m, Pair }) => m.allocPinned(Pair),
  allocBatch: ({ m, Pair }) => m.allocBatch(Pair, 5),
  clone: ({ m }, pinned) => m.clone(pinned),
  freeze: ({ m }, pinned) => m.freeze(pinned),
  safepoint: ({ m }) => m.safepoint(),
  blocking: ({ m }) => m.blocking(() => undefined),
  critical: ({ m }) => m.critical(() => undefined),
  lock: ({ m }, pinned) => m.unlock(m.lock(pinned, VALUE), VALUE),
  withLock: ({ m }, pinned) => m.withLock(pinned, VALUE, () => undefined),
  minor: ({ heap }) => heap.collect({ generation: 0 }),
  runFinalizers: ({ heap }) => heap.runFinalizers(),
  waitFor: ({ heap }) => heap.waitFor("collection"),
  adjustExternalMemory: ({ heap }) => heap.adjustExternalMemory(1),
  addRootRange: ({ heap }) => heap.addRootRange({ kind: "precise", slots: 1 }),
  verify: ({ heap }) => heap.verify(),
  walk: ({ heap }) => heap.walk({}),
  unload: ({ heap }) => heap.createDomain("empty").unload(),
};

describe.each(MOVING_MODES)("%s", (params) => {
  test("a rooted object's Ref is stale after every call that may collect, whatever its age or size", () => {
    const fixture = open({ ...RECIPE, params });
    const { m, Pair, Vector, pair } = fixture;
    m.run(() => {
      const pinned = m.getRoot(m.push(m.allocPinned(Pair)));
      const [old, large] = [m.push(pair(1)), m.push(m.allocArray(Vector, 5000))];
      for (const [name, call] of Object.entries(SAFEPOINTS)) {
        const young = m.push(pair(2));
        const held = [young, old, large].map(m.getRoot);
        call(fixture, pinned);
        held.forEach((ref, i) =>
          expect(() => m.getRef(ref, 0), `${name} ${i}`).toThrow(stale(i < 2 ? "Test.Pair" : "Vector")),
        );
        expect(m.getRef(pinned, 0)).toBe(0);
        m.pop();
      }
    });
  });

  test("a Ref is stale in the next run, critical region or enter", () => {
    const { m, pair } = open({ ...RECIPE, params });
    const handle = m.run(() => m.createHandle(pair(1)));
    const entering = (fn) => {
      m.enter();
      try {
        fn();
      } finally {
        m.leave();
      }
    };
    for (const inside of [m.run, m.critical, entering]) {
      const ref = m.run(() => m.deref(handle));
      expect(() => inside(() => m.getRef(ref, 0))).toThrow(stale("Test.Pair"));
    }
  });
});

test.each(MODES)("with %s, a dead object's Ref is still stale hundreds of allocations later", (params) => {
  const { m, Pair, pair, attach } = open({ ...RECIPE, maxHeapSize: "256m", params });
  m.run(() => {
    const holder = m.push(pair(0));
    const dead = [m.alloc(Pair), m.allocMature(Pair), m.allocPinned(Pair)];
    m.safepoint();
    for (let i = 0; i < 100; i++) {
      attach(holder, 0, i);
      m.allocMature(Pair);
      m.allocPinned(Pair);
      for (const ref of dead) expect(() => m.getRef(ref, 0)).toThrow(stale("Test.Pair"));
    }
  });
});

test("every way of using a stale Ref throws", () => {
  const { heap, m, Pair, Vector, pair } = open({ ...RECIPE, values: NAN_BOX });
  const Box = heap.defineType({ name: "Box", fields: { value: "value", to: { ref: "Pair" }, weak: "weak" } });
  const [precise, values] = ["precise", "values"].map((kind) => heap.addRootRange({ kind, slots: 1 }));
  m.run(() => {
    const [box, vector] = [
      m.getRoot(m.push(m.allocPinned(Box))),
      m.getRoot(m.push(m.allocPinned(Vector, 4))),
    ];
    const slot = m.push(pair(1));
    const ref = m.getRoot(slot);
    m.safepoint();
    for (const use of [
      ...["getRef", "loadRef", "getI32", "writeBarrier", "lock", "tryLock", "signal"].map(
        (call) => () => m[call](ref, 0),
      ),
      ...[
        "typeOf",
        "length",
        "hash",
        "clone",
        "freeze",
        "isFrozen",
        "push",
        "createHandle",
        "rememberObject",
        "readString",
      ].map((call) => () => m[call](ref)),
      ...["setRef", "storeRef", "exchangeRef"].map((call) => () => m[call](vector, 0, ref)),
      () => m.compareExchangeRef(vector, 0, ref, 0),
      () => m.setI32(ref, VALUE, 1),
      () => m.same(box, ref),
      () => m.is(ref, Pair),
      () => m.setRoot(slot, ref),
      () => m.setRangeRoot(precise, 0, ref),
      () => m.setRangeRoot(values, 0, ref, NAN_BOX.tag),
      () => m.copyElements(vector, 0, ref, 0, 1),
      () => m.readBytes(ref, VALUE, new Uint8Array(1)),
      () => Box.get.to(ref),
      () => Box.set.to(box, ref),
      () => Box.set.weak(box, ref),
      () => Box.set.value(box, ref, NAN_BOX.tag),
    ]) {
      expect(use, String(use)).toThrow(stale("Test.Pair"));
    }
  });
});

test("a pinned object's Ref stays good, as does any inside a critical region, but not its neighbour's", () => {
  const { m, pair, valueOf } = open(RECIPE);
  m.run(() => {
    const slots = [1, 2, 3].map((value) => m.push(pair(value)));
    const [byHandle, byWord, neighbour] = slots.map(m.getRoot);
    m.createHandle(byHandle, "pinned");
    m.setWord(m.pushFrame(1), 0, byWord + 4);
    m.critical(() => (pair(4), expect(valueOf(neighbour)).toBe(3)));
    expect([byHandle, byWord].map(valueOf)).toEqual([1, 2]);
    expect(() => valueOf(neighbour)).toThrow(stale("Test.Pair"));
  });
});

test("calls that wait keep their own object, and the recipe runs in a heap that is nearly full", () => {
  const { m, Bytes, pair, valueOf } = open({ ...RECIPE, maxHeapSize: "2m", nurserySize: "64k" });
  m.run(() => {
    m.push(m.allocArray(Bytes, 1_400_000));
    for (let i = 0; i < 100; i++) {
      const locked = m.lock(pair(0), VALUE);
      m.unlock(locked, VALUE);
      expect(valueOf(locked)).toBe(0);
    }
  });
});
