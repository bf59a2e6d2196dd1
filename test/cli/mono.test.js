import { readdirSync, readFileSync } from "node:fs";
import { exactValue, exportLog, logStats, readLog } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { Ev } from "../../dist/protocol/events.js";
import { entrySize, MONO_ENTRIES } from "../../dist/protocol/mono/entries.js";
import { readPauses } from "../../dist/tools/input/pauses.js";
import { grep, inPieces, monoBytes, monoFixture, writeLog, writeMono } from "./support.js";

const EXPECTED = readdirSync(monoFixture("")).filter((name) => name.endsWith(".expected.json"));

/** The bytes of each entry's fields, by pointer size and then by type number. */
const FIELD_BYTES = {
  8: [
    16, 8, 24, 0, 0, 0, 8, 8, 20, 44, 44, 12, 16, 16, 24, 4, 4, 4, 4, 32, 32, 16, 8, 24, 24, 24, 16, 24, 28,
    24, 24, 40, 24, 16, 16, 8, 8, 8, 40, 32, 32, 16, 24, 0, 20, 20, 12, 8, 8, 24, 24, 32, 12, 12, 12, 12, 12,
    12, 12, 8, 8, 20, 24, 36, 24,
  ],
  4: [
    12, 8, 24, 0, 0, 0, 8, 8, 16, 44, 44, 12, 8, 8, 16, 4, 4, 4, 4, 16, 16, 8, 4, 12, 12, 12, 8, 12, 16, 12,
    12, 20, 12, 8, 8, 4, 4, 4, 24, 16, 16, 8, 12, 0, 12, 12, 8, 4, 4, 12, 12, 16, 12, 12, 12, 12, 12, 12, 12,
    4, 8, 20, 16, 36, 24,
  ],
};

const LAYOUTS = [1, 2].flatMap((version) =>
  [4, 8].flatMap((pointerSize) =>
    [true, false].map((littleEndian) => ({ version, pointerSize, littleEndian })),
  ),
);

describe("real logs", () => {
  test("all eight are there", () => expect(EXPECTED).toHaveLength(8));

  test.each(EXPECTED)("stats agrees with %s", async (name) => {
    const expected = JSON.parse(readFileSync(monoFixture(name), "utf8"));
    const stats = await logStats(expected.files.map(monoFixture).reverse());
    const keys = ["protocolVersion", "pointerSize", "totalEntries", "entryCounts", "workerEntries"];
    for (const key of [...keys, "collections", "collectionsEnded", "truncated"]) {
      expect(stats[key], key).toEqual(expected[key]);
    }
    const { count, totalTicks, maxTicks } = expected.pauses;
    expect(stats.pauses).toMatchObject({ count, totalMs: totalTicks / 1e4, maxMs: maxTicks / 1e4 });
    expect(stats.warnings).toHaveLength(expected.truncated ? 1 : 0);
    expect(stats.allocation).toBeNull();
  });

  test("pieces may be cut anywhere", async () => {
    const bytes = monoBytes("cache-version1");
    expect(await logStats(inPieces(bytes, 7))).toEqual(await logStats(bytes));
  });

  test("a later rotated file is read alone, without the pause that it opens in", async () => {
    const [first, tail] = await Promise.all(
      [0, 1].map((n) => logStats(monoFixture(`cache-rotated.binprot.${n}`))),
    );
    expect(tail).toMatchObject({ protocolVersion: 2, pointerSize: 8, truncated: false });
    expect(tail.warnings).toEqual([expect.stringContaining("no header")]);
    expect(first.totalEntries + tail.totalEntries).toBe(1001);
    expect(first.pauses.count + tail.pauses.count).toBe(85);
    expect(tail.durationMs).toBeLessThan(first.durationMs);
  });

  test("a collection lasts until the world restarts, though its end has no timestamp", async () => {
    const times = new Map();
    const event = ({ spec, timestamp }) => times.has(spec) || times.set(spec, timestamp);
    await readLog(monoBytes("trees-default"), { event });
    expect(times.get(Ev.begin)).toBe(11_952_000);
    expect(times.get(Ev.end)).toBe(times.get(Ev.worldRestartBegin));
    expect(times.get(Ev.end)).toBeGreaterThan(times.get(Ev.begin));
  });

  test("the forced major at exit counts as explicit", async () => {
    const { triggers } = await logStats(monoBytes("trees-default"));
    expect(triggers.major).toEqual({ allowance: 9, explicit: 1 });
  });
});

describe.each(LAYOUTS)("layout %j", (layout) => {
  test("every entry type has its size and gives back its fields", async () => {
    const sizes = MONO_ENTRIES.map((spec) => entrySize(spec, layout) - layout.version);
    expect(sizes).toEqual(FIELD_BYTES[layout.pointerSize]);

    const top = 2n ** BigInt(8 * layout.pointerSize) - 1n;
    const valueOf = (kind, i) => ({ int: -1n - i, bool: 1n, long: -(2n ** 62n) - i })[kind] ?? top - i;
    const entries = MONO_ENTRIES.filter(({ name }) => name !== "header").map(({ name, fields, type }) => [
      name,
      fields.map(([, kind], i) => valueOf(kind, BigInt(i))),
      type % 2,
    ]);
    const heard = [];
    const monoEntry = ({ spec, values, worker }) => heard.push([spec.name, values, worker]);
    const bytes = writeMono(entries, layout);
    expect((await readLog(bytes, { event() {}, monoEntry })).header).toEqual(layout);
    expect(heard).toEqual(entries);
    expect((await grep(bytes)).map(({ event }) => event)).toEqual(entries.map(([name]) => name));
  });

  test("it is guessed when there is no header", async () => {
    const entries = [];
    await readLog(monoBytes("compiler"), {
      event() {},
      monoEntry: ({ spec, values, worker }) => entries.push([spec.name, values, worker]),
    });
    const summary = await readLog(writeMono(entries.slice(500), layout).subarray(21), { event() {} });
    expect(summary).toMatchObject({ header: layout, totalEntries: 669, isTail: true });
  });
});

describe("64-bit addresses", () => {
  const OBJECT = 0xffff_8000_0000_1008n;
  const VTABLE = 0xffff_9000_0000_0001n;
  const log = writeMono([
    ["alloc", [OBJECT - 16n, VTABLE + 1n, 16, 0]],
    ["alloc", [OBJECT, VTABLE, 24, 0]],
    ["wbarrier", [OBJECT + 16n, OBJECT - 16n, VTABLE + 1n]],
    ["copy", [OBJECT, OBJECT + 0x100n, VTABLE, 24]],
    ["empty", [OBJECT - 16n, 64]],
    ["pin", [OBJECT + 0x100n, VTABLE, 24]],
    ["empty", [OBJECT + 0x100n, 24]],
    ["alloc", [OBJECT + 0x100n, VTABLE + 1n, 24, 0]],
  ]);
  const numbers = async (options) => (await grep(log, options)).map(({ number }) => number);

  test("stay exact in events and matches", async () => {
    const addresses = [];
    await readLog(log, { event: (event) => addresses.push(exactValue(event, 0)) });
    expect(addresses.slice(0, 3)).toEqual([OBJECT - 16n, OBJECT, OBJECT + 0x100n]);
    expect((await grep(log))[1].fields).toMatchObject({
      obj: "0xffff800000001008",
      vtable: "0xffff900000000001",
    });
  });

  test("are searched to the byte", async () => {
    expect(await numbers({ addresses: [OBJECT + 23n] })).toEqual([1, 3, 4]);
    expect(await numbers({ addresses: [OBJECT + 24n] })).toEqual([4]);
    expect(await numbers({ addresses: ["0xffff800000001007"] })).toEqual([0, 4]);
    expect(await numbers({ types: ["0xffff900000000001"] })).toEqual([1, 3, 5]);
  });

  test("are followed through a copy", async () => {
    expect(await numbers({ follow: OBJECT + 0x100n })).toEqual([1, 2, 3, 5, 6]);
  });
});

describe("export", () => {
  async function exported(input) {
    const pieces = [];
    await exportLog(input, { format: "mono", output: (bytes) => pieces.push(bytes) });
    return Buffer.concat(pieces);
  }

  async function pausesOf(input) {
    const pauses = [];
    await readPauses(input, (pause) => pauses.push(pause));
    return pauses;
  }

  test("keeps pauses, collections and objects", async () => {
    const log = writeLog(({ emit, defineType, collect }) => {
      defineType(7, "Pair");
      for (let i = 0; i < 5000; i++) emit("allocNursery", 0x100008 + 16 * i, 16, 7);
      collect({ start: 1, end: 2 }, () => emit("moved", 0xe0000008, 0x100008, 1, 0, 16, 7));
      collect({ start: 3, end: 5, generation: 1 }, () => emit("concurrentStart", 1));
      collect({ start: 1e6, end: 1e6 + 4, generation: 1 }, () => emit("concurrentUpdateFinish", 1, 0, 1));
    });
    const mono = await exported(log);
    expect(await pausesOf(mono)).toEqual(await pausesOf(log));
    expect((await pausesOf(mono)).map(({ concurrent, finish }) => concurrent + finish)).toEqual([0, 1, 2]);
    expect(await logStats(mono)).toMatchObject({
      format: "mono",
      collections: { minor: 1, major: 2 },
      entryCounts: { alloc: 5000 },
      warnings: [],
    });
    const [copy] = await grep(mono, { events: ["copy"] });
    expect(copy.fields).toEqual({ from: "0x100000", to: "0xe0000000", vtable: "0x7", size: 16 });
  });

  test("leaves out the end of a pause whose start is missing", async () => {
    const log = writeLog(({ emit, collect }) => {
      emit("worldRestartEnd", 0);
      collect({ start: 1, end: 2 });
    });
    const mono = await exported(log);
    const names = (await grep(mono, { events: ["world_*"] })).map(({ event }) => event);
    expect(names).toEqual(["world_stopping", "world_stopped", "world_restarting", "world_restarted"]);
    expect(await pausesOf(mono)).toEqual(await pausesOf(log));
  });

  test("keeps a pause whose thread is said to become a worker in the middle of it", async () => {
    const log = writeLog(({ emit, collect }) =>
      collect({ start: 1, end: 2 }, () => emit("threadAttach", 1, 1, "")),
    );
    expect(await pausesOf(await exported(log))).toMatchObject([{ start: 1e6, end: 2e6 }]);
  });

  test("refuses a Mono log and an unknown format", async () => {
    await expect(exported(monoBytes("compiler"))).rejects.toThrow("a Mono log already");
    await expect(exportLog("x", { format: "xml", output: "y" })).rejects.toMatchObject({
      code: "BAD_ARGUMENT",
    });
  });
});
