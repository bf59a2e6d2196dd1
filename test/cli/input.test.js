import { once } from "node:events";
import {
  chmodSync,
  createReadStream,
  openSync,
  readdirSync,
  readFileSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { exportLog, grepLog, logStats, readLog } from "sgen-gc/tools";
import { describe, expect, test } from "vitest";
import { EVENTS } from "../../dist/protocol/events.js";
import { formatMatch } from "../../dist/tools/grep/match.js";
import { formatStats } from "../../dist/tools/stats/table.js";
import { scratchFolder } from "../log/support.js";
import { grep, inPieces, monoBytes, monoFixture, writeLog, writeMinors, writeMono } from "./support.js";

const SEED = 44;
const OURS = writeMinors(50);
const MONO = monoBytes("cache-version1");
const BOTH = [
  ["ours", OURS],
  ["Mono's", MONO],
];

function changed(bytes, edit) {
  const copy = Buffer.from(bytes);
  edit(copy);
  return copy;
}

function saved(files) {
  const folder = scratchFolder();
  return Object.entries(files).map(([name, bytes]) => {
    writeFileSync(join(folder, name), bytes);
    return join(folder, name);
  });
}

describe.each(BOTH)("%s", (_, bytes) => {
  test("reads the same from memory, a file, a stream and gzip", async () => {
    const [file, zipped] = saved({ log: bytes, "misnamed.txt": gzipSync(bytes) });
    const expected = await grep(bytes);
    const members = Buffer.concat([gzipSync(bytes.subarray(0, 999)), gzipSync(bytes.subarray(999))]);
    for (const input of [file, zipped, members, inPieces(bytes, 1), inPieces(gzipSync(bytes), 1)]) {
      expect(await grep(input)).toEqual(expected);
    }
  });

  test("a cut log gives all that is whole", async () => {
    const whole = await grep(bytes);
    const zipped = gzipSync(bytes);
    for (const cut of [bytes.subarray(0, -301), zipped.subarray(0, -100)]) {
      const matches = await grep(cut);
      expect(matches.length).toBeGreaterThan(0.7 * whole.length);
      expect(matches).toEqual(whole.slice(0, matches.length));
      const { truncated, warnings } = await logStats(cut);
      expect(truncated).toBe(true);
      expect(warnings).not.toEqual([]);
    }
  });

  test("progress runs up to the file's size", async () => {
    const calls = [];
    await logStats(bytes, { onProgress: (...call) => calls.push(call) });
    expect(calls.at(-1)).toEqual([bytes.length, bytes.length]);
  });

  test("a listener that is done hears no more, and its stream is closed", async () => {
    const stream = inPieces(bytes, 64);
    const listener = {
      heard: 0,
      event() {
        this.done = ++this.heard >= 3;
      },
    };
    expect(await readLog(stream, listener)).toMatchObject({ truncated: false });
    expect(listener.heard).toBe(3);
    expect((await stream.next()).done).toBe(true);
  });

  test(`mutations give a result or BAD_LOG, and nothing else (seed ${SEED})`, async () => {
    const place = fc.oneof(fc.nat(40), fc.nat(bytes.length), fc.nat(bytes.length));
    const edit = fc.tuple(place, fc.nat(12), fc.uint8Array({ maxLength: 12 }), fc.boolean());
    const outcomes = new Set();
    const property = fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 3 }), async (edits) => {
      let input = bytes;
      for (const [at, removed, added, inPlace] of edits) {
        input = Buffer.concat([
          input.subarray(0, at),
          added,
          input.subarray(at + (inPlace ? added.length : removed)),
        ]);
      }
      try {
        const stats = await logStats(input);
        expect(formatStats(stats).join()).not.toMatch(/NaN|undefined|Infinity/);
        await grepLog(input, { addresses: [0x100008] }, formatMatch);
        expect(await grep(input)).toHaveLength(stats.totalEntries);
        outcomes.add(stats.warnings.length > 0 ? "warned" : "read");
      } catch (error) {
        if (error.code !== "BAD_LOG") throw error;
        expect(error.message).not.toContain("\n");
        outcomes.add("refused");
      }
    });
    await fc.assert(property, { seed: SEED, numRuns: 100 });
    expect([...outcomes]).toEqual(expect.arrayContaining(["warned", "refused"]));
  });
});

test(`sound chunks with senseless events are read too (seed ${SEED})`, async () => {
  const value = fc.oneof(fc.nat(20), fc.nat(2 ** 31 - 1), fc.maxSafeNat());
  const specs = EVENTS.filter(
    ({ level, fields }) => level !== "probe" && fields.every(([, kind]) => kind !== "string"),
  );
  const event = fc.tuple(
    fc.constantFrom(...specs),
    fc.array(value, { minLength: 8, maxLength: 8 }),
    fc.nat(50),
  );
  const property = fc.asyncProperty(fc.array(event, { maxLength: 300, size: "max" }), async (events) => {
    let ms = 0;
    const input = writeLog(({ log, at }) => {
      for (const [spec, values, elapsed] of events) {
        at((ms += elapsed));
        log.write(
          spec,
          spec.fields.map(([, kind], i) => (kind === "address" ? values[i] >>> 0 : values[i])),
        );
      }
    });
    const stats = await logStats(input);
    expect(stats).toMatchObject({ totalEntries: events.length, warnings: [] });
    expect([...formatStats(stats), ...(await grep(input)).map(formatMatch)].join()).not.toMatch(
      /NaN|undefined/,
    );
    const pieces = [];
    await exportLog(input, { format: "mono", output: (bytes) => pieces.push(bytes) });
    expect((await logStats(Buffer.concat(pieces))).pauses.count).toBe(stats.pauses.count);
  });
  await fc.assert(property, { seed: SEED, numRuns: 25 });
});

describe("rotated files", () => {
  function rotated() {
    const folder = scratchFolder();
    const path = join(folder, "log");
    writeMinors(2000, { path, limit: 20_000 });
    return { path, files: readdirSync(folder).map((name) => join(folder, name)) };
  }

  test("are read in their own order, whatever they are called", async () => {
    const { path, files } = rotated();
    expect(files).toHaveLength(2);
    const expected = await grep(path);
    expect(expected.at(-1).timeMs).toBe(20_000);
    expect(await grep(files.toReversed())).toEqual(expected);
    expect(await grep(files.map((file) => gzipSync(readFileSync(file))).reverse())).toEqual(expected);
  });

  test.each([5, 4096])("one that is cut %i bytes into its header does not hide the other", async (length) => {
    const [first, second] = rotated().files;
    writeFileSync(second, readFileSync(second).subarray(0, length));
    expect(await grep([first, second])).toEqual(await grep(first));
    const { truncated, warnings } = await logStats([first, second]);
    expect(truncated).toBe(true);
    expect(warnings).toContain(`The log is truncated: ${second} ends inside its header`);
  });

  test("an older log that has their name is read with a warning", async () => {
    const { path } = rotated();
    writeFileSync(path, OURS);
    expect((await logStats(path)).warnings).toEqual([]);
    utimesSync(path, 1000, 1000);
    expect((await logStats(path)).warnings).toEqual([expect.stringMatching(/log is older than .*log\.\d/)]);
  });

  test("a tail is measured from its own start, and still names its types", async () => {
    const stats = await logStats(rotated().path);
    expect(stats.pausedShare).toBeCloseTo(0.1, 2);
    expect(stats).toMatchObject({ topTypes: [{ name: "Pair" }], warnings: [] });
  });

  test("Mono's go by the numbers in their names, and a missing or empty one is reported", async () => {
    const [first, second] = [0, 1].map((n) => readFileSync(monoFixture(`cache-rotated.binprot.${n}`)));
    const files = saved({ "log.10": second, "log.11": "", "log.9.gz": gzipSync(first.subarray(21)) });
    expect(await logStats(files)).toMatchObject({ totalEntries: 1001, pauses: { count: 86 } });
    expect((await logStats(files)).warnings[0]).toMatch(/log\.11 is empty/);
    expect(await logStats(saved({ "log.0": first, "log.2": second }))).toMatchObject({
      pauses: { count: 85 },
      warnings: ["Rotated file 1 is missing"],
    });
  });
});

describe("damage", () => {
  test("a damaged chunk is named by file and offset, and reading goes on past it", async () => {
    const at = OURS.length - 2000;
    const [file] = saved({ "hurt.log": changed(OURS, (bytes) => (bytes[at] ^= 1)) });
    const stats = await logStats(file);
    const [{ offset, length }] = stats.damaged;
    expect(at - offset).toBeGreaterThanOrEqual(0);
    expect(at - offset).toBeLessThan(length);
    expect(stats).toMatchObject({ collections: { minor: 49 }, truncated: false });
    expect(stats.warnings[0]).toContain(`offset ${offset} of ${file}`);
    expect((await grep(file, { events: ["gc-end"] })).at(-1).fields.index).toBe(49);
  });

  test("a Mono log is read up to an unknown entry type", async () => {
    const good = writeMono([["cement_reset", []]]);
    expect(await logStats(Buffer.concat([good, Buffer.of(99, 0, 43, 0)]))).toMatchObject({
      totalEntries: 1,
      truncated: true,
      damaged: [{ offset: good.length, length: 4 }],
      warnings: [expect.stringContaining("offset 23 (unknown entry type 99)")],
    });
  });

  test("a Mono log that is only a header has no entries", async () => {
    expect(await logStats(writeMono([]))).toMatchObject({ totalEntries: 0, truncated: false });
  });
});

test.each([
  ["an empty file", Buffer.alloc(0), /empty/],
  ["an empty gzip file", gzipSync(""), /empty/],
  ["text", Buffer.from("# Notes\n\nThis is no log.\n"), /neither/],
  ["zeros", Buffer.alloc(10_000), /neither/],
  ["a program", readFileSync(process.execPath).subarray(0, 10_000), /neither/],
  ["broken gzip", Buffer.from("\x1f\x8bnot deflate at all", "latin1"), /inflated/],
  ["half a header", OURS.subarray(0, 100), /inside its header/],
  ["most of a header", gzipSync(OURS.subarray(0, 5000)), /inside its header/],
  [
    "a header that claims too much",
    changed(OURS, (bytes) => bytes.writeUInt32LE(OURS.length, 12)),
    /damaged/,
  ],
  ["a newer major version", changed(OURS, (bytes) => bytes.writeUInt16LE(2, 8)), /version 2/],
  ["an absurd length", changed(OURS, (bytes) => bytes.writeUInt32LE(0xfffffff0, 12)), /absurd/],
  ["half a Mono header", MONO.subarray(0, 15), /inside its header/],
  ["a newer Mono version", changed(MONO, (bytes) => (bytes[9] = 3)), /version 3/],
  ["an absurd pointer size", changed(MONO, (bytes) => (bytes[16] = 0x7f)), /pointer size/],
  ["two logs of ours", [OURS, writeMinors(1)], /different heaps/],
  ["two of Mono's", [MONO, monoBytes("compiler")], /not rotated files of one log/],
  ["one of each", [MONO, OURS], /not an sgen-gc log/],
  ["a Mono log and text", [MONO, Buffer.from("Some text that is no log at all")], /neither/],
  ["a missing file", monoFixture("absent"), /absent: Cannot be read: no such file/],
  ["a folder", monoFixture(""), /directory/],
])("%s is refused", async (_, input, message) => {
  await expect(logStats(input)).rejects.toMatchObject({
    code: "BAD_LOG",
    message: expect.stringMatching(message),
  });
});

test.each([[[]], [42], [undefined], [""]])("%j is not an input", (input) =>
  expect(logStats(input)).rejects.toMatchObject({ code: "BAD_ARGUMENT" }),
);

test("an export that fails leaves the old output, and none overwrites its own log", async () => {
  const [log, output] = saved({ log: OURS, output: "precious" });
  await expect(exportLog(MONO, { format: "mono", output })).rejects.toThrow();
  await expect(exportLog(log, { format: "mono", output: log })).rejects.toThrow("being read");
  expect([readFileSync(log), readFileSync(output, "utf8")]).toEqual([OURS, "precious"]);
  expect(readdirSync(join(log, ".."))).toEqual(["log", "output"]);
});

test.each([
  ["a descriptor, as stdin does", (log) => createReadStream("", { fd: openSync(log) })],
  ["a path", (log) => createReadStream(log)],
])("nor one that comes as a stream that has %s", async (_, streamOf) => {
  const [log] = saved({ log: OURS });
  const stream = streamOf(log);
  await expect(exportLog(stream, { format: "mono", output: log })).rejects.toThrow("being read");
  await once(stream.destroy(), "close");
  expect(readFileSync(log)).toEqual(OURS);
});

test("an export names a log that it cannot read, and an output with no name", async () => {
  const [output] = saved({ output: "old" });
  await expect(exportLog(join(output, "log"), { format: "mono", output })).rejects.toThrow(
    "log: Cannot be read",
  );
  await expect(exportLog(OURS, { format: "mono", output: "" })).rejects.toThrow('a file\'s name, not ""');
});

test.skipIf(process.platform === "win32")("a private output stays private", async () => {
  const [output] = saved({ output: "old" });
  chmodSync(output, 0o600);
  await exportLog(OURS, { format: "mono", output });
  expect(statSync(output).mode & 0o777).toBe(0o600);
});

test("a read-only output is left alone", async () => {
  const [output] = saved({ output: "old" });
  chmodSync(output, 0o444);
  await expect(exportLog(OURS, { format: "mono", output })).rejects.toThrow("it is read-only");
  expect(readFileSync(output, "utf8")).toBe("old");
});

test.each([...BOTH, ["a gzipped one", gzipSync(OURS)], ["a cut one", OURS.subarray(0, 50)]])(
  "an export replaces another log (%s) only by force",
  async (_, bytes) => {
    const [output] = saved({ output: bytes });
    await expect(exportLog(OURS, { format: "perfetto", output })).rejects.toThrow("is a log");
    expect(readFileSync(output).equals(bytes)).toBe(true);
    await exportLog(OURS, { format: "perfetto", output, force: true });
    await exportLog(OURS, { format: "perfetto", output });
    expect(JSON.parse(readFileSync(output, "utf8"))).toHaveProperty("traceEvents");
  },
);
