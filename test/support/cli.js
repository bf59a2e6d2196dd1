// Runs the built command.

import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";

export const COMMAND = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Resolves to `{ status, stdout, stderr }`. `input` is written to stdin; the other options are `execFile`'s. */
export function sgenGc(args, { input, ...options } = {}) {
  return new Promise((resolve) => {
    const settings = { maxBuffer: Infinity, timeout: 100_000, ...options };
    const child = execFile(process.execPath, [COMMAND, ...args], settings, (_error, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    );
    // A command that refuses its input does not read all of it.
    child.stdin.on("error", () => {});
    child.stdin.end(input);
  });
}
