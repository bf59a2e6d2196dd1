// Logs written event by event, for orders and faults that a real run cannot be made to produce on demand.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Ev, EVENTS, HANDLE_KINDS } from "../../dist/protocol/events.js";
import { LogReader } from "../../dist/protocol/read/reader.js";
import { Replay } from "../../dist/protocol/replay/replay.js";
import { INFO, memorySink, openLogs, PAIR } from "./support.js";

const SEED = 4;
const [YOUNG, YOUNG_2] = [0x100008, 0x100018];
// Above 2 GiB, where a signed address would go wrong.
const [A, B, C, COPY] = [0x90000008, 0x90000018, 0x90000028, 0x90004008];

const old = (ref) => ["allocMature", ref, 16, 1];
const handle = (number, ref, kind = "normal") => ["handleCreate", number, HANDLE_KINDS.indexOf(kind), ref];
const move = (to, from) => ["moved", to, from, 1, 1, 16, 1];
const swept = (ref) => ["majorSwept", ref - 8, 16];

function pause(generation, marking = [], sweeping = []) {
  const [begin, end] = [
    ["markBegin", generation],
    ["reclaimEnd", generation],
  ];
  return ["epoch", [begin, ...marking, ["markEnd", generation], ...sweeping, end], "epoch"];
}

/** Each step is a chunk of another thread, or the start of an epoch. */
function replay(steps, info = INFO) {
  const sink = memorySink();
  const { log, attach } = openLogs([{ level: "full", sink }], info);
  let isStopped = false;
  log.write(Ev.typeDefine, [1, JSON.stringify(PAIR)]);
  for (const step of steps) {
    log.flush();
    if (step === "epoch") {
      log.nextEpoch((isStopped = !isStopped));
      continue;
    }
    const writer = attach(1);
    for (const [name, ...values] of step) writer.write(Ev[name], values);
    writer.close(false);
  }
  log.close(true);
  const visitor = new Replay();
  const reader = new LogReader(visitor);
  reader.push(sink.bytes());
  reader.finish();
  return visitor.finish();
}

function inAnyOrder(chunks, check) {
  const orders = fc.shuffledSubarray(chunks, { minLength: chunks.length });
  fc.assert(fc.property(orders, check), { seed: SEED, numRuns: 30 });
}

const kinds = ({ violations }) => violations.map(({ kind }) => kind);
const targets = ({ heap }, ref) => heap.references(ref).map(({ target }) => target);

describe("between pauses, the order of threads does not matter", () => {
  test("to racing stores, or to allocations and handles", () => {
    const chunks = [
      [old(A), old(B), old(C), handle(1, A), handle(2, B)],
      [["exchange", A, 0, B, 0]],
      [["exchange", A, 0, 5, B]],
      [["exchange", A, 0, C, 5]],
      [["handleFree", 2]],
    ];
    inAnyOrder(chunks, (order) => {
      const result = replay([...order, ...pause(1, [], [swept(B)])]);
      expect([kinds(result), result.liveObjects, targets(result, A)]).toEqual([[], 2, [C]]);
    });
  });

  test("to a concurrent copy, its fix-up and stores to it", () => {
    const before = [old(A), old(B), old(C), handle(1, A), ["exchange", A, 0, B, 0], ["exchange", B, 0, A, 0]];
    const chunks = [[move(COPY, B)], [["exchange", COPY, 0, C, A]], [["exchange", A, 0, COPY, B]]];
    inAnyOrder(chunks, (order) => {
      const result = replay([before, "epoch", "epoch", ...order, ...pause(1, [], [swept(B)])]);
      expect([kinds(result), targets(result, A), targets(result, COPY)]).toEqual([[], [COPY], [C]]);
    });
  });
});

describe("stores through raw memory", () => {
  const made = [old(A), old(B), old(C), handle(1, A)];
  const raw = (value) => [["store", A, 0, value]];

  test.each([
    ["another", raw(C)],
    ["an exchange", [["exchange", A, 0, C, B]]],
  ])("that race with %s may have lost, so neither target's death is a violation", (_, rival) => {
    inAnyOrder([raw(B), rival], (order) => {
      for (const dead of [B, C]) {
        const result = replay([made, ...order, ...pause(1, [], [swept(dead)])]);
        expect([kinds(result), result.warnings]).toEqual([[], [expect.stringContaining("raced")]]);
      }
    });
  });

  test.each([
    ["in different epochs", [raw(B), "epoch", "epoch", raw(C)]],
    ["and exchanged after their race", [raw(B), raw(C), "epoch", "epoch", [["exchange", A, 0, C, B]]]],
    [
      "and rewritten by the collector after their race",
      [raw(B), raw(C), ...pause(1, [["slotUpdate", A, C]])],
    ],
  ])("are audited when they are %s", (_, steps) => {
    expect(kinds(replay([made, ...steps, ...pause(1, [], [swept(B)])]))).toEqual([]);
    expect(kinds(replay([made, ...steps, ...pause(1, [], [swept(C)])]))).toContain("reachable-freed");
  });
});

test("in a pause, the order of parallel workers does not matter", () => {
  const young = [YOUNG, YOUNG_2].map((ref) => ["allocNursery", ref, 16, 1]);
  const before = [...young, handle(1, YOUNG), ["exchange", YOUNG, 4, YOUNG_2, 0]];
  const work = [move(A, YOUNG), move(B, YOUNG_2), ["slotUpdate", A + 4, B], ["handleUpdate", 1, A]];
  inAnyOrder(work, (order) => {
    const result = replay([before, ...pause(0, order, [["nurserySwept", YOUNG - 8, 32]])]);
    expect([kinds(result), result.liveObjects, targets(result, A)]).toEqual([[], 2, [B]]);
  });
});

const COMPACTED = [
  [old(A), old(B), handle(1, A), ["exchange", A, 0, B, 0]],
  "epoch",
  "epoch",
  [move(COPY, B)],
];

test.each([
  ["a reference to a forwarder", COMPACTED, []],
  [
    "a forwarder swept before its fix-up",
    [...COMPACTED, ...pause(1, [], [swept(B)])],
    ["stale-slot", "stale-slot"],
  ],
  ["a store to a forwarder", [...COMPACTED, [["exchange", B, 0, A, 0]]], ["stale-slot"]],
  [
    "a pinned handle's object copied concurrently",
    [[handle(2, B, "pinned")], ...COMPACTED],
    ["pinned-moved"],
  ],
  [
    "a store to an object that never arrives",
    [[["exchange", A, 0, 1, 0]], "epoch", [old(B)]],
    ["stale-slot"],
  ],
  ["an old object swept by a minor", [[old(A)], ...pause(0, [], [swept(A)])], ["reachable-freed"]],
  ["a move of no object", pause(1, [move(A, B)]), ["inconsistent"]],
  ["a pop of an empty stack", [[["rootPop", 1]]], ["inconsistent"]],
  ["an object outside the heap", [[old(0xf0000008)]], ["inconsistent"]],
  [
    "an object inside one that began pages before",
    [[["allocLarge", A, 1 << 20, 1], old(A + (1 << 19))]],
    ["overlap"],
  ],
])("%s", (_, steps, expected) => {
  expect(kinds(replay(steps))).toEqual(expected);
});

test("no sequence of events makes replay throw or hang", () => {
  const specs = Object.entries(Ev).filter(([, { fields }]) => fields.every(([, kind]) => kind !== "string"));
  const valueOf = ([name, kind]) => {
    if (kind === "address") return fc.constantFrom(0, 3, A, A + 8, B, COPY, YOUNG, 2 ** 32 - 8);
    if (kind === "type") return fc.constant(1);
    return name === "size"
      ? fc.constantFrom(16, 16, 16, 20, 2 ** 40)
      : fc.constantFrom(0, 1, 4, 32, 2 ** 20 + 1, 2 ** 52);
  };
  const event = fc.oneof(
    ...specs.map(([name, { fields }]) => fc.tuple(fc.constant(name), ...fields.map(valueOf))),
  );
  const step = fc.oneof(fc.constant("epoch"), fc.array(event, { minLength: EVENTS.length }));
  const property = fc.property(fc.array(step, { minLength: 3 }), fc.boolean(), (steps, sticky) => {
    const { heap, liveObjects } = replay(steps, { ...INFO, sticky });
    const live = [...heap.objects()].filter(({ address }) => heap.pathTo(address));
    expect(live).toHaveLength(liveObjects);
  });
  fc.assert(property, { seed: SEED, numRuns: 40 });
});
