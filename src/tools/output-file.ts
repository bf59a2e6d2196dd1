import {
  accessSync,
  closeSync,
  constants,
  fstatSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
  type BigIntStats,
} from "node:fs";
import { SgenError } from "../platform/errors.js";
import { writing } from "../protocol/errors.js";
import { checkArgument } from "./arguments.js";
import type { LogFile, LogInput } from "./input.js";
import { expandRotated, filesOf } from "./input/sources.js";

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

/** By identity, since a file has many names, and none as stdin. */
export function isSameFile(file: LogFile, other: BigIntStats): boolean {
  const stats = statsOf(file);
  return stats?.dev === other.dev && stats.ino === other.ino;
}

function statsOf(file: LogFile): BigIntStats | undefined {
  // A stream from `node:fs` has one or both.
  const { fd, path } = (typeof file === "string" ? { path: file } : file) as { fd?: unknown; path?: unknown };
  try {
    if (typeof fd === "number") return fstatSync(fd, { bigint: true });
    return typeof path === "string" ? statSync(path, { bigint: true }) : undefined;
  } catch {
    // Whoever reads it will say what is wrong.
    return undefined;
  }
}
