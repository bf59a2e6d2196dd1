import { grepLog } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { Ev } from "../../dist/protocol/events.js";
import { formatMatch } from "../../dist/tools/grep/match.js";
import { grep, inPieces, monoBytes, writeLog, writeMinors, writeMono } from "./support.js";

const [A, B, OLD, OLDER] = [0x100008, 0x100018, 0x200008, 0x204008];

/** The Pair at A is promoted, evacuated, finalized and swept. A Leaf takes its first address meanwhile. */
const LOG = writeLog(({ attach, emit, defineType, collect }) => {
  defineType(1, "Pair");
  defineType(2, "Leaf", { namespace: "Tree" });
  emit("tlabAlloc", 0x100000, 4096);
  emit("allocNursery", A, 16, 1);
  emit("allocNursery", B, 16, 2);
  emit("rootPush", A);
  emit("store", A, 4, B);
  collect({ start: 1, end: 2 }, () => {
    emit("moved", OLD, A, 1, 0, 16, 1);
    emit("rootUpdate", 1, 0, OLD);
    emit("nurserySwept", 0x100000, 4096);
  });
  emit("allocNursery", A, 16, 2);
  emit("store", A, 0, 0);
  collect({ start: 3, end: 4, generation: 1 }, () => {
    emit("moved", OLDER, OLD, 1, 1, 16, 1);
    emit("finalizeEnqueue", OLD, 16, 1, 1, 0);
    emit("majorSwept", 0x200000, 0x4000);
    emit("nurserySwept", 0x100000, 4096);
  });
  const other = attach();
  other.write(Ev.finalizeInvoke, [OLDER, 16, 1]);
  other.close(false);
  collect({ start: 5, end: 6, generation: 1 }, () => emit("majorSwept", 0x204000, 0x4000));
  emit("allocMature", OLDER, 16, 2);
});

async function names(options, input = LOG) {
  return (await grep(input, options)).map(({ event }) => event.replace("gc-", ""));
}

describe("filters", () => {
  test("an address matches values, slots, and the objects and ranges around it", async () => {
    const around = ["nursery-tlab-alloc", "nursery-obj-alloc"];
    const swept = ["nursery-swept", "nursery-swept"];
    expect(await names({ addresses: [B] })).toEqual([...around, "store", ...swept]);
    expect(await names({ addresses: [B - 8] })).toEqual([...around, ...swept]);
    expect(await names({ addresses: [B + 8] })).toEqual(["nursery-tlab-alloc", ...swept]);
    expect(await names({ addresses: [A + 4], events: ["store"] })).toEqual(["store"]);
    expect(await names({ addresses: ["0x100018"] })).toEqual(await names({ addresses: ["1048600"] }));
  });

  test("a type goes by its name, with or without its namespace", async () => {
    const leaves = ["type-define", "nursery-obj-alloc", "nursery-obj-alloc", "major-obj-alloc-mature"];
    expect(await names({ types: ["Tree.Leaf"] })).toEqual(leaves);
    expect(await names({ types: ["Leaf"] })).toEqual(leaves);
  });

  test("events take wildcards, values add up, and kinds narrow down", async () => {
    expect(await names({ events: ["*-swept"] })).toHaveLength(4);
    expect(await names({ events: ["root-p???"] })).toEqual(["root-push"]);
    expect(await names({ events: ["gc-root-push", "*alloc*mat*"] })).toEqual([
      "root-push",
      "major-obj-alloc-mature",
    ]);
    expect(await names({ events: ["*alloc*"], types: ["Pair"] })).toEqual(["nursery-obj-alloc"]);
    expect(await names({ threads: [2] })).toEqual(["finalize-invoke"]);
  });

  test("a collection goes by generation and index, or by its place among all", async () => {
    expect(await names({ collections: ["major:1"] })).toEqual(["begin", "major-swept", "end"]);
    expect(await grep(LOG, { collections: [3] })).toEqual(await grep(LOG, { collections: ["major:1"] }));
  });

  test("a number counts the collections that have ended, so a concurrent major follows its minors", async () => {
    const log = monoBytes("compiler");
    const ends = (await grep(log, { events: ["collection_end"] })).map(({ collection }) => collection);
    const begins = (await grep(log, { events: ["collection_begin"] })).map(({ collection }) => collection);
    const number = ends.indexOf("major:0") + 1;
    expect(begins[number - 1]).not.toBe("major:0");
    expect(await grep(inPieces(log, 1000), { collections: [String(number)] })).toEqual(
      await grep(log, { collections: ["major:0"] }),
    );
  });

  test("a collection that the log lacks gets a warning", async () => {
    const { warnings } = await grepLog(LOG, { collections: [3, 4, "minor:0", "minor:1"] }, () => {});
    expect(warnings).toEqual(["The log has no collection 4", "The log has no collection minor:1"]);
  });

  test("a concurrent major includes the minors inside it", async () => {
    const begins = await grep(monoBytes("compiler"), {
      collections: ["major:0"],
      events: ["collection_begin"],
    });
    expect(begins.map(({ collection }) => collection.split(":")[0])).toEqual([
      "major",
      ...begins.slice(1).map(() => "minor"),
    ]);
    expect(begins.length).toBeGreaterThan(1);
  });

  test("Mono's entries match by vtable, worker, stack range and slot", async () => {
    const log = writeMono([
      ["scan_stack", [9, 0x1000, 0x2000, 0]],
      ["missing_remset", [0x3000, 0x70, 24, 0x4000, 0x80, 0], 2],
      ["ptr_update", [0x5000, 0x6000, 0x7000, 0x70, 32]],
    ]);
    const at = (address) => names({ addresses: [address] }, log);
    expect([await at(0x1fff), await at(0x2000), await at(0x3018)]).toEqual([
      ["scan_stack"],
      [],
      ["missing_remset"],
    ]);
    expect([await at(0x5008), await at(0x701f)]).toEqual([[], ["ptr_update"]]);
    expect(await names({ types: ["0x80"] }, log)).toEqual(["missing_remset"]);
    expect(await names({ threads: [2] }, log)).toEqual(["missing_remset"]);
  });

  test("a name that the log never uses gets a warning with the nearest", async () => {
    const { warnings } = await grepLog(LOG, { events: ["gc-obj-movd"], types: ["pair"] }, () => {});
    expect(warnings).toEqual([expect.stringContaining('"gc-obj-moved"'), expect.stringContaining('"Pair"')]);
  });

  test.each([
    { addresses: ["zz"] },
    { addresses: [2 ** 60] },
    { collections: ["young:1"] },
    { addresses: ["40a010"] },
    { types: "Pair" },
    { at: 3 },
    { follow: 8 },
  ])("%j is refused", (options) =>
    expect(grep(LOG, options)).rejects.toMatchObject({ code: "BAD_ARGUMENT" }),
  );
});

describe("follow", () => {
  const LIFE = [
    ...["nursery-obj-alloc", "root-push", "store", "obj-moved", "root-update"],
    ...["obj-moved", "finalize-enqueue", "finalize-invoke", "major-swept"],
  ];

  test.each([A, A + 4, OLD, OLDER])("gives the whole life from address %i", async (follow) => {
    expect(await names({ follow })).toEqual(LIFE);
  });

  test("works on a stream, which it has to read more than once", async () => {
    expect(await names({ follow: OLDER }, inPieces(LOG, 100))).toEqual(LIFE);
  });

  test("does not miss a name that the log first uses after the object's death", async () => {
    const [, { number }] = await grep(LOG, { events: ["store"] });
    const { warnings } = await grepLog(LOG, { follow: A, at: number, collections: ["major:1"] }, () => {});
    expect(warnings).toEqual([]);
  });

  test.each([
    ["a full log", LOG, /^The log puts no object at 0x8$/],
    ["a light log", writeMinors(1, { level: "light" }), /^This is a light log/],
    ["a Mono log", monoBytes("trees-default"), /no object at 0x8. A stock Mono/],
  ])("says why %s has no such object", (_, log, message) =>
    expect(grep(log, { follow: 8 })).rejects.toThrow(message),
  );

  test("at picks a later object at the same address", async () => {
    const [, { number }] = await grep(LOG, { events: ["store"] });
    expect(await names({ follow: A, at: number })).toEqual(["nursery-obj-alloc", "store", "nursery-swept"]);
  });
});

test("a match is one line that names its fields", async () => {
  const [moved] = await grep(LOG, { events: ["obj-moved"] });
  expect(formatMatch(moved).trim().replace(/ +/g, " ")).toBe(
    "12 1.100 t1 minor:0 gc-obj-moved destination=0x200008 source=0x100008 " +
      "destinationGeneration=1 sourceGeneration=0 size=16 type=Pair",
  );
});
