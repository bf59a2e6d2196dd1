import { describe, expect, test } from "vitest";
import { dice } from "../../dist/platform/dice.js";
import { failure, inHeap, MIB, open, PAIR_SIZE, times } from "./fixture.js";

const { MODEL_RUNS = 4, MODEL_SEED = 2026 } = process.env;
const UNSIZED = { maxHeapSize: "256m", nurserySize: undefined };

/** Keeps all that it allocates until new objects are old. Returns the slot of its list. */
function untilPretenured({ m, pair, prepend, spaceOf }) {
  const slot = m.push(0);
  for (let made = 1; made < (16 * MIB) / PAIR_SIZE; made++) {
    prepend(slot, pair(made - 1));
    if (made % 4096 === 0 && spaceOf(m.getRoot(slot)) === "small") return slot;
  }
  throw new Error("Nothing was pretenured");
}

describe("while nearly everything survives", () => {
  test("most objects are never copied, and every byte is counted", () =>
    inHeap(UNSIZED, ({ heap, list, lengthOf }) => {
      const slot = list(1_500_000);
      const { allocatedBytes, promotedBytes } = heap.stats();
      expect(allocatedBytes).toBe(1_500_000 * PAIR_SIZE);
      expect(promotedBytes).toBeLessThan(allocatedBytes / 4);
      heap.collect();
      expect([lengthOf(slot), heap.stats().usedBytes]).toEqual([1_500_000, allocatedBytes]);
    }));

  test("the nursery is used again once objects die young", () =>
    inHeap(UNSIZED, (fixture) => {
      const { heap, pair, churn, spaceOf } = fixture;
      untilPretenured(fixture);
      const before = heap.stats().major.usedBytes;
      churn(64 * MIB);
      expect(spaceOf(pair(0))).toBe("nursery");
      expect(heap.stats().major.usedBytes - before).toBeLessThan(6 * MIB);
    }));

  test("a walk and a conservative word both find an object that was just made", () =>
    inHeap(UNSIZED, (fixture) => {
      const { m, pair, count, lengthOf, valueOf, major } = fixture;
      const length = lengthOf(untilPretenured(fixture));
      const ref = times(3, pair).at(-1);
      m.setWord(m.pushFrame(1), 0, ref + 4);
      expect(count()).toBe(length + 3);
      major();
      expect([count(), valueOf(ref)]).toEqual([length + 1, 2]);
    }));

  test("allocation is still refused outside run, and in a listener", () => {
    const fixture = open(UNSIZED);
    const { heap, m, Pair, errors } = fixture;
    m.run(() => untilPretenured(fixture));
    expect(() => m.alloc(Pair)).toThrow(failure("OUTSIDE_RUN"));
    heap.probes.on("gc-begin", () => m.alloc(Pair));
    m.run(() => (m.alloc(Pair), heap.collect({ generation: 0 })));
    expect(errors.splice(0).map((error) => (error.cause ?? error).code)).toEqual(["IN_CALLBACK"]);
  });

  test("a listener on each allocation misses none", () =>
    inHeap(UNSIZED, (fixture) => {
      untilPretenured(fixture);
      const seen = fixture.record("gc-nursery-obj-alloc");
      fixture.list(1000);
      expect(seen).toHaveLength(1000);
    }));

  test("a nursery whose size is given gets every object", () =>
    inHeap({ ...UNSIZED, nurserySize: "1m" }, (fixture) =>
      expect(() => untilPretenured(fixture)).toThrow("Nothing was pretenured"),
    ));
});

const MODES = [
  "",
  "major=marksweep",
  "major=marksweep-conc",
  "compaction=concurrent,workers=0",
  "mode=pause",
];

// A graph of old and new nodes is rewired all through the cycles, in a heap that poisons what it frees.
test.each(times(Number(MODEL_RUNS) + 1, (i) => [Number(MODEL_SEED) + i, MODES[i % MODES.length]]))(
  "pretenured objects start zeroed and stay intact, seed %d, %j",
  (seed, params) =>
    inHeap({ ...UNSIZED, params, defaultAllowanceRatio: 1 }, ({ heap, m, Vector }) => {
      const roll = dice(Math.imul(seed, 0x9e3779b1));
      const below = (limit) => (roll() * 2 ** 16 + roll()) % limit;
      const slots = 40_000;
      const table = m.push(m.allocArray(Vector, slots));
      const at = (index) => m.getRef(m.getRoot(table), 4 * index);
      // An entry holds its serial number as an immediate, and then the only reference to a child with the same.
      const serials = new Uint32Array(slots);
      const childSerials = new Uint32Array(slots);
      let dirtyWords = 0;
      const make = (serial, length) => {
        const ref = m.allocArray(Vector, length);
        for (let i = 0; i < length; i++) dirtyWords += Number(m.getRef(ref, 4 * i) !== 0);
        m.setRef(ref, 0, 2 * serial + 1);
        return ref;
      };
      for (let serial = 0; serial < 6 * slots; serial++) {
        const index = serial < slots ? serial : below(slots);
        m.push(make(serial, 1 + below(20)));
        const entry = make(serial, 2 + below(40));
        m.setRef(entry, 4, m.pop());
        m.setRef(m.getRoot(table), 4 * index, entry);
        serials[index] = childSerials[index] = serial;
        const [a, b] = [index, below(Math.min(serial + 1, slots))];
        const child = m.getRef(at(a), 4);
        m.setRef(at(a), 4, m.getRef(at(b), 4));
        m.setRef(at(b), 4, child);
        [childSerials[a], childSerials[b]] = [childSerials[b], childSerials[a]];
      }
      const serialOf = (ref) => m.getRef(ref, 0) >>> 1;
      const damaged = times(slots, (i) => i).filter(
        (i) => serialOf(at(i)) !== serials[i] || serialOf(m.getRef(at(i), 4)) !== childSerials[i],
      );
      expect({ damaged, dirtyWords }).toEqual({ damaged: [], dirtyWords: 0 });
      const { allocatedBytes, promotedBytes, collections } = heap.stats();
      expect(promotedBytes).toBeLessThan(allocatedBytes / 2);
      expect(collections.major).toBeGreaterThan(1);
    }),
);
