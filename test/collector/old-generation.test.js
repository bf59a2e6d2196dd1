import { describe, expect, test } from "vitest";
import { inHeap, KIB, MIB, PAIR_SIZE, times } from "./fixture.js";

const BLOCK = 16 * KIB;

describe("blocks", () => {
  test("every size keeps its bytes through promotion", () =>
    inHeap({}, ({ m, Bytes, major }) => {
      const lengths = [...times(130, (i) => i), ...times(90, (i) => 130 + i * 89)];
      const slots = lengths.map((length) => {
        const ref = m.allocArray(Bytes, length);
        m.writeBytes(ref, 0, new Uint8Array(length).fill(length));
        return m.push(ref);
      });
      major();
      const damaged = lengths.filter((length, i) => {
        const bytes = new Uint8Array(m.length(m.getRoot(slots[i])));
        m.readBytes(m.getRoot(slots[i]), 0, bytes);
        return bytes.length !== length || bytes.some((byte) => byte !== length % 256);
      });
      expect(damaged).toEqual([]);
    }));

  test("8000 bytes, header included, is the largest small object", () =>
    inHeap({}, ({ heap, m, spaceOf }) => {
      const types = [7992, 7993].map((size) => heap.defineType({ name: `T${size}`, size }));
      expect(types.map((type) => spaceOf(m.alloc(type)))).toEqual(["nursery", "large"]);
    }));

  test.each([true, false])("dead cells are reused (lazySweep %s)", (lazySweep) =>
    inHeap({ lazySweep, evacuationThreshold: 0 }, ({ heap, m, pair, prepend, major, lengthOf, record }) => {
      const sweeps = record("gc-sweep-begin");
      const slot = m.push(0);
      for (let i = 0; i < 20_000; i++) {
        prepend(slot, pair(i, m.allocMature));
        pair(-1, m.allocMature);
      }
      major();
      const { blocks, usedBytes } = heap.stats().major;
      expect(usedBytes).toBe(20_000 * PAIR_SIZE);
      times(20_000, () => pair(-1, m.allocMature));
      expect([heap.stats().major.blocks, lengthOf(slot)]).toEqual([blocks, 20_000]);
      if (!lazySweep) expect(sweeps.at(-1)).toEqual([1, 1]);
    }),
  );

  test("empty blocks go back to a pool that large objects share, and the other way", () =>
    inHeap({ maxHeapSize: "4m" }, ({ heap, m, Bytes, list, lengthOf, major }) => {
      for (let round = 0; round < 3; round++) {
        expect(lengthOf(list(130_000))).toBe(130_000);
        m.pop();
        expect(m.length(m.allocArray(Bytes, 3 * MIB))).toBe(3 * MIB);
      }
      major();
      expect(heap.stats()).toMatchObject({ usedBytes: 0, committedBytes: 256 * KIB });
    }));

  test("pinned allocations never move, and die like any other", () =>
    inHeap({}, ({ m, pair, major, count, valueOf }) => {
      const refs = times(20_000, (i) => pair(i, m.allocPinned)).filter((_, i) => i % 100 === 0);
      const slots = refs.map((ref) => m.push(ref));
      times(3, major);
      expect(slots.map(m.getRoot)).toEqual(refs);
      expect([count(), valueOf(refs[7])]).toEqual([200, 700]);
    }));

  test("a pinned object whose size is a multiple of 16 has a 16-aligned header", () =>
    inHeap({}, ({ heap, m }) => {
      const types = times(120, (i) =>
        heap.defineType({ name: `T${i}`, size: 8 + 16 * (i < 60 ? i : 9 * (i - 53)) }),
      );
      expect(
        types.filter((type) => times(3, () => m.allocPinned(type)).some((ref) => ref % 16 !== 8)),
      ).toEqual([]);
    }));

  test("a batch is pinned, zeroed objects side by side, and those not kept are garbage", () =>
    inHeap({}, ({ m, Pair, major, count, valueOf, attach, valueAt }) => {
      const { first, stride, count: made } = m.allocBatch(Pair, 50);
      expect([stride, made]).toEqual([PAIR_SIZE, 50]);
      expect(times(made, (i) => valueOf(first + i * stride))).toEqual(Array(made).fill(0));
      const slot = m.push(first + 7 * stride);
      attach(slot, 0, 3);
      major();
      expect([m.getRoot(slot), valueAt(slot, 0), count()]).toEqual([first + 7 * stride, 3, 2]);
      const next = m.allocBatch(Pair, 1_000_000);
      expect(times(next.count, (i) => next.first + i * next.stride)).not.toContain(m.getRoot(slot));
    }));
});

describe("large objects", () => {
  test("never move, and are freed by a major only", () =>
    inHeap({}, ({ heap, m, Bytes, minor, major }) => {
      const ref = m.allocArray(Bytes, 100_000);
      const slot = m.push(ref);
      m.allocArray(Bytes, 100_000);
      minor();
      expect(heap.stats().large.objects).toBe(2);
      major();
      expect([heap.stats().large.objects, m.getRoot(slot)]).toEqual([1, ref]);
    }));

  test("leave free space that coalesces", () =>
    inHeap({}, ({ m, Bytes, major }) => {
      const slots = times(40, () => m.push(m.allocArray(Bytes, 20_000)));
      const [first, last] = [m.getRoot(slots[0]), m.getRoot(slots[39])];
      for (const parity of [0, 1]) {
        slots.slice(0, -1).forEach((slot, i) => i % 2 === parity && m.setRoot(slot, 0));
        major();
      }
      const big = m.allocArray(Bytes, 39 * 20_000);
      expect([big, m.getRoot(slots[39])]).toEqual([first, last]);
    }));

  test("are scanned card by card", () =>
    inHeap({}, ({ heap, m, Vector, pair, attach, minor, valueAt }) => {
      const slot = m.push(m.allocArray(Vector, 100_000));
      minor();
      const offsets = [0, 500, 504, 508, 200_000, 399_996];
      offsets.forEach((offset) => attach(slot, offset, offset));
      // Only a scan of the whole array could find a store that skipped the barrier, far from any dirty card.
      const [hidden, young] = [(m.getRoot(slot) + 100_000) / 4, pair(1)];
      heap.memory.u32[hidden] = young;
      minor();
      const found = heap.memory.u32[hidden];
      heap.memory.u32[hidden] = 0;
      expect([found, offsets.map((offset) => valueAt(slot, offset))]).toEqual([young, offsets]);
    }));
});

describe("evacuation", () => {
  const CELLS = Math.floor(BLOCK / PAIR_SIZE);

  /** Leaves 40 blocks with one cell in `oneIn` alive. Returns a function that collects and counts the objects moved. */
  function fragment({ heap, m, pair, prepend, major, lengthOf, record }, oneIn = 10) {
    const slot = m.push(0);
    heap.suspendCollection(() => {
      for (let i = 0; i < 40 * CELLS; i++) {
        const ref = pair(i / oneIn, m.allocMature);
        if (i % oneIn === 0) prepend(slot, ref);
      }
    });
    major();
    const moves = record("gc-obj-moved");
    const collect = () => {
      moves.length = 0;
      major();
      expect(lengthOf(slot)).toBe((40 * CELLS) / oneIn);
      return moves.length;
    };
    return { slot, collect, blocks: () => heap.stats().major.blocks };
  }

  test.each([
    [{}, 10, 4, 5],
    [{}, 2, 20, 21],
    [{ evacuationThreshold: 40 }, 2, 40, 40],
    [{ evacuationThreshold: 0 }, 10, 40, 40],
    [{ evacuationMaxFraction: 25 }, 10, 30, 30],
    [{ evacuationMaxFraction: 0 }, 10, 40, 40],
    [{ evacuationMaxBytes: (5.5 * (CELLS / 10) * PAIR_SIZE) | 0 }, 10, 35, 35],
  ])("%o, with one cell in %i alive, leaves %i to %i of 40 blocks", (options, oneIn, least, most) =>
    inHeap(options, (fixture) => {
      const { collect, blocks } = fragment(fixture, oneIn);
      expect(blocks()).toBe(40);
      collect();
      expect(blocks()).toBeGreaterThanOrEqual(least);
      expect(blocks()).toBeLessThanOrEqual(most);
    }),
  );

  test("evacuationDelay leaves majors without it in between", () =>
    inHeap({ evacuationDelay: 2, evacuationMaxFraction: 10 }, (fixture) => {
      const { collect } = fragment(fixture);
      expect(times(7, collect).map(Boolean)).toEqual([true, false, false, true, false, false, true]);
    }));

  test.each([0, 3])("pinned objects stay, and their blocks sit out %i selections", (evacuationPinPenalty) =>
    inHeap({ evacuationPinPenalty }, (fixture) => {
      const { m } = fixture;
      const { slot, collect, blocks } = fragment(fixture);
      const pins = [];
      for (let ref = m.getRoot(slot), i = 0; ref !== 0; ref = m.getRef(ref, 0), i++) {
        if (i % 20 === 0) pins.push([ref, m.createHandle(ref, "pinned")]);
      }
      collect();
      expect([blocks(), pins.filter(([ref, pin]) => m.deref(pin) !== ref)]).toEqual([40, []]);
      pins.forEach(([, pin]) => m.freeHandle(pin));
      const left = times(evacuationPinPenalty + 1, () => (collect(), blocks()));
      expect(left.map((count) => count < 10)).toEqual([...Array(evacuationPinPenalty).fill(false), true]);
    }),
  );

  test.each(["stop-the-world", "concurrent"])("a concurrent major compacts too (%s)", (compaction) =>
    inHeap({ compaction, workers: 0, concurrentThreshold: 0 }, (fixture) => {
      const { heap, lengthOf } = fixture;
      const { slot, blocks } = fragment(fixture);
      for (let cycle = 0; cycle < 3; cycle++) {
        heap.collect({ concurrent: true });
        heap.waitFor("cycle");
      }
      expect(lengthOf(slot)).toBe(4 * CELLS);
      expect(blocks()).toBeLessThan(8);
      expect(heap.stats().compaction.objectsCopied > 0).toBe(compaction === "concurrent");
    }),
  );
});

describe("marking", () => {
  const roomy = { maxHeapSize: "1g", nurserySize: "16m", debug: {}, major: "marksweep" };

  test("a list of 10 million cells collects", () =>
    inHeap(roomy, ({ heap, m, list, lengthOf, major }) => {
      const slot = list(10_000_000);
      major();
      expect(lengthOf(slot)).toBe(10_000_000);
      m.pop();
      major();
      expect(heap.stats().usedBytes).toBe(0);
    }));

  test("an array of 10 million references collects", () =>
    inHeap(roomy, ({ heap, m, Vector, attach, valueAt, major }) => {
      const slot = m.push(m.allocArray(Vector, 10_000_000));
      for (let i = 0; i < 10_000_000; i++) attach(slot, 4 * i, i);
      major();
      let intact = 0;
      while (intact < 10_000_000 && valueAt(slot, 4 * intact) === intact) intact++;
      expect(intact).toBe(10_000_000);
      m.pop();
      major();
      expect(heap.stats().usedBytes).toBe(0);
    }));

  test.each(["simple", "split", "sticky"])("survives overflow of the gray queue (%s)", (minor) =>
    inHeap({ minor, grayQueueSize: 256, allocRatio: 95 }, (fixture) => {
      const { heap, m, Vector, attach, valueAt, count } = fixture;
      const fan = m.push(m.allocArray(Vector, 1900));
      const child = m.push(0);
      for (let i = 0; i < 1900; i++) {
        attach(fan, 4 * i, i);
        m.setRoot(child, m.getRef(m.getRoot(fan), 4 * i));
        attach(child, 0, -i - 1);
      }
      for (const collect of [fixture.minor, fixture.major, fixture.major]) {
        const before = heap.stats().marking.grayOverflows;
        collect();
        expect(heap.stats().marking.grayOverflows).toBeGreaterThan(before);
        const grandchildren = times(
          1900,
          (i) => (m.setRoot(child, m.getRef(m.getRoot(fan), 4 * i)), valueAt(child, 0)),
        );
        expect([grandchildren, count()]).toEqual([times(1900, (i) => -i - 1), 3800]);
      }
    }),
  );
});
