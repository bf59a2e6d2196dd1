import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { OutOfMemoryError } from "sgen-gc";
import { replayLog } from "sgen-gc/tools";
import { describe, expect, onTestFinished, test } from "vitest";
import { inHeap, KIB, MIB, open, times } from "./fixture.js";

const NONE = { minor: "none", sharedMemory: false };
const SMALL = { ...NONE, maxHeapSize: "4m" };

/** Fills the heap with pairs, and then drops all but one in `spacing`. Returns the slot of those, as a list. */
function scatter({ m, pair, prepend, major }, spacing) {
  const [kept, dropped] = [m.push(0), m.push(0)];
  expect(() => {
    for (let i = 0; ; i++) prepend(i % spacing ? dropped : kept, pair(i / spacing));
  }).toThrow(OutOfMemoryError);
  m.setRoot(dropped, 0);
  major();
  return kept;
}

test("a store that no barrier saw keeps its target alive, and nothing moves", () =>
  inHeap(NONE, ({ heap, m, pair, minor, churn, valueAt }) => {
    const parent = m.push(pair(1));
    minor();
    const child = pair(2);
    heap.memory.u32[m.getRoot(parent) / 4] = child;
    minor();
    churn(2 * MIB);
    expect([m.getRef(m.getRoot(parent), 0), valueAt(parent, 0)]).toEqual([child, 2]);
    expect(heap.stats().collections.minor).toBe(0);
  }));

test("it collects less often if what survives has to be scanned", () => {
  const collectionsBeside = (keep) => {
    const fixture = open(NONE);
    fixture.m.run(() => {
      keep(fixture);
      fixture.major();
      const before = fixture.heap.stats().collections.major;
      fixture.churn(40 * MIB);
      fixture.during = fixture.heap.stats().collections.major - before;
    });
    return fixture.during;
  };
  expect(collectionsBeside(({ m, Bytes }) => m.push(m.allocArray(Bytes, 2 * MIB)))).toBeCloseTo(20, -1);
  expect(collectionsBeside(({ list }) => list((2 * MIB) / 24))).toBeCloseTo(5, -0.5);
});

describe("with a few survivors in every block", () => {
  test.each([40, 100, 1000, 3000])("most of the heap can be filled with objects of %i bytes", (size) =>
    inHeap(SMALL, (fixture) => {
      const { heap, m, lengthOf, Vector } = fixture;
      const kept = scatter(fixture, 300);
      const [pairs, chain] = [lengthOf(kept), m.push(0)];
      let count = 0;
      expect(() => {
        for (; ; count++) fixture.prepend(chain, m.allocArray(Vector, (size - 8) / 4));
      }).toThrow(OutOfMemoryError);
      expect(count * size).toBeGreaterThan(0.65 * 4 * MIB);
      heap.collect();
      expect([lengthOf(kept), fixture.count(Vector)]).toEqual([pairs, count]);
    }),
  );

  test("a list of new objects is aligned, zeroed and kept by interior pointers", () =>
    inHeap(SMALL, (fixture) => {
      const { heap, m, major, count } = fixture;
      const Wide = heap.defineType({ name: "Wide", size: 200, refs: [4], conservative: true });
      const Narrow = heap.defineType({ name: "Narrow", size: 24, refs: [0, 4] });
      scatter({ ...fixture, pair: () => m.alloc(Narrow) }, 100);
      const refs = times(500, () => m.allocList(Wide, 1));
      const isClean = (ref) => ref % 16 === 8 && !heap.memory.u8.subarray(ref, ref + 200).some(Boolean);
      expect(refs.filter(isClean)).toHaveLength(500);
      refs.slice(1).forEach((ref, i) => (heap.memory.u32[refs[i] / 4 + 1] = ref + (i % 200)));
      m.push(refs[0]);
      major();
      expect(count(Wide)).toBe(500);
    }));

  test("objects of random sizes come and go whole, and their log replays clean", async () => {
    const folder = mkdtempSync(join(tmpdir(), "sgen-gaps-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const log = join(folder, "gaps.sgenlog");
    const seed = Date.now() % 2 ** 31;
    const steps = fc.sample(fc.tuple(fc.nat(599), fc.nat(3000)), { numRuns: 8000, seed, unbiased: true });
    const fixture = open({ ...NONE, maxHeapSize: "2m", log, debug: { poison: true, verify: true } });
    const { heap, m, Bytes, lengthOf } = fixture;
    const bytesOf = (ref) => heap.memory.u8.subarray(ref, ref + m.length(ref));
    m.run(() => {
      const kept = scatter(fixture, 500);
      const pairs = lengthOf(kept);
      const slots = times(600, () => m.push(0));
      for (const [index, length] of steps) {
        const old = m.getRoot(slots[index]);
        const ref = m.allocArray(Bytes, length);
        if (bytesOf(ref).some(Boolean) || (old && bytesOf(old).some((byte) => byte !== index % 256)))
          expect.unreachable(`Objects overlap, with seed ${seed}`);
        bytesOf(ref).fill(index);
        m.setRoot(slots[index], ref);
      }
      expect(lengthOf(kept), `seed ${seed}`).toBe(pairs);
    });
    heap.close();
    expect((await replayLog(log)).violations, `seed ${seed}`).toEqual([]);
  });
});

describe("a large object finds room", () => {
  const options = { ...NONE, maxHeapSize: "16m" };

  test("beside a cache whose entries are replaced at random", () =>
    inHeap(options, ({ m, Vector, Bytes, pair }) => {
      const entries = 150_000;
      const cache = m.getRoot(m.push(m.allocArray(Vector, entries)));
      for (let i = 0; i < 20 * entries; i++) {
        const entry = pair(i);
        if (i < entries || i % 20 === 0) m.setRef(cache, 4 * ((i * 7919) % entries), entry);
      }
      expect(m.length(m.allocArray(Bytes, 5 * MIB))).toBe(5 * MIB);
    }));

  test("after objects of one size after another have each left a few survivors", () =>
    inHeap({ ...options, nurserySize: "2m" }, ({ heap, m, Vector, Bytes, prepend }) => {
      const kept = m.push(0);
      for (let size = 64; size < KIB; size = Math.ceil(size / 13) * 16) {
        for (let i = 0; i < (2 * MIB) / size; i++) {
          const ref = m.allocArray(Vector, (size - 8) / 4);
          if (i % Math.floor((8 * KIB) / size) === 0) prepend(kept, ref);
        }
      }
      heap.collect();
      expect(heap.stats().usedBytes).toBeLessThan(2 * MIB);
      expect(m.length(m.allocArray(Bytes, 3 * MIB))).toBe(3 * MIB);
    }));
});
