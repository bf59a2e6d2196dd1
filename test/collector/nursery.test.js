import { describe, expect, test } from "vitest";
import { inHeap, KIB, MIB, PAIR_SIZE, times, VALUE } from "./fixture.js";

describe("allocation", () => {
  test("bumps a pointer through buffers", () =>
    inHeap({}, ({ m, Pair, record }) => {
      const buffers = record("gc-nursery-tlab-alloc");
      const refs = times(1000, () => m.alloc(Pair));
      expect(refs[1] - refs[0]).toBe(PAIR_SIZE);
      expect(buffers.length).toBeGreaterThan(1);
      expect(buffers.length).toBeLessThan(50);
      expect(
        refs.every((ref) => buffers.some(([start, length]) => ref > start && ref < start + length)),
      ).toBe(true);
    }));

  test.each(["simple", "split", "sticky"])("zeroes reused memory in every space (%s)", (minor) =>
    inHeap({ minor }, ({ m, Bytes, major }) => {
      for (let round = 0; round < 3; round++, major()) {
        for (const allocate of [m.allocArray, m.allocPinned, m.allocMature]) {
          for (const length of [1, 100, 5000, 70_000]) {
            const ref = allocate(Bytes, length);
            const bytes = new Uint8Array(length).fill(1);
            m.readBytes(ref, 0, bytes);
            expect([ref % 8, bytes.some(Boolean)]).toEqual([0, false]);
            m.writeBytes(ref, 0, bytes.fill(0xff));
          }
        }
      }
    }),
  );

  test("gives empty objects identities of their own", () =>
    inHeap({}, ({ heap, m, Vector, minor }) => {
      const Empty = heap.defineType({ name: "Empty", size: 0 });
      const slots = times(4, (i) => m.push(i < 2 ? m.alloc(Empty) : m.allocArray(Vector, 0)));
      minor();
      expect(new Set(slots.map(m.getRoot)).size).toBe(4);
    }));

  test("collects when the nursery is full, and garbage is not promoted", () =>
    inHeap({}, ({ heap, churn }) => {
      churn(2.1 * MIB);
      expect(heap.stats()).toMatchObject({ collections: { minor: 8, major: 0 }, promotedBytes: 0 });
    }));
});

describe("a simple nursery", () => {
  test("promotes every survivor at once, keeping sharing and cycles", () =>
    inHeap({}, ({ m, pair, attach, minor, spaceOf, count, valueAt }) => {
      const slot = m.push(pair(1));
      attach(slot, 0, 2);
      pair(3);
      const before = m.getRoot(slot);
      m.setRef(before, 4, m.getRef(before, 0));
      m.setRef(m.getRef(before, 0), 0, before);
      minor();
      const after = m.getRoot(slot);
      expect([spaceOf(before), spaceOf(after), count(), valueAt(slot, 0)]).toEqual([
        "nursery",
        "small",
        2,
        2,
      ]);
      expect(m.getRef(after, 4)).toBe(m.getRef(after, 0));
      expect(m.getRef(m.getRef(after, 0), 0)).toBe(after);
    }));

  test("lets a dead old object retain a young one until a major", () =>
    inHeap({}, ({ m, Pair, pair, minor, major, count }) => {
      const old = m.allocMature(Pair);
      m.setRef(old, 0, pair(1));
      minor();
      expect(count()).toBe(2);
      major();
      expect(count()).toBe(0);
    }));
});

describe("a split nursery", () => {
  test.each([
    [undefined, "minor", 3],
    [undefined, "major", 3],
    [1, "minor", 2],
    [14, "minor", 15],
  ])("with promotionAge %s, %s number %i promotes", (promotionAge, collection, expected) =>
    inHeap({ minor: "split", promotionAge }, (fixture) => {
      const { m, pair, spaceOf, valueOf } = fixture;
      const slot = m.push(pair(7));
      const spaces = times(expected, () => {
        const before = m.getRoot(slot);
        fixture[collection]();
        expect(m.getRoot(slot)).not.toBe(before);
        return spaceOf(m.getRoot(slot));
      });
      expect(spaces).toEqual([...Array(expected - 1).fill("nursery"), "small"]);
      expect(valueOf(m.getRoot(slot))).toBe(7);
    }),
  );

  test.each([60, 25])("allocates from %i%% of itself", (allocRatio) =>
    inHeap({ minor: "split", allocRatio }, ({ heap, churn }) => {
      let kib = 0;
      for (; heap.stats().collections.minor === 0; kib++) churn(KIB);
      expect(Math.abs(kib - 2.56 * allocRatio)).toBeLessThan(8);
    }),
  );

  test("promotes early when the survivor area is full", () =>
    inHeap({ minor: "split", allocRatio: 90 }, ({ heap, list, lengthOf, minor }) => {
      const slot = list(5000);
      minor();
      const { collections, promotedBytes, nursery } = heap.stats();
      expect([collections.minor, lengthOf(slot)]).toEqual([1, 5000]);
      expect(nursery.usedBytes).toBeGreaterThan(20 * KIB);
      expect(promotedBytes).toBe(5000 * PAIR_SIZE - nursery.usedBytes);
    }));

  test("remembers old slots that point at survivors", () =>
    inHeap({ minor: "split" }, ({ m, Pair, attach, minor, valueAt, record }) => {
      const added = record("gc-global-remset-add");
      const old = m.push(m.allocMature(Pair));
      attach(old, 4, 5);
      times(4, minor);
      expect(added.map(([slot]) => slot)).toEqual(Array(2).fill(m.getRoot(old) + 4));
      expect(valueAt(old, 4)).toBe(5);
    }));
});

describe("pinning", () => {
  const cases = ["allocArray", "allocMature", "allocPinned"].flatMap((call) =>
    [100, 20_000].map((n) => [call, n]),
  );

  test.each(cases)("a word anywhere in the payload pins (%s, %i bytes)", (call, length) =>
    inHeap({}, ({ m, Bytes, minor, major, count }) => {
      const frame = m.pushFrame(4);
      const refs = [0, 1, length / 2, length - 1].map((offset, i) => {
        const ref = m[call](Bytes, length);
        m.setU8(ref, length - 1, i + 1);
        m.setWord(frame, i, ref + offset);
        m[call](Bytes, length);
        return ref;
      });
      minor();
      major();
      expect(refs.map((ref) => m.getU8(ref, length - 1))).toEqual([1, 2, 3, 4]);
      expect(count(Bytes)).toBe(4);
      m.popFrame(frame);
      major();
      expect(count(Bytes)).toBe(0);
    }),
  );

  test.each(["alloc", "allocMature"])("a word one past the end does not pin (%s)", (call) =>
    inHeap({}, ({ heap, m, major, count }) => {
      const Exact = heap.defineType({ name: "Exact", size: 16 });
      m.setWord(m.pushFrame(1), 0, m[call](Exact) + 16);
      major();
      expect(count(Exact)).toBe(0);
    }),
  );

  test("words that point at free memory, side tables or nothing are ignored", () =>
    inHeap({}, ({ m, Pair, Bytes, major, count }) => {
      const dead = [m.alloc(Pair), m.allocMature(Pair), m.allocArray(Bytes, 50_000)];
      major();
      const words = [
        ...dead,
        ...dead.map((ref) => ref + 4096),
        1,
        8,
        70_000,
        2 ** 31,
        2 ** 32 - 8,
        2 ** 32 - 1,
      ];
      const frame = m.pushFrame(words.length);
      words.forEach((word, i) => m.setWord(frame, i, word));
      major();
      expect([count(), count(Bytes)]).toEqual([0, 0]);
      expect(words.map((_, i) => m.getWord(frame, i))).toEqual(words);
    }));

  test("what a pinned object refers to moves, and so does the object once it is let go", () =>
    inHeap({}, ({ heap, m, pair, attach, minor, spaceOf, valueAt }) => {
      const slot = m.push(pair(1));
      const ref = m.getRoot(slot);
      const frame = m.pushFrame(2);
      m.setWord(frame, 0, ref);
      m.setWord(frame, 1, ref + 4);
      attach(slot, 0, 2);
      minor();
      expect([m.getRoot(slot), spaceOf(m.getRef(ref, 0)), heap.stats().pinnedObjects]).toEqual([
        ref,
        "small",
        1,
      ]);
      m.popFrame(frame);
      minor();
      expect([spaceOf(m.getRoot(slot)), valueAt(slot, 0)]).toEqual(["small", 2]);
    }));

  test("the gaps between pinned objects serve allocation", () =>
    inHeap({}, ({ heap, m, Bytes, pair, churn, minor, valueOf }) => {
      const pinned = times(20, (i) => {
        churn(10 * KIB);
        const ref = m.allocArray(Bytes, KIB - 16);
        m.setI32(ref, VALUE, i);
        return m.deref(m.createHandle(ref, "pinned"));
      });
      minor();
      const fresh = times(9000, () => pair(-1));
      expect(heap.stats().collections.minor).toBe(1);
      expect(pinned.slice(1).every((end, i) => fresh.some((ref) => ref > pinned[i] && ref < end))).toBe(true);
      churn(MIB);
      expect(pinned.map(valueOf)).toEqual(times(20, (i) => i));
    }));
});

describe("cementing", () => {
  /** A pinned young object with this many old slots pointing at it. */
  function popular({ m, Vector, pair }, referrers) {
    const holder = m.push(m.allocMature(Vector, referrers));
    const target = pair(42);
    for (let i = 0; i < referrers; i++) m.setRef(m.getRoot(holder), 4 * i, target);
    const targets = () => [...new Set(times(referrers, (i) => m.getRef(m.getRoot(holder), 4 * i)))];
    return { target, targets, pin: m.createHandle(target, "pinned") };
  }

  test.each([
    [999, true, 0],
    [1000, true, 1],
    [5000, false, 0],
  ])("%i referrers over three minors, cementing %s: %i cemented", (referrers, cementing, expected) =>
    inHeap({ cementing }, (fixture) => {
      const cemented = fixture.record("gc-obj-cemented");
      const { target } = popular(fixture, referrers);
      times(3, fixture.minor);
      expect(cemented).toEqual(Array(expected).fill([target, PAIR_SIZE, "Test", "Pair"]));
      expect(fixture.heap.stats().cementedObjects).toBe(expected);
    }),
  );

  test("stops remembering referrers, outlasts the pin, and ends at a major", () =>
    inHeap({}, (fixture) => {
      const { heap, m, minor, major, record, spaceOf, valueOf } = fixture;
      const { target, targets, pin } = popular(fixture, 3000);
      const added = record("gc-global-remset-add");
      minor();
      expect(added.length).toBeLessThanOrEqual(1000);
      added.length = 0;
      m.freeHandle(pin);
      times(2, minor);
      expect([targets(), added.length, valueOf(target)]).toEqual([[target], 0, 42]);
      major();
      expect([targets().map(spaceOf), targets().map(valueOf), heap.stats().cementedObjects]).toEqual([
        ["small"],
        [42],
        0,
      ]);
    }));

  test.each([
    ["before", 0],
    ["during", 1],
    ["after", 2],
  ])("keeps every referrer right when the pin goes %s a concurrent major", (_, moment) =>
    inHeap({ workers: 0, concurrentThreshold: 0 }, (fixture) => {
      const { heap, m, minor, major, valueOf, spaceOf } = fixture;
      const { targets, pin } = popular(fixture, 3000);
      minor();
      [() => heap.collect({ concurrent: true }), () => heap.waitFor("cycle"), minor].forEach((step, i) => {
        if (i === moment) m.freeHandle(pin);
        step();
        heap.verify();
        expect(targets().map(valueOf)).toEqual([42]);
      });
      major();
      expect([heap.stats().marking.concurrentCycles, targets().map(spaceOf)]).toEqual([1, ["small"]]);
    }),
  );
});

describe("degraded mode", () => {
  test("sends small objects to the major heap for a nursery's worth, and ends when there is room", () =>
    inHeap({ nurserySize: "16k" }, ({ heap, m, Bytes, pair, minor, record, spaceOf }) => {
      const [degraded, direct] = [record("gc-degraded"), record("gc-major-obj-alloc-degraded")];
      const pins = [];
      while (degraded.length === 0 && pins.length < 1000)
        pins.push(m.createHandle(m.allocArray(Bytes, 112), "pinned"));
      expect([heap.stats().nursery.degraded, spaceOf(pair(1))]).toEqual([true, "small"]);

      const minors = heap.stats().collections.minor;
      while (heap.stats().collections.minor === minors) m.allocArray(Bytes, 112);
      expect(Math.abs(direct.length - (16 * KIB) / 128)).toBeLessThan(5);

      pins.forEach((pin) => m.freeHandle(pin));
      minor();
      expect([heap.stats().nursery.degraded, spaceOf(pair(1))]).toEqual([false, "nursery"]);
    }));

  test("begins when no fragment fits the request", () =>
    inHeap({ nurserySize: "16k" }, ({ heap, m, Bytes, pair, churn, spaceOf }) => {
      while (heap.stats().collections.minor === 0) {
        m.createHandle(pair(0), "pinned");
        churn(2 * KIB);
      }
      expect(spaceOf(m.allocArray(Bytes, 6000))).toBe("small");
      expect(heap.stats().nursery.degraded).toBe(true);
    }));

  test("an object bigger than the whole nursery is still served", () =>
    inHeap({ nurserySize: 512 }, ({ m, Vector, attach, valueAt, churn }) => {
      const slot = m.push(m.allocArray(Vector, 1000));
      attach(slot, 3996, 9);
      churn(20 * KIB);
      expect(valueAt(slot, 3996)).toBe(9);
    }));
});
