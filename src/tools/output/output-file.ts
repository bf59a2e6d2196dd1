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
import { SgenError } from "../../platform/errors.js";
import { writing } from "../../protocol/errors.js";
import { checkArgument } from "../common/arguments.js";
import type { LogInput } from "../input/input.js";
import { isLogFile } from "../input/identify.js";
import { expandRotated, filesOf } from "../input/sources.js";
import { isSameFile } from "./same-file.js";

const PERMISSIONS = 0o777;
const WRITE_PERMISSIONS = 0o222;

/** Receives output in order. It may keep the bytes that it is given. */
export type Write = (data: Uint8Array | string) => void;

interface Protection {
  /** The log that is being read. It is never replaced. */
  readonly input?: LogInput;
  /** Allows the output to replace any other log. */
  readonly force?: boolean;
  /** Only this user may read the file, if it is new. */
  readonly isPrivate?: boolean;
}

/** Writes what `produce` makes. Until that has succeeded, a file already at `path` stays whole. */
export async function writeOutputFile<T>(
  path: string,
  { input, force, isPrivate }: Protection,
  produce: (write: Write) => Promise<T>,
): Promise<T> {
  checkArgument(path !== "", "The output is a file's name", path);
  const existing = writing(path, () => statSync(path, { bigint: true, throwIfNoEntry: false }));
  const target = existing?.isFile() ? realpathSync(path) : path;
  const logs = input === undefined ? [] : filesOf(input).flatMap(expandRotated);
  if (existing?.isFile() && logs.some((log) => isSameFile(log, existing))) {
    throw new SgenError("BAD_ARGUMENT", `${path} is the log that is being read: write to another file`);
  }
  if (existing?.isFile() && !force && (await isLogFile(path))) {
    throw new SgenError(
      "BAD_ARGUMENT",
      `${path} is a log: write to another file, or use --force to replace it`,
    );
  }
  // Renaming would replace a read-only file, and make a private one public.
  const mode = existing && Number(existing.mode) & PERMISSIONS;
  if (mode !== undefined) writing(path, () => checkWritable(path, mode));

  // A device or a pipe cannot be replaced.
  const draft =
    existing && !existing.isFile() ? undefined : `${target}.${crypto.randomUUID().slice(0, 8)}.tmp`;
  const fd = writing(path, () =>
    openSync(draft ?? target, draft ? "wx" : "w", mode ?? (isPrivate ? 0o600 : undefined)),
  );
  const removeDraft = (): void => void (draft && rmSync(draft, { force: true }));
  process.on("exit", removeDraft);
  try {
    const result = await produce((data) => writing(path, () => writeFileSync(fd, data))).finally(() =>
      closeSync(fd),
    );
    if (draft) writing(path, () => renameSync(draft, target));
    return result;
  } finally {
    process.off("exit", removeDraft);
    removeDraft();
  }
}

/** The mode is checked too, because the system lets root write to a file that was made read-only. */
function checkWritable(path: string, mode: number): void {
  if ((mode & WRITE_PERMISSIONS) === 0) throw new Error("it is read-only");
  accessSync(path, constants.W_OK);
}
