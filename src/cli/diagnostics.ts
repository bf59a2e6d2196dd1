// Everything on stderr: one-line messages, and a progress line that gives way to them.

import { pino } from "pino";
import { plain } from "../tools/text.js";

const ERASE_LINE = "\r\x1b[K";
const PROGRESS_DELAY_MS = 500;
const PROGRESS_INTERVAL_MS = 100;
const PREFIXES: Record<string, string> = { warn: "warning: ", error: "error: " };

let progressShown = false;
let nextProgressAt = performance.now() + PROGRESS_DELAY_MS;

// With stderr gone there is nobody left to tell, and the results may still be wanted.
process.stderr.on("error", () => {});

function writeRecord(json: string): void {
  const { level, msg } = JSON.parse(json) as { level: string; msg: string };
  clearProgress();
  process.stderr.write(`sgen-gc: ${PREFIXES[level] ?? ""}${plain(msg)}\n`);
}

export const diagnostics = pino(
  { base: null, timestamp: false, formatters: { level: (level) => ({ level }) } },
  { write: writeRecord },
);

/** Says how far the work has got: on a terminal only, and only once it has taken a while. */
export function showProgress(text: string): void {
  if (!process.stderr.isTTY || performance.now() < nextProgressAt) return;
  nextProgressAt = performance.now() + PROGRESS_INTERVAL_MS;
  progressShown = true;
  // A line that wraps could not be erased.
  process.stderr.write(ERASE_LINE + plain(text).slice(0, (process.stderr.columns || 80) - 1));
}

export function clearProgress(): void {
  if (progressShown) process.stderr.write(ERASE_LINE);
  progressShown = false;
}
