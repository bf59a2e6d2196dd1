// Writes to stderr: one-line messages, and a progress line that is erased before each message.

import { plain } from "../../tools/common/text.js";

const ERASE_LINE = "\r\x1b[K";
const PROGRESS_DELAY_MS = 500;
const PROGRESS_INTERVAL_MS = 100;

let progressShown = false;
let nextProgressAt = performance.now() + PROGRESS_DELAY_MS;

// A closed stderr must not end the command, because its results on stdout may still be wanted.
process.stderr.on("error", () => {});

function writeLine(text: string): void {
  clearProgress();
  process.stderr.write(`sgen-gc: ${plain(text)}\n`);
}

export const diagnostics = {
  info: writeLine,
  warn: (message: string): void => writeLine(`warning: ${message}`),
  error: (message: string): void => writeLine(`error: ${message}`),
};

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
