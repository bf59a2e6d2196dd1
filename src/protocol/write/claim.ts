// Chooses a log's file, so that no heap or process overwrites the log of another that is still running.

import { SgenError, show } from "../../platform/errors.js";
import { builtin, nodeProcess } from "../../platform/node.js";
import { parseHeader, startsLikeLog } from "../read/header.js";

type Fs = typeof import("node:fs");

/** A claim takes far less than this, so an older lock file was left by a crash. */
const STALE_LOCK_MS = 10_000;
const HEADER_READ_SIZE = 1 << 16;
/** The error allowed in working out when this process started. */
const CLOCK_SLACK_MS = 50;

let fallbacks = 0;

export function files(): Fs {
  const fs = builtin("node:fs");
  if (!fs)
    throw new SgenError("UNSUPPORTED", "There are no files here: give the log a sink instead of a path");
  return fs;
}

/** The process that a new log belongs to. `sgen-gc record` names itself, so that its children are one run. */
export function ownerProcess(): number {
  return Number(nodeProcess?.env.SGEN_GC_LOG_OWNER) || (nodeProcess?.pid ?? 0);
}

export function rotatedName(path: string, file: number): string {
  return `${path}.${file}`;
}

/** Makes an empty file at `path`, or if that is taken at a name beside it. `start` writes its header. */
export function claim(path: string, rotates: boolean, start: (path: string) => void): void {
  const fs = files();
  let candidate = path;
  while (!tryClaim(fs, candidate, rotates, start)) candidate = `${path}-${process.pid}-${++fallbacks}`;
}

/** A pipe or a device has no contents to protect, and cannot rotate. */
export function isStream(path: string): boolean {
  const stats = files().statSync(path, { throwIfNoEntry: false });
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

/** Throws if the name of this rotated file belongs to something else, such as an archive that logrotate made. */
export function requireReplaceable(path: string, file: number): void {
  const name = rotatedName(path, file);
  if (!isRotated(files(), name, file)) throw new Error(`${show(name)} is in the way, and is no rotated log`);
}

function tryClaim(fs: Fs, path: string, rotates: boolean, start: (path: string) => void): boolean {
  const unlock = tryLock(fs, `${path}.sgen-lock`);
  if (!unlock) return false;
  try {
    const earlier = rotates ? rotatedFiles(fs, path) : [path];
    if (earlier.some((file) => isInUse(ownership(fs, file)))) return false;
    if (rotates) {
      requireReplaceable(path, 0);
      for (const file of earlier)
        if (ownership(fs, file)?.file === Number(file.slice(path.length + 1))) fs.rmSync(file);
    }
    fs.closeSync(fs.openSync(rotates ? rotatedName(path, 0) : path, "w"));
    start(path);
    return true;
  } finally {
    unlock();
  }
}

/** Returns the function that unlocks, or undefined if another has the lock. */
function tryLock(fs: Fs, lock: string): (() => void) | undefined {
  const unlock = (): void => fs.rmSync(lock, { force: true });
  try {
    const stats = fs.statSync(lock, { throwIfNoEntry: false });
    if (stats?.size === 0 && Date.now() - stats.mtimeMs > STALE_LOCK_MS) unlock();
    fs.closeSync(fs.openSync(lock, "wx"));
    return unlock;
  } catch (error) {
    // A file can be writable in a folder that is not, such as /dev/fd. It is then claimed without a lock.
    return (error as NodeJS.ErrnoException).code === "EEXIST" ? undefined : () => undefined;
  }
}

function rotatedFiles(fs: Fs, path: string): string[] {
  const { dir, base } = builtin("node:path")?.parse(path) ?? { dir: ".", base: path };
  return fs
    .readdirSync(dir)
    .filter((name) => name.startsWith(base) && /^\.\d+$/.test(name.slice(base.length)))
    .map((name) => path + name.slice(base.length));
}

interface Ownership {
  readonly owner: number;
  readonly startTime: number;
  /** Its number in a rotation. */
  readonly file: number;
}

/** Undefined if the file is not a log. */
function ownership(fs: Fs, path: string): Ownership | undefined {
  try {
    const header = parseHeader(startOf(fs, path));
    return header && { owner: header.owner, startTime: header.heap.startTime, file: header.file };
  } catch {
    return undefined;
  }
}

/** A file that is missing, empty or cut off in its header counts too. */
function isRotated(fs: Fs, path: string, file: number): boolean {
  if (!fs.statSync(path, { throwIfNoEntry: false })?.size) return true;
  return startsLikeLog(startOf(fs, path)) && (ownership(fs, path)?.file ?? file) === file;
}

function startOf(fs: Fs, path: string): Uint8Array {
  const fd = fs.openSync(path, "r");
  try {
    const bytes = new Uint8Array(HEADER_READ_SIZE);
    return bytes.subarray(0, fs.readSync(fd, bytes));
  } finally {
    fs.closeSync(fd);
  }
}

function isInUse(log: Ownership | undefined): boolean {
  if (!log || !(log.owner > 0)) return false;
  // In a container, each run has the same process id.
  if (log.owner === process.pid)
    return log.startTime >= Date.now() - process.uptime() * 1000 - CLOCK_SLACK_MS;
  try {
    return process.kill(log.owner, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
