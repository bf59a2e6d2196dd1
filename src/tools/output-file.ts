import { closeSync, openSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { SgenError } from "../platform/errors.js";
import { writing } from "../protocol/errors.js";
import type { LogInput } from "./input.js";
import { expandRotated, filesOf } from "./input/sources.js";

/** Receives output in order. Bytes are its to keep. */
export type Write = (data: Uint8Array | string) => void;

/** Writes what `produce` makes, but never over `input`. Until it has succeeded, a file already at `path` stays whole. */
export async function writeOutputFile<T>(
  path: string,
  input: LogInput | undefined,
  produce: (write: Write) => Promise<T>,
): Promise<T> {
  const existing = writing(path, () => statSync(path, { throwIfNoEntry: false }));
  const target = existing?.isFile() ? realpathSync(path) : path;
  if (input !== undefined && existing?.isFile() && isAmong(target, input)) {
    throw new SgenError("BAD_ARGUMENT", `${path} is the log that is being read: write to another file`);
  }

  // A device or a pipe cannot be replaced.
  const draft =
    existing && !existing.isFile() ? undefined : `${target}.${crypto.randomUUID().slice(0, 8)}.tmp`;
  const fd = writing(path, () => openSync(draft ?? target, draft ? "wx" : "w"));
  try {
    const result = await produce((data) => writing(path, () => writeFileSync(fd, data))).finally(() =>
      closeSync(fd),
    );
    if (draft) writing(path, () => renameSync(draft, target));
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
