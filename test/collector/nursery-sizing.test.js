import { describe, expect, test } from "vitest";
import { nextNurserySize } from "../../dist/sgen/plan/copying/nursery-sizing.js";
import { dice } from "../../dist/platform/dice.js";
import { resolveOptions } from "../../dist/sgen/options/resolve.js";
import { inHeap, KIB, MIB, times } from "./fixture.js";

const { MODEL_RUNS = 4, MODEL_SEED = 2026 } = process.env;

describe("a nursery with no size given", () => {
  const UNSIZED = { maxHeapSize: "1g", nurserySize: undefined, params: "major=marksweep", debug: {} };

  /** Fills the nursery `minors` times, keeping one object in `keepEvery`. Returns its megabytes after each. */
  function sizesWhile({ heap, m, prepend }, minors, keepEvery) {
    const Chunk = heap.defineType({ name: "Chunk", size: 4 * KIB, refs: [0] });
    const kept = m.push(0);
    let made = 0;
    return times(minors, () => {
      const { minor, major } = heap.stats().collections;
      for (let now = { minor, major }; now.minor === minor; now = heap.stats().collections) {
        for (let i = 0; i < 256; i++) {
          const ref = m.alloc(Chunk);
          if (++made % keepEvery < 1) prepend(kept, ref);
        }
      }
      return heap.stats().nursery.size / MIB;
    });
  }

  test("stays small while next to nothing survives", () =>
    inHeap(UNSIZED, (fixture) => expect(sizesWhile(fixture, 3, 100)).toEqual([4, 4, 4])));

  test("grows while some survives, and shrinks when nearly all does", () =>
    inHeap(UNSIZED, (fixture) => {
      expect(sizesWhile(fixture, 3, 10)).toEqual([4, 8, 8]);
      expect(sizesWhile(fixture, 3, 1)).toEqual([2, 1, 1]);
    }));

  test("stays where a minor promotes at most 4 MiB", () =>
    inHeap(UNSIZED, (fixture) => {
      sizesWhile(fixture, 2, 10);
      expect(sizesWhile(fixture, 3, 1.5)).toEqual([4, 4, 4]);
    }));

  test("grows until it is as large as the old memory that each round dirties, though little survives", () =>
    inHeap(UNSIZED, ({ heap, m }) => {
      const Chunk = heap.defineType({ name: "Chunk", size: 56 });
      const Refs = heap.defineArrayType({ name: "Refs", elementSize: 4, refs: [0] });
      const [cards, cardSize] = [48 * KIB, 256];
      const array = m.push(m.allocArray(Refs, (cards * cardSize) / 4));
      const sizes = [];
      for (let made = 0; sizes.length < 4; made++) {
        const chunk = m.alloc(Chunk);
        m.setRef(m.getRoot(array), (made % cards) * cardSize, chunk);
        m.setRef(m.getRoot(array), (made % cards) * cardSize, 0);
        if (made % KIB === 0 && heap.stats().collections.minor > sizes.length)
          sizes.push(heap.stats().nursery.size / MIB);
      }
      expect(sizes).toEqual([4, 8, 8, 8]);
    }));

  test("grows while many objects are pinned, which stay intact", () =>
    inHeap(UNSIZED, (fixture) => {
      const { m, pair, valueOf } = fixture;
      const pinned = times(400, (i) => pair(i));
      for (const ref of pinned) m.createHandle(ref, "pinned");
      expect(sizesWhile(fixture, 3, Infinity)).toEqual([4, 8, 8]);
      expect(pinned.map(valueOf)).toEqual(times(400, (i) => i));
    }));

  test("shrinks past a pinned object, which stays intact", () =>
    inHeap(UNSIZED, (fixture) => {
      const { heap, m, pair, valueOf, spaceOf, churn } = fixture;
      sizesWhile(fixture, 3, 10);
      churn(6 * MIB);
      const ref = pair(7);
      const handle = m.createHandle(ref, "pinned");
      expect(sizesWhile(fixture, 4, 1).at(-1)).toBe(1);
      heap.verify();
      expect([valueOf(ref), spaceOf(ref)]).toEqual([7, "nursery"]);
      m.freeHandle(handle);
    }));

  // A checked heap's nursery moves on at each minor, through eight places, unless it has many pinned objects.
  test.each([6, 7])("grows within its span when it is checked, and pins hold it in place %d", (minors) =>
    inHeap({ ...UNSIZED, checked: true }, (fixture) => {
      const { heap, m, Bytes, pair, valueOf, minor } = fixture;
      const old = m.push(pair(7, m.allocMature));
      times(minors, minor);
      times(300, () => m.createHandle(m.allocArray(Bytes, 4000), "pinned"));
      expect(sizesWhile(fixture, 4, Infinity).slice(-2)).toEqual([8, 8]);
      const [nursery, next] = heap.segments();
      expect([nursery.kind, nursery.address + nursery.size <= next.address]).toEqual(["nursery", true]);
      expect(valueOf(m.getRoot(old))).toBe(7);
    }),
  );

  test.each(times(Number(MODEL_RUNS), (i) => Number(MODEL_SEED) + i))(
    "loses nothing as survival and pins change at random, seed %d",
    (seed) => {
      const roll = dice(Math.imul(seed, 0x9e3779b1));
      const pick = (...choices) => choices[roll() % choices.length];
      const params = pick(
        "",
        "major=marksweep-conc,workers=0",
        "compaction=concurrent,workers=0",
        "reserve=2g",
      );
      inHeap({ ...UNSIZED, checked: seed % 2 === 0, params }, (fixture) => {
        const { heap, m, Bytes, pair, valueOf, list, lengthOf } = fixture;
        const kept = list(1000);
        const pins = [];
        const sizes = times(8, (phase) => {
          for (const { handle } of pins.splice(0, pick(0, 100, 1000))) m.freeHandle(handle);
          for (let i = pick(0, 1, 600); i > 0; i--) {
            const ref = pair(i);
            pins.push({ ref, value: i, handle: m.createHandle(ref, "pinned") });
            m.createHandle(m.allocArray(Bytes, pick(1, 4 * KIB)), pick("weak", "pinned"));
          }
          const [size] = m.run(() => sizesWhile(fixture, 1, phase === 0 ? 10 : pick(1, 1, 10, Infinity)));
          heap.verify();
          expect(pins.map(({ ref }) => valueOf(ref))).toEqual(pins.map(({ value }) => value));
          return size;
        });
        expect(lengthOf(kept)).toBe(1000);
        expect(Math.max(...sizes)).toBeGreaterThan(1);
      });
    },
  );

  test("is not resized by a minor that was asked for", () =>
    inHeap(UNSIZED, ({ heap, list, minor }) => {
      list(4000);
      minor();
      expect(heap.stats().nursery.size).toBe(MIB);
    }));
});

test.each([
  ["mode=balanced", 4, 400, 1, 8],
  ["mode=balanced", 4, 400, 10, 4],
  ["mode=balanced", 4, 400, 14, 2],
  ["mode=balanced", 4, 20, 1, 4],
  ["mode=balanced", 32, 400, 1, 32],
  ["mode=pause", 1, 400, 0.7, 0.5],
  ["mode=pause", 0.25, 400, 5, 0.25],
  // A quarter survived, so a full nursery would take four times as long.
  ["mode=pause", 1, 400, 0.2, 1],
  ["mode=pause", 1, 400, 0.05, 2],
  ["mode=pause,nursery-size=1m", 1, 400, 5, 1],
])(
  "under %s, %d MB beside %d MB of old objects and a pause of %d ms give %d MB",
  (params, size, old, pauseMs, next) => {
    const spaces = { nursery: { size: size * MIB }, oldBytes: old * MIB };
    const minor = { pauseMs, promotedBytes: (size * MIB) / 4 };
    expect(nextNurserySize(resolveOptions({ params }, {}).config, spaces, minor)).toBe(next * MIB);
  },
);
