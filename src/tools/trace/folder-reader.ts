// Reads a folder of rotating logs while they are being written.
//
// A writer deletes all but its last two files. Each file is opened as soon as it is seen to have unread bytes, and an
// open file outlives its name. So the disk holds two files and the backlog, however long the writer runs.

import { closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { MIB } from "../../abi/geometry.js";
import type { LogReader } from "../../protocol/read/reader.js";

interface Part {
  readonly path: string;
  readonly number: number;
  offset: number;
  /** The file is open only while it has unread bytes, because a command may make thousands of heaps. */
  fd?: number;
}

interface Log {
  readonly reader: LogReader;
  /** The log's files, oldest first. The last one is always kept, because it may still grow. */
  readonly parts: Part[];
}

export class FolderReader {
  private readonly logs = new Map<string, Log>();
  private readonly buffer = new Uint8Array(MIB);

  constructor(
    private readonly folder: string,
    private readonly newReader: () => LogReader,
  ) {}

  /** The readers of the logs that have had any bytes. */
  get readers(): LogReader[] {
    return [...this.logs.values()].flatMap(({ reader }) => (reader.header ? reader : []));
  }

  /** Reads a little of each log. False if there was nothing to do. */
  step(): boolean {
    this.discover();
    return [...this.logs.values()].filter((log) => this.advance(log)).length > 0;
  }

  close(): void {
    for (const { parts } of this.logs.values()) parts.forEach(release);
  }

  private discover(): void {
    const files = readdirSync(this.folder).flatMap((name) => {
      const [, stem, number] = /^(.*)\.(\d+)$/.exec(name) ?? [];
      return stem ? { stem, number: Number(number), path: join(this.folder, name) } : [];
    });
    for (const { stem, number, path } of files.sort((a, b) => a.number - b.number)) {
      const log = this.logs.get(stem) ?? { reader: this.newReader(), parts: [] };
      this.logs.set(stem, log);
      if (number > (log.parts.at(-1)?.number ?? -1)) log.parts.push({ path, number, offset: 0 });
    }
    // This must follow the listing, so that a file that has a successor is known to be complete.
    for (const { parts } of this.logs.values()) parts.forEach(openIfUnread);
  }

  private advance({ reader, parts }: Log): boolean {
    const [part] = parts;
    if (part.fd !== undefined) {
      const length = readSync(part.fd, this.buffer, 0, this.buffer.length, part.offset);
      part.offset += length;
      if (length === 0) release(part);
      reader.push(this.buffer.subarray(0, length));
      return true;
    }
    if (parts.length === 1) return false;
    if (part.offset > 0) reader.endFile();
    parts.shift();
    return true;
  }
}

function openIfUnread(part: Part): void {
  try {
    if (part.fd === undefined && statSync(part.path).size > part.offset) part.fd = openSync(part.path, "r");
  } catch (error) {
    // If it was deleted unread, the reader reports the gap.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}

function release(part: Part): void {
  if (part.fd !== undefined) closeSync(part.fd);
  part.fd = undefined;
}
