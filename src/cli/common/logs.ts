// What the commands that read a log have in common.

import { SgenError, show } from "../../platform/errors.js";
import type { LogCondition, LogFile, ReadOptions } from "../../tools/input/input.js";
import { formatBytes } from "../../tools/common/text.js";
import { millisecondsOf, single } from "./command.js";
import { clearProgress, diagnostics, showProgress } from "./diagnostics.js";
import { flushOutput } from "./output.js";

/** The positional argument of a command such as `stats [logs..]`. */
export const LOGS_POSITIONAL = {
  type: "string",
  array: true,
  describe: "A log or its rotated files, in any order, gzipped or not. - or none is stdin",
} as const;

function moment(option: string): (given: string | string[]) => number | Date {
  return (given) => {
    const text = single(option)(given);
    const time = /^\d{4}-\d\d-\d\d[T ]\d/.test(text) ? new Date(text) : millisecondsOf(text);
    if (!Number.isNaN(Number(time))) return time;
    const forms = "a time since the heap was made, such as 90s, or a date, such as 2030-01-31T14:05";
    throw new SgenError("BAD_ARGUMENT", `--${option} takes ${forms}, not ${show(text)}`);
  };
}

export const WINDOW_FLAGS = {
  from: {
    type: "string",
    requiresArg: true,
    coerce: moment("from"),
    describe: "Begin at this time, such as 90s or 2030-01-31T14:05",
  },
  to: { type: "string", requiresArg: true, coerce: moment("to"), describe: "End at this time" },
} as const;

/** The files that the command line names. */
export function logFiles(names: readonly string[] = []): LogFile[] {
  if (names.length === 0 && process.stdin.isTTY) throw new Error("Name a log, or pipe one in");
  return (names.length === 0 ? ["-"] : names).map((name) => (name === "-" ? process.stdin : name));
}

/** Shows on a terminal how far a long read has got. */
export const WITH_PROGRESS: ReadOptions = {
  onProgress(bytesRead, totalBytes) {
    const share = totalBytes
      ? ` of ${formatBytes(totalBytes)} (${Math.floor((100 * bytesRead) / totalBytes)}%)`
      : "";
    showProgress(`reading: ${formatBytes(bytesRead)}${share}`);
  },
};

export function reportWarnings({ warnings }: Pick<LogCondition, "warnings">): void {
  clearProgress();
  flushOutput();
  for (const warning of warnings) diagnostics.warn(warning);
}
