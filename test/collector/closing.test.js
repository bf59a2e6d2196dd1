// The closing sequence: toggle handles, ephemerons, weak handles and finalizers.

import { TOMBSTONE } from "sgen-gc";
import { describe, expect, test } from "vitest";
import { failure, inHeap, open, times, VALUE } from "./fixture.js";

/** Defines a type like Pair with a finalizer. Returns the function that makes one. */
function finalizable({ heap, m, pair }, finalize, more = {}) {
  const type = heap.defineType({
    name: more.critical ? "Critical" : "Final",
    size: 12,
    refs: [0, 4],
    finalize,
    ...more,
  });
  return (value, allocate = m.alloc) => pair(value, allocate, type);
}

function ephemerons({ heap, m }, length) {
  const Table = heap.defineArrayType({ name: "Table", elementSize: 8, ephemerons: true });
  const slot = m.push(m.allocArray(Table, length));
  return {
    slot,
    set: (i, key, value) =>
      [key, value].forEach((ref, half) => m.setRef(m.getRoot(slot), 8 * i + 4 * half, ref)),
    get: (i) => [0, 4].map((half) => m.getRef(m.getRoot(slot), 8 * i + half)),
  };
}

describe.each([
  ["minor", {}],
  ["major", {}],
  ["minor", { minor: "split" }],
  ["minor", { minor: "sticky" }],
  ["cycle", { workers: 0, concurrentThreshold: 0 }],
])("in a %s with %o", (kind, options) => {
  /** `collect` judges every object made so far. For a concurrent cycle they start old, or its first minor would. */
  const scenario = (body, more) => () =>
    inHeap({ ...options, ...more }, (fixture) => {
      const { heap, m } = fixture;
      if (kind !== "cycle") return body({ ...fixture, collect: fixture[kind] });
      const pair = (value, allocate, type) => fixture.pair(value, m.allocMature, type);
      body({ ...fixture, pair, collect: () => (heap.collect({ concurrent: true }), heap.waitFor("cycle")) });
    });

  test(
    "weak handles follow the living and let go of the dead",
    scenario(({ m, pair, collect }) => {
      const live = m.push(pair(1));
      const handles = [m.getRoot(live), pair(2)].flatMap((ref) =>
        ["weak", "weak-track"].map((kind) => m.createHandle(ref, kind)),
      );
      collect();
      expect(handles.map(m.deref)).toEqual([m.getRoot(live), m.getRoot(live), 0, 0]);
    }),
  );

  test(
    "an ephemeron's value lives as long as its key, which it does not keep",
    scenario((fixture) => {
      const { m, pair, collect, valueOf, count } = fixture;
      const table = ephemerons(fixture, 3);
      const key = m.push(pair(1));
      table.set(0, m.getRoot(key), pair(2));
      const [deadKey, value] = [pair(3), pair(4)];
      m.setRef(value, 0, deadKey);
      table.set(1, deadKey, value);
      collect();
      expect([table.get(0)[0], valueOf(table.get(0)[1]), count()]).toEqual([m.getRoot(key), 2, 2]);
      expect([table.get(1), table.get(2)]).toEqual([
        [TOMBSTONE, 0],
        [0, 0],
      ]);
    }),
  );

  test(
    "a dead table keeps no value, though its key lives",
    scenario((fixture) => {
      const { m, pair, collect } = fixture;
      const table = ephemerons(fixture, 1);
      const value = pair(2);
      table.set(0, m.getRoot(m.push(pair(1))), value);
      const weak = m.createHandle(value, "weak");
      m.setRoot(table.slot, 0);
      collect();
      expect(m.deref(weak)).toBe(0);
    }),
  );

  test(
    "ordinary finalizers run before critical ones, once each, and a cycle goes at once",
    scenario((fixture) => {
      const { heap, m, collect, major, valueOf } = fixture;
      const order = [];
      const note = (ref) => order.push([valueOf(ref), valueOf(m.getRef(ref, 0))]);
      const makers = [finalizable(fixture, note, { critical: true }), finalizable(fixture, note)];
      const ring = times(6, (i) => makers[i % 2](i));
      ring.forEach((ref, i) => m.setRef(ref, 0, ring[(i + 1) % 6]));
      m.setRef(m.getRoot(m.push(makers[1](99))), 0, 0);
      collect();
      expect([order, heap.stats().finalization.pending]).toEqual([[], 6]);
      major();
      expect(heap.runFinalizers()).toBe(6);
      expect(order.map(([value]) => value % 2)).toEqual([1, 1, 1, 0, 0, 0]);
      expect(order.sort()).toEqual(times(6, (i) => [i, (i + 1) % 6]));
      major();
      expect(heap.runFinalizers()).toBe(0);
    }),
  );

  test(
    "for a resurrected object, short links clear while tracking links and table entries survive",
    scenario((fixture) => {
      const { heap, m, pair, collect, major, valueOf } = fixture;
      const table = ephemerons(fixture, 1);
      const saved = [];
      const refs = [finalizable(fixture, (ref) => saved.push(m.createHandle(ref)))(1), pair(2), pair(3)];
      m.setRef(refs[0], 0, refs[1]);
      table.set(0, refs[0], refs[2]);
      const [short, tracking] = ["weak", "weak-track"].map((kind) =>
        refs.map((ref) => m.createHandle(ref, kind)),
      );
      collect();
      expect(short.map(m.deref)).toEqual([0, 0, 0]);
      heap.runFinalizers();
      major();
      expect(tracking.map(m.deref).map(valueOf)).toEqual([1, 2, 3]);
      expect(table.get(0).map(valueOf)).toEqual([1, 3]);

      m.freeHandle(saved[0]);
      major();
      expect([heap.runFinalizers(), tracking.map(m.deref), table.get(0)]).toEqual([
        0,
        [0, 0, 0],
        [TOMBSTONE, 0],
      ]);
    }),
  );

  test(
    "suppression lets a tracking link clear in the first collection",
    scenario((fixture) => {
      const { heap, m, collect } = fixture;
      const ref = finalizable(fixture, () => {})(1);
      const tracking = m.createHandle(ref, "weak-track");
      m.suppressFinalize(ref);
      collect();
      expect([m.deref(tracking), heap.runFinalizers()]).toEqual([0, 0]);
    }),
  );

  test("toggle handles are strong, weak or dropped, and a strong one counts before ephemerons", () => {
    let statusOf;
    scenario(
      (fixture) => {
        const { m, pair, collect, valueOf, count } = fixture;
        statusOf = (ref) => ["strong", "weak", "weak", "drop"][valueOf(ref)];
        const table = ephemerons(fixture, 1);
        const refs = times(4, pair);
        const toggles = refs.map((ref) => m.createHandle(ref, "toggle"));
        const rooted = m.push(refs[2]);
        m.push(refs[3]);
        table.set(0, refs[0], pair(9));
        const weak = m.createHandle(table.get(0)[1], "weak");
        collect();
        expect(toggles.map(m.deref)).toEqual([table.get(0)[0], 0, m.getRoot(rooted), 0]);
        expect([valueOf(m.deref(toggles[0])), valueOf(m.deref(weak)), count()]).toEqual([0, 9, 4]);
      },
      { client: { toggleStatus: (ref) => statusOf(ref) } },
    )();
  });
});

test("a minor treats every old object as alive", () =>
  inHeap({}, (fixture) => {
    const { heap, m, pair, minor, valueOf } = fixture;
    const table = ephemerons(fixture, 1);
    const old = finalizable(fixture, () => {})(1, m.allocMature);
    const weak = m.createHandle(old, "weak");
    table.set(0, old, pair(2));
    minor();
    expect([m.deref(weak), heap.runFinalizers(), valueOf(table.get(0)[1])]).toEqual([old, 0, 2]);
  }));

// A pass over the table for each link would be five billion steps, which no test timeout allows.
test.each(["minor", "major"])(
  "a reversed chain of 100,000 ephemerons survives a %s while its head does",
  (kind) =>
    inHeap({ nurserySize: "8m" }, (fixture) => {
      const { m, pair, major, count, valueOf } = fixture;
      const table = ephemerons(fixture, 100_000);
      const head = m.push(pair(0));
      for (let i = 0; i < 100_000; i++) {
        const key = pair(i + 1);
        table.set(i, key, m.getRoot(head));
        m.setRoot(head, key);
      }
      fixture[kind]();
      fixture[kind]();
      expect([count(), table.get(0).map(valueOf)]).toEqual([100_001, [1, 0]]);
      m.pop();
      major();
      expect([count(), table.get(99_999)]).toEqual([0, [TOMBSTONE, 0]]);
    }),
);

test.each([0, 4])("every entry of a large old table is found by its cards, after a prefix of %i", (size) =>
  inHeap({}, ({ heap, m, pair, minor, valueOf, count }) => {
    const Table = heap.defineArrayType({ name: "Table", elementSize: 8, ephemerons: true, prefix: { size } });
    const [table, key] = [m.allocArray(Table, 2000), m.allocPinned(Table, 0)];
    [table, key].forEach((ref) => m.push(ref));
    const entries = times(70, (i) => size + 8 * i);
    entries.forEach((entry) => m.setRef(table, entry, key));
    for (const entry of entries) {
      m.setRef(table, entry + 4, pair(entry));
      minor();
      expect(valueOf(m.getRef(table, entry + 4))).toBe(entry);
      m.setRef(table, entry, pair(-1));
      minor();
      expect([m.getRef(table, entry), m.getRef(table, entry + 4)]).toEqual([TOMBSTONE, 0]);
    }
    expect(count()).toBe(70);
  }),
);

test("a table that is reached only as another's value works", () =>
  inHeap({}, (fixture) => {
    const { m, pair, major, valueOf } = fixture;
    const [key, outer, inner] = [m.push(pair(1)), ephemerons(fixture, 1), ephemerons(fixture, 1)];
    inner.set(0, m.getRoot(key), pair(2));
    outer.set(0, m.getRoot(key), m.pop());
    major();
    expect(valueOf(m.getRef(outer.get(0)[1], 4))).toBe(2);
  }));

describe("a finalizer", () => {
  test("runs again only if registered again, and once however often that is done", () =>
    inHeap({}, (fixture) => {
      const { heap, m, major } = fixture;
      let runs = 0;
      const ref = finalizable(fixture, (ref) => ++runs < 3 && times(2, () => m.reRegisterFinalize(ref)))(1);
      m.suppressFinalize(ref);
      times(2, () => m.reRegisterFinalize(ref));
      expect(times(5, () => (major(), heap.runFinalizers()))).toEqual([1, 1, 1, 0, 0]);
    }));

  test("can be suppressed while it waits in the queue", () =>
    inHeap({}, (fixture) => {
      const { heap, m, major } = fixture;
      const ran = [];
      const tracking = m.createHandle(finalizable(fixture, (ref) => ran.push(ref))(1), "weak-track");
      major();
      m.suppressFinalize(m.deref(tracking));
      heap.runFinalizers();
      expect(ran).toEqual([]);
    }));

  test.each([new Error("boom"), "boom"])("that throws %o is reported, and the rest still run", (thrown) =>
    inHeap({}, (fixture) => {
      const { heap, major, errors } = fixture;
      const make = finalizable(fixture, () => {
        throw thrown;
      });
      times(3, (i) => make(i));
      major();
      expect(heap.runFinalizers()).toBe(3);
      expect(errors.splice(0)).toEqual(Array(3).fill(failure("CALLBACK_FAILED", /Final.*boom/)));
    }),
  );

  test("may allocate, collect and run other finalizers, outside any run of the caller's", () => {
    const fixture = open({ debug: { poison: true } });
    const { heap, m, major, churn, valueOf } = fixture;
    const seen = [];
    const make = finalizable(fixture, (ref) => {
      const slot = m.push(ref);
      churn(300_000);
      major();
      heap.runFinalizers();
      seen.push(valueOf(m.getRoot(slot)));
    });
    m.run(() => times(4, (i) => make(i)));
    major();
    heap.runFinalizers();
    expect(seen.sort()).toEqual([0, 1, 2, 3]);
  });

  test("runs for arrays, clones, and objects of every space", () =>
    inHeap({}, ({ heap, m, major }) => {
      const lengths = [];
      const Buffer = heap.defineArrayType({
        name: "Buffer",
        elementSize: 1,
        finalize: (ref) => lengths.push(m.length(ref)),
      });
      m.clone(m.allocArray(Buffer, 1));
      m.allocPinned(Buffer, 2);
      m.allocMature(Buffer, 3);
      m.allocArray(Buffer, 40_000);
      major();
      heap.runFinalizers();
      expect(lengths.sort()).toEqual([1, 1, 2, 3, 40_000]);
    }));

  test("runs unasked from the event loop", async () => {
    const fixture = open();
    const value = await new Promise((resolve) => {
      fixture.m.run(() => finalizable(fixture, (ref) => resolve(fixture.valueOf(ref)))(5));
      fixture.major();
    });
    expect(value).toBe(5);
  });

  test("may be the client's, which also decides criticality and hears that some are pending", () => {
    const [order, pending] = [[], []];
    const client = {
      finalize: { note: (ref) => order.push(fixture.m.getI32(ref, VALUE)) },
      isCritical: (ref) => fixture.m.getI32(ref, VALUE) < 2,
      finalizersPending: (count) => pending.push(count),
    };
    const fixture = open({ client });
    const make = finalizable(fixture, "note");
    fixture.m.run(() => times(4, (i) => make(i)));
    fixture.major();
    fixture.heap.runFinalizers();
    fixture.major();
    expect([order.map((value) => value < 2), pending]).toEqual([[false, false, true, true], [4]]);
  });
});
