import {
  accessSync,
  closeSync,
  constants,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { SgenError } from "../platform/errors.js";
import { writing } from "../protocol/errors.js";
import { checkArgument } from "./arguments.js";
import type { LogInput } from "./input.js";
import { expandRotated, filesOf } from "./input/sources.js";
import { isSameFile } from "./same-file.js";

const PERMISSIONS = 0o777;

/** Receives output in order. Bytes are its to keep. */
export type Write = (data: Uint8Array | string) => void;

/** Writes what `produce` makes, but never over `input`. Until it has succeeded, a file already at `path` stays whole. */
export async function writeOutputFile<T>(
  path: string,
  input: LogInput | undefined,
  produce: (write: Write) => Promise<T>,
): Promise<T> {
  checkArgument(path !== "", "The output is a file's name", path);
  const existing = writing(path, () => statSync(path, { bigint: true, throwIfNoEntry: false }));
  const target = existing?.isFile() ? realpathSync(path) : path;
  const logs = input === undefined ? [] : filesOf(input).flatMap(expandRotated);
  if (existing?.isFile() && logs.some((log) => isSameFile(log, existing))) {
    throw new SgenError("BAD_ARGUMENT", `${path} is the log that is being read: write to another file`);
  }
  // Renaming would replace a read-only file, and make a private one public.
  if (existing) writing(path, () => accessSync(path, constants.W_OK));
  const mode = existing && Number(existing.mode) & PERMISSIONS;

  // A device or a pipe cannot be replaced.
  const draft =
    existing && !existing.isFile() ? undefined : `${target}.${crypto.randomUUID().slice(0, 8)}.tmp`;
  const fd = writing(path, () => openSync(draft ?? target, draft ? "wx" : "w", mode));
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
