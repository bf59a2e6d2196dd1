import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export const NAN_BOX = { kind: "nan-box", mask: 0xfffe0000, tag: 0xfffc0000 };

export const MOVING_MODES = [
  "major=marksweep",
  "minor=split",
  "workers=0,concurrent-threshold=1,compaction=concurrent",
];
export const MODES = [...MOVING_MODES, "minor=sticky", "minor=none"];

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "sgen-embedding-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** A log in memory: `log` is the heap's option, and `bytes()` what it has written. */
export function memoryLog() {
  const chunks = [];
  return { log: { sink: { write: (bytes) => chunks.push(bytes) } }, bytes: () => Buffer.concat(chunks) };
}
