// Drives the writer without a heap, and reads a log into plain data.

import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { LogReader } from "../../dist/protocol/read/reader.js";
import { attachLogs, createLogs } from "../../dist/protocol/write/open.js";

const LOG_REGION_SIZE = 24 * 2 ** 20;

export const INFO = {
  params: "nursery-size=1m",
  nurseryStart: 0x100000,
  nurseryEnd: 0x200000,
  heapEnd: 0xf0000000,
  cardSize: 512,
  sticky: false,
  startTime: Date.now(),
};

export const PAIR = {
  name: "Pair",
  namespace: "",
  size: 8,
  refs: [0, 4],
  elementSize: 0,
  elementRefs: [],
  overhead: 8,
};

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "sgen-log-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function memorySink() {
  const pieces = [];
  const sink = {
    closed: 0,
    write: (bytes) => void pieces.push(bytes),
    close: () => void sink.closed++,
    pieces,
    bytes: () => Buffer.concat(pieces),
  };
  return sink;
}

/** The first thread's writer, and a way to get those of more threads. They all run on this one. */
export function openLogs(targets, info = INFO) {
  const buffer = new SharedArrayBuffer(LOG_REGION_SIZE);
  const reports = [];
  const reporters = [];
  const clock = { now: 0 };
  let threads = 0;
  const host = (slot = threads, threadId = ++threads) => ({
    buffer,
    region: { start: 0, size: LOG_REGION_SIZE },
    slot,
    threadId,
    now: () => clock.now,
    locked: (task) => task(),
    report(error) {
      reports.push(error);
      reporters.push(threadId);
    },
  });
  return {
    log: createLogs(host(), targets, info),
    attach: (slot) => attachLogs(host(slot)),
    reports,
    reporters,
    clock,
  };
}

/** Reads files, given as paths or bytes, in pieces of `pieceSize`. */
export function read(files, pieceSize = Infinity) {
  const events = [];
  const gaps = [];
  const reader = new LogReader({
    event({ spec, values, texts, ...rest }) {
      const fields = spec.fields.map(([, kind], i) => (kind === "string" ? texts[i] : values[i]));
      events.push({ name: spec.name, spec, values: fields, ...rest });
    },
    gap: (reason) => gaps.push(reason),
  });
  for (const file of [files].flat()) {
    const bytes = typeof file === "string" ? readFileSync(file) : file;
    for (let at = 0; at < bytes.length; at += pieceSize) reader.push(bytes.subarray(at, at + pieceSize));
    reader.endFile();
  }
  return { ...reader.finish(), events, gaps };
}

export function firstValues({ events }) {
  return events.map(({ values }) => values[0]);
}

export function upTo(count) {
  return Array.from({ length: count }, (_, i) => i);
}
