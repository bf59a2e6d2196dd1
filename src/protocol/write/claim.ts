// Chooses a log's file, so that no heap or process overwrites the log of another that is still running.

import { SgenError } from "../../platform/errors.js";
import { builtin, nodeProcess } from "../../platform/node.js";
import { parseHeader } from "../read/header.js";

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

function tryClaim(fs: Fs, path: string, rotates: boolean, start: (path: string) => void): boolean {
  const lock = `${path}.lock`;
  if (!tryLock(fs, lock)) return false;
  try {
    const earlier = rotates ? rotatedFiles(fs, path) : [path];
    if (earlier.some((file) => isInUse(ownership(fs, file)))) return false;
    if (rotates) for (const file of earlier) if (ownership(fs, file)) fs.rmSync(file);
    fs.closeSync(fs.openSync(rotates ? rotatedName(path, 0) : path, "w"));
    start(path);
    return true;
  } finally {
    fs.rmSync(lock, { force: true });
  }
}

function tryLock(fs: Fs, lock: string): boolean {
  const stats = fs.statSync(lock, { throwIfNoEntry: false });
  if (stats?.size === 0 && Date.now() - stats.mtimeMs > STALE_LOCK_MS) fs.rmSync(lock, { force: true });
  try {
    fs.closeSync(fs.openSync(lock, "wx"));
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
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
}

/** Undefined if the file is not a log. */
function ownership(fs: Fs, path: string): Ownership | undefined {
  let fd: number | undefined;
  try {
    fd = fs.openSync(path, "r");
    const bytes = new Uint8Array(HEADER_READ_SIZE);
    const header = parseHeader(bytes.subarray(0, fs.readSync(fd, bytes)));
    return header && { owner: header.owner, startTime: header.heap.startTime };
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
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
