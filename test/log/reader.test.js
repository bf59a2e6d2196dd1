import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { crc32 } from "../../dist/protocol/checksum.js";
import { Ev, EVENTS } from "../../dist/protocol/events.js";
import * as F from "../../dist/protocol/format.js";
import { fileHeader, plainChunk } from "../../dist/protocol/write/framing.js";
import { firstValues, INFO, memorySink, openLogs, read, upTo } from "./support.js";

/** The header, a chunk for each of the counts 0 to 4, and the end marker. */
function pieces() {
  const sink = memorySink();
  const { log } = openLogs([{ level: "full", sink }]);
  for (const count of upTo(5)) {
    log.rootPop(count);
    log.flush();
  }
  log.close(true);
  return sink.pieces.map((piece) => Buffer.from(piece));
}

const PIECES = pieces();
const WHOLE = Buffer.concat(PIECES);
const offsetOf = (piece) => Buffer.concat(PIECES.slice(0, piece)).length;

function changed(change) {
  const bytes = Buffer.from(WHOLE);
  change(bytes);
  return bytes;
}

function logWith(events, ...chunks) {
  const header = fileHeader({ id: "x", file: 0, owner: 0, level: "full", heap: INFO, events, novelty: true });
  return Buffer.concat([header, ...chunks, plainChunk(F.ChunkKind.end)]);
}

const eventsChunk = (...bytes) => plainChunk(F.ChunkKind.events, Uint8Array.from(bytes));

test("pieces of any size give the same", () => {
  for (const size of [1, 7, 41]) expect(read(WHOLE, size)).toEqual(read(WHOLE));
  expect(read(WHOLE)).toMatchObject({
    truncated: false,
    warnings: [],
    header: { level: "full", heap: INFO },
  });
});

test("a log cut at any byte gives its whole chunks and one warning", () => {
  for (let length = offsetOf(1); length < WHOLE.length; length++) {
    const result = read(WHOLE.subarray(0, length));
    expect(firstValues(result)).toEqual(upTo(5).filter((count) => offsetOf(count + 2) <= length));
    expect(result).toMatchObject({
      truncated: true,
      damaged: [],
      warnings: [expect.stringContaining("truncated")],
    });
  }
});

test("damage to any byte of a chunk costs that chunk alone, and names its offset", () => {
  const offset = offsetOf(3);
  for (let at = offset; at < offsetOf(4); at++) {
    const result = read(
      changed((bytes) => (bytes[at] ^= 0x40)),
      13,
    );
    expect(firstValues(result)).toEqual([0, 1, 3, 4]);
    expect(result.damaged).toEqual([{ input: 0, offset, length: PIECES[3].length }]);
    expect(result.warnings).toEqual([expect.stringContaining(`offset ${offset}`)]);
  }
});

test("a chunk that is missing is noticed, and one that is repeated is read once", () => {
  expect(read(Buffer.concat(PIECES.toSpliced(3, 1))).gaps).toEqual([expect.stringContaining("thread 1")]);
  const repeated = read(Buffer.concat(PIECES.toSpliced(3, 0, PIECES[3])));
  expect([firstValues(repeated), repeated.warnings]).toEqual([upTo(5), []]);
});

test.each([
  ["an empty file", Buffer.alloc(0), /empty/],
  ["a foreign file", Buffer.from("#!/bin/sh\n"), /not an sgen-gc log/],
  ["a cut header", WHOLE.subarray(0, 100), /inside its header/],
  ["a damaged header", changed((bytes) => bytes[100]++), /header is damaged/],
  ["a header of the wrong shape", logWith([{ name: 1 }]), /malformed/],
  ["a newer major version", changed((bytes) => bytes.writeUInt16LE(2, F.FILE_MAJOR)), /version 2/],
  ["an absurd header length", changed((bytes) => bytes.writeUInt32LE(2 ** 32 - 1, F.FILE_LENGTH)), /absurd/],
  [
    "an absurd chunk length",
    changed((bytes) => {
      const chunk = bytes.subarray(offsetOf(1));
      chunk.writeUInt32LE(2 ** 31, F.CHUNK_LENGTH);
      chunk.writeUInt32LE(crc32(chunk, 0, F.CHUNK_HEADER_CHECKSUM), F.CHUNK_HEADER_CHECKSUM);
    }),
    /absurd/,
  ],
  ["the logs of two heaps", [WHOLE, Buffer.concat(pieces())], /different heaps/],
])("%s is refused", (_, input, message) => {
  expect(() => read(input)).toThrow(
    expect.objectContaining({ code: "BAD_LOG", message: expect.stringMatching(message) }),
  );
});

describe("a log from another release", () => {
  test("has its events and fields matched by name", () => {
    const fields = [
      ["note", "string", "string"],
      ["value", "address", "address"],
      ["ratio", "varint", "percent"],
    ];
    const table = [
      { name: "gc-novel", timed: true, level: "light", fields: [["count", "varint", "tally"]] },
      { name: "gc-root-set", timed: false, level: "full", fields },
    ];
    const payload = eventsChunk(0, 9, 5, 1, 1, 65, 6, 50);
    const { events, warnings } = read(logWith(table, plainChunk(99, Uint8Array.of(1, 2, 3)), payload));
    expect(warnings).toEqual([]);
    expect(events[0]).toMatchObject({
      timestamp: 9,
      values: [5],
      spec: { id: EVENTS.length, fields: [["count", "uint"]] },
    });
    expect(events[1].spec).toBe(Ev.rootSet);
    expect(events[1].values).toEqual([0, 3]);
  });
});

test("any payload with a right checksum is read or reported, and never throws", () => {
  const table = EVENTS.map(F.tableEntry);
  const byte = fc.oneof(fc.nat(EVENTS.length), fc.nat(255));
  const property = fc.property(fc.array(byte, { maxLength: 60 }), (payload) => {
    const { events, damaged } = read(logWith(table, eventsChunk(...payload)));
    expect(events.length + damaged.length > 0).toBe(payload.length > 0);
    expect(events.flatMap(({ values }) => values).filter(Number.isNaN)).toEqual([]);
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});

test("after any mutation, the events read are some of those written, and any loss is told of", () => {
  const edit = fc.tuple(
    fc.integer({ min: offsetOf(1), max: WHOLE.length }),
    fc.nat(50),
    fc.array(fc.nat(255)),
  );
  const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 4 }), (edits) => {
    const bytes = [...WHOLE];
    for (const [at, removed, inserted] of edits) bytes.splice(at, removed, ...inserted);
    const result = read(Buffer.from(bytes));
    const counts = firstValues(result);
    expect(counts).toEqual(upTo(5).filter((count) => counts.includes(count)));
    if (counts.length < 5) expect(result.warnings).not.toEqual([]);
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});
