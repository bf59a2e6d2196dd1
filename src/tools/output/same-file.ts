import { fstatSync, statSync, type BigIntStats } from "node:fs";
import type { LogFile } from "../input/input.js";

/** Compares device and inode, because one file can have several names, and stdin has none. */
export function isSameFile(file: LogFile, other: BigIntStats): boolean {
  const stats = statsOf(file);
  return stats?.dev === other.dev && stats.ino === other.ino;
}

function statsOf(file: LogFile): BigIntStats | undefined {
  // A stream from `node:fs` has a descriptor, a path, or both.
  const { fd, path } = (typeof file === "string" ? { path: file } : file) as { fd?: unknown; path?: unknown };
  try {
    if (typeof fd === "number") return fstatSync(fd, { bigint: true });
    return typeof path === "string" ? statSync(path, { bigint: true }) : undefined;
  } catch {
    // The reader of the file reports the error later.
    return undefined;
  }
}
