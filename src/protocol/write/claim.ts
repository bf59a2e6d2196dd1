// Chooses a log's file. A new log replaces only an empty file, or the log of a process that has ended.

import { SgenError, show } from "../../platform/errors.js";
import { builtin, nodeProcess } from "../../platform/node.js";
import type { StoredHeader } from "../format.js";
import { parseHeader, startsLikeLog } from "../read/header.js";

const HEADER_READ_SIZE = 1 << 16;
/** The error allowed in working out when this process started. */
const CLOCK_SLACK_MS = 50;

let fallbacks = 0;

export function files(): typeof import("node:fs") {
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

/** Makes an empty file at `path`, or at a name beside it if a running process logs there. `start` writes its header. */
export function claim(path: string, rotates: boolean, start: (path: string) => void): void {
  let candidate = path;
  while (!tryClaim(candidate, rotates, start)) candidate = `${path}-${process.pid}-${++fallbacks}`;
}

/** A pipe or a device has no contents to protect, and cannot rotate. */
export function isStream(path: string): boolean {
  const stats = files().statSync(path, { throwIfNoEntry: false });
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

/** Throws if the name of this rotated file belongs to something else, such as an archive that logrotate made. */
export function requireReplaceable(path: string, file: number): void {
  const name = rotatedName(path, file);
  if (holdsOtherData(name) || (headerOf(name)?.file ?? file) !== file)
    throw new Error(`${show(name)} is in the way, and is no rotated log`);
}

/** Whether the file has contents that are not a log of ours. */
export function holdsOtherData(path: string): boolean {
  const start = startOf(path);
  return start.length > 0 && !startsLikeLog(start);
}

/**
 * The exclusive open of a lock file decides between processes that start together. An exclusive open of the log itself
 * would not do, because both could find an earlier run's log there, and the slower would remove the faster one's file.
 */
function tryClaim(path: string, rotates: boolean, start: (path: string) => void): boolean {
  const fs = files();
  let lock: string | undefined = `${path}.sgen-lock`;
  try {
    fs.writeFileSync(lock, "", { flag: "wx" });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    // A file can be writable in a folder that is not, such as /dev/fd. It is then claimed without a lock.
    lock = undefined;
  }
  try {
    const earlier = (rotates ? rotatedFiles(path) : [path]).map((name) => ({ name, header: headerOf(name) }));
    if (earlier.some(({ header }) => header && isOwnerRunning(header))) return false;
    if (rotates) requireReplaceable(path, 0);
    else if (holdsOtherData(path)) throw new Error("a file that is not a log is in the way");
    for (const { name, header } of earlier)
      if (header && name === rotatedName(path, header.file)) fs.rmSync(name);
    fs.writeFileSync(rotates ? rotatedName(path, 0) : path, "");
    start(path);
    return true;
  } finally {
    if (lock) fs.rmSync(lock, { force: true });
  }
}

function rotatedFiles(path: string): string[] {
  const { dir, base } = builtin("node:path")?.parse(path) ?? { dir: ".", base: path };
  return files()
    .readdirSync(dir)
    .filter((name) => name.startsWith(base) && /^\.\d+$/.test(name.slice(base.length)))
    .map((name) => path + name.slice(base.length));
}

/** Returns undefined unless the file begins with a sound header. */
function headerOf(path: string): StoredHeader | undefined {
  try {
    return parseHeader(startOf(path));
  } catch {
    return undefined;
  }
}

function startOf(path: string): Uint8Array {
  const fs = files();
  if (!fs.statSync(path, { throwIfNoEntry: false })?.size) return new Uint8Array();
  const fd = fs.openSync(path, "r");
  try {
    const bytes = new Uint8Array(HEADER_READ_SIZE);
    return bytes.subarray(0, fs.readSync(fd, bytes));
  } finally {
    fs.closeSync(fd);
  }
}

function isOwnerRunning({ owner, heap }: StoredHeader): boolean {
  // In a container each run has the same process id, so this process's own logs are recognised by their start time.
  if (owner === process.pid) return heap.startTime >= Date.now() - process.uptime() * 1000 - CLOCK_SLACK_MS;
  try {
    return owner > 0 && process.kill(owner, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
