// Results go to stdout through here. Writes block, so a slow reader slows the command instead of filling memory.

import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { messageOf, SgenError } from "../../platform/errors.js";
import { plain } from "../../tools/common/text.js";
import { clearProgress } from "./diagnostics.js";

const STDOUT = 1;
const FLUSH_AT = 1 << 16;
const RETRY_MS = 2;
const sleeper = new Int32Array(new SharedArrayBuffer(4));

let pending = "";

/** Prints `text` as it is: the caller escapes what needs it. It appears by the next turn of the event loop. */
export function print(text: string): void {
  if (pending === "") setImmediate(flushOutput);
  pending += text;
  if (pending.length >= FLUSH_AT) flushOutput();
}

export function printLines(lines: Iterable<string>): void {
  for (const line of lines) print(`${line}\n`);
}

export function printJson(value: unknown): void {
  printLines(JSON.stringify(value, null, 2).split("\n").map(plain));
}

export function printBytes(bytes: Uint8Array): void {
  if (bytes.length > 0 && isatty(STDOUT)) clearProgress();
  for (let done = 0; done < bytes.length;) {
    try {
      done += writeSync(STDOUT, bytes, done);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      // The reader has closed the pipe, as `| head` does, which is not an error.
      if (code === "EPIPE" || code === "ECONNRESET") process.exit();
      if (code !== "EAGAIN")
        throw new SgenError("LOG_FAILED", `Cannot write the output: ${messageOf(error)}`);
      Atomics.wait(sleeper, 0, 0, RETRY_MS);
    }
  }
}

export function flushOutput(): void {
  const bytes = Buffer.from(pending);
  pending = "";
  printBytes(bytes);
}
