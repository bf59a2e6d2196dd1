import { describe, expect, test } from "vitest";
import { failure, inHeap, MIB, open, times } from "./fixture.js";

describe("run", () => {
  test("returns the result, nests, and unwinds both stacks even on an exception", () =>
    inHeap({}, ({ m, pair, major, count, valueOf }) => {
      m.push(pair(1));
      const hold = () => {
        m.push(pair(2));
        m.setWord(m.pushFrame(1), 0, pair(3));
        return "result";
      };
      expect(m.run(hold)).toBe("result");
      expect(() => m.run(() => JSON.parse(hold()))).toThrow(SyntaxError);
      major();
      expect([count(), valueOf(m.pop())]).toEqual([1, 1]);
    }));

  test("refuses an async function without calling it", () => {
    const { m } = open();
    const calls = [];
    for (const region of [m.run, m.critical]) {
      expect(() => region(async () => calls.push(1))).toThrow(failure("BAD_ARGUMENT", /async/));
    }
    expect(calls).toEqual([]);
  });

  test("popTo drops a slot and all above it", () =>
    inHeap({}, ({ m, pair, valueOf }) => {
      const slots = times(4, (i) => m.push(pair(i)));
      m.popTo(slots[2]);
      expect(valueOf(m.pop())).toBe(1);
    }));
});

describe("handles", () => {
  test("outlast run; a normal one follows its object and a pinned one holds it still", () => {
    const { heap, m, pair, major, valueOf, count } = open();
    const before = m.run(() =>
      [pair(1), pair(2)].map((ref, i) => [ref, m.createHandle(ref, i ? "pinned" : undefined)]),
    );
    major();
    const after = m.run(() =>
      before.map(([ref, handle]) => [valueOf(m.deref(handle)), m.deref(handle) === ref]),
    );
    expect([after, heap.stats().handles]).toEqual([
      [
        [1, false],
        [2, true],
      ],
      2,
    ]);
    before.forEach(([, handle]) => m.freeHandle(handle));
    major();
    expect([count(), heap.stats().handles]).toEqual([0, 0]);
  });

  test("throw once freed, even after their slot is reused", () =>
    inHeap({}, ({ m, pair, valueOf }) => {
      const freed = times(300, () => {
        const handle = m.createHandle(pair(1));
        m.freeHandle(handle);
        return handle;
      });
      const live = m.createHandle(pair(2));
      for (const handle of [freed[0], freed[43], freed[299], 0, -1, live + 0.5, NaN, undefined, `${live}`]) {
        expect(() => m.deref(handle)).toThrow(failure("BAD_HANDLE"));
        expect(() => m.freeHandle(handle)).toThrow(failure("BAD_HANDLE"));
      }
      expect(valueOf(m.deref(live))).toBe(2);
      expect(() => m.createHandle(0, "strong")).toThrow(failure("BAD_ARGUMENT", /weak-track/));
    }));

  test("can be named, and the first keeps the name", () =>
    inHeap({}, ({ m, pair }) => {
      const [a, b] = times(2, (i) => m.createHandle(pair(i)));
      expect([m.findHandle("x"), m.nameHandle("x", a), m.nameHandle("x", b), m.findHandle("x")]).toEqual([
        undefined,
        a,
        a,
        a,
      ]);
    }));
});

describe.each([undefined, 4096])("a root range at %s", (address) => {
  test.each(["precise", "barriered", "conservative"])(
    "of kind %s holds objects until it is removed",
    (kind) =>
      inHeap({ reserve: "64k" }, ({ heap, m, pair, minor, major, count, valueOf }) => {
        const range = heap.addRootRange({ kind, slots: 2000, address });
        const interior = kind === "conservative" ? 9 : 0;
        for (const collect of [minor, minor, major]) {
          const ref = pair(5);
          m.setRangeRoot(range, 1999, ref + interior);
          collect();
          const now = m.getRangeRoot(range, 1999) - interior;
          expect([valueOf(now), now === ref, m.getRangeRoot(range, 0)]).toEqual([
            5,
            kind === "conservative",
            0,
          ]);
        }
        expect(() => m.setRangeRoot(range, 2000, 0)).toThrow(failure(expect.stringMatching(/^BAD_/)));
        heap.removeRootRange(range);
        major();
        expect(count()).toBe(0);
        expect(() => m.getRangeRoot(range, 0)).toThrow(failure("BAD_ARGUMENT", /not registered/));
      }),
  );
});

test("a client writes a precise range in its own memory directly, and the heap leaves the rest alone", () =>
  inHeap({ reserve: "64k" }, ({ heap, pair, churn, major, valueOf }) => {
    const { u32 } = heap.memory;
    u32.fill(0xabababab, 1, 16_384);
    heap.addRootRange({ kind: "precise", slots: 1, address: 0 });
    u32[0] = pair(3);
    churn(MIB);
    major();
    expect([valueOf(u32[0]), u32.subarray(1, 16_384).every((word) => word === 0xabababab)]).toEqual([
      3,
      true,
    ]);
    expect(() => heap.addRootRange({ kind: "precise", slots: 2, address: 65_532 })).toThrow(
      failure("BAD_ARGUMENT", /reserve/),
    );
  }));

test("a client's roots are written back or pinned, inside run and out", () => {
  const held = { traced: 0, word: 0 };
  const roots = (visitor) => {
    held.traced = visitor.trace(held.traced);
    visitor.pin(held.word);
  };
  const { m, pair, churn, major, count, valueOf } = open({
    client: { roots },
    minor: "split",
    debug: { poison: true },
  });
  const values = () => m.run(() => [held.traced, held.word - 4].map(valueOf));
  const first = m.run(() => {
    held.word = pair(2) + 4;
    return (held.traced = pair(1));
  });
  major();
  expect(values()).toEqual([1, 2]);
  m.run(() => churn(MIB));
  expect([values(), held.traced === first]).toEqual([[1, 2], false]);
  m.run(() => Object.assign(held, { traced: 0, word: 0 }));
  major();
  expect(count()).toBe(0);
});

describe("a critical region", () => {
  const total = (heap) => heap.stats().collections.minor + heap.stats().collections.major;

  test.each([{}, { debug: { collectEvery: 1 } }, { minor: "sticky" }])(
    "allocates without collecting (%o)",
    (options) =>
      inHeap(options, ({ heap, m, pair, churn, valueOf }) => {
        const result = m.critical(() => {
          const unrooted = pair(7);
          churn(3 * MIB);
          m.safepoint();
          return [valueOf(unrooted), total(heap)];
        });
        expect(result).toEqual([7, 0]);
      }),
  );

  test("puts off a request until the outermost one ends, even by an exception", () =>
    inHeap({}, ({ heap, m, minor, major }) => {
      const outer = () => {
        expect(m.critical(major)).toMatchObject({ outcome: "skipped", deferred: true });
        minor();
        throw new Error(`${total(heap)} so far`);
      };
      expect(() => m.critical(outer)).toThrow("0 so far");
      expect(heap.stats().collections.major).toBe(1);
      expect(major()).toMatchObject({ outcome: "completed", deferred: false });
    }));

  test("fails clearly when only a collection could make room", () =>
    inHeap({ maxHeapSize: "2m" }, ({ m, churn }) => {
      const fill = () => m.critical(() => churn(3 * MIB));
      expect(fill).toThrow(
        failure(expect.stringMatching(/CRITICAL_REGION|OUT_OF_MEMORY/), /critical region/),
      );
      churn(3 * MIB);
    }));
});

test("a checked heap refuses a stale Ref from the client's roots, before anything moves", () => {
  let register = 0;
  const client = { roots: (visitor) => void (register = visitor.trace(register)) };
  inHeap({ checked: true, client }, ({ pair, minor }) => {
    const stale = pair(7);
    minor();
    register = stale;
    expect(minor).toThrow(failure("BAD_REF"));
    register = 0;
    minor();
  });
});
