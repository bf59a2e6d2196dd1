import { closeSync, openSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { SgenError } from "../platform/errors.js";
import type { LogInput } from "./input.js";
import { expandRotated, filesOf, systemMessageOf } from "./input/sources.js";

/** Receives output in order. Bytes are its to keep. */
export type Write = (data: Uint8Array | string) => void;

/** Writes what `produce` makes of `input`. Until it has succeeded, a file that is already at `path` stays whole. */
export async function writeOutputFile<T>(
  path: string,
  input: LogInput,
  produce: (write: Write) => Promise<T>,
): Promise<T> {
  const attempt = <R>(task: () => R): R => {
    try {
      return task();
    } catch (cause) {
      throw new SgenError("LOG_FAILED", `Cannot write ${path}: ${systemMessageOf(cause)}`, { cause });
    }
  };
  const existing = attempt(() => statSync(path, { throwIfNoEntry: false }));
  const target = existing?.isFile() ? realpathSync(path) : path;
  if (existing?.isFile() && isAmong(target, input)) {
    throw new SgenError("BAD_ARGUMENT", `${path} is the log that is being read: write to another file`);
  }

  // A device or a pipe cannot be replaced.
  const draft =
    existing && !existing.isFile() ? undefined : `${target}.${crypto.randomUUID().slice(0, 8)}.tmp`;
  const fd = attempt(() => openSync(draft ?? target, draft ? "wx" : "w"));
  try {
    const result = await produce((data) => attempt(() => writeFileSync(fd, data))).finally(() =>
      closeSync(fd),
    );
    if (draft) attempt(() => renameSync(draft, target));
    return result;
  } finally {
    if (draft) rmSync(draft, { force: true });
  }
}

function isAmong(realPath: string, input: LogInput): boolean {
  return filesOf(input)
    .flatMap(expandRotated)
    .some(
      (file) =>
        typeof file === "string" &&
        statSync(file, { throwIfNoEntry: false })?.isFile() &&
        realpathSync(file) === realPath,
    );
}
