import { fstatSync, statSync, type BigIntStats } from "node:fs";
import type { LogFile } from "./input.js";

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
