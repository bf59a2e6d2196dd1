// Where a log's bytes come from: files, streams or memory, gzipped or not.

import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { createGunzip } from "node:zlib";
import { SgenError } from "../../platform/errors.js";
import { systemMessageOf } from "../../protocol/errors.js";
import { checkArgument } from "../common/arguments.js";

/** A path, bytes, or a stream of bytes such as `process.stdin`. */
export type LogFile = string | Uint8Array | AsyncIterable<Uint8Array>;

const READ_SIZE = 1 << 18;
/** Deflate expands a thousandfold at most, so this bounds the memory that one step of inflating takes. */
const INFLATE_STEP = 1 << 14;
const GZIP_MAGIC = [0x1f, 0x8b];
const ROTATION_SUFFIX = /\.(\d+)(?:\.gz)?$/;

export function filesOf(input: LogFile | readonly LogFile[]): readonly LogFile[] {
  const files = (Array.isArray(input) ? input : [input]) as LogFile[];
  if (files.length === 0) throw new SgenError("BAD_ARGUMENT", "No log was given");
  for (const file of files) {
    const isLog =
      typeof file === "string"
        ? file !== ""
        : file instanceof Uint8Array || Symbol.asyncIterator in Object(file);
    checkArgument(isLog, "A log is a path, bytes or a stream", file);
  }
  return files;
}

/** The number at the end of a rotated file's name. */
export function rotationOf(name: string): number | undefined {
  const match = ROTATION_SUFFIX.exec(name);
  return match ? Number(match[1]) : undefined;
}

/** A path that names no file stands for its rotated files, `PATH.0`, `PATH.1`…, if there are any. */
export function expandRotated(file: LogFile): LogFile[] {
  const parts = typeof file !== "string" || existsSync(file) ? [] : rotatedFilesOf(file);
  return parts.length > 0 ? parts : [file];
}

/** A rotating run does not remove an earlier run's `PATH`, which a user could mistake for the new log. */
export function warnOfNewerRotated(file: LogFile): string[] {
  if (typeof file !== "string") return [];
  const timeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? NaN;
  const newer = rotatedFilesOf(file).filter((part) => timeOf(part) > timeOf(file));
  return newer.length > 0 ? [`${file} is older than ${newer.join(" and ")}: name those to read them`] : [];
}

function rotatedFilesOf(path: string): string[] {
  const stem = basename(path);
  try {
    return readdirSync(dirname(path))
      .filter((name) => name !== stem && name.replace(ROTATION_SUFFIX, "") === stem)
      .map((name) => path + name.slice(stem.length));
  } catch {
    // A file can be readable in a folder that cannot be listed.
    return [];
  }
}

/** One file's bytes, inflated if need be. Its start can be looked at before it is read. */
export class Source {
  readonly name: string;
  /** The size as stored, before inflating. It is unknown for a stream. */
  size: number | undefined;
  bytesRead = 0;
  /** Why inflating stopped early. */
  gzipFailure: string | undefined;
  /** What `extendHead` has read. */
  head: Uint8Array = new Uint8Array(0);
  private readonly pieces: AsyncGenerator<Uint8Array, void>;

  constructor(file: LogFile) {
    this.name = typeof file === "string" ? file : "the input";
    this.pieces = this.inflated(this.stored(file));
  }

  /** Reads more of the file's start. Returns false at the end of the file. */
  async extendHead(): Promise<boolean> {
    const next = await this.pieces.next();
    if (!next.done) this.head = Buffer.concat([this.head, next.value]);
    return !next.done;
  }

  async *bytes(start = 0): AsyncGenerator<Uint8Array, void> {
    yield this.head.subarray(start);
    yield* this.pieces;
  }

  async close(): Promise<void> {
    await this.pieces.return();
  }

  private async *stored(file: LogFile): AsyncGenerator<Uint8Array, void> {
    try {
      for await (const piece of this.open(file)) {
        if (!(piece instanceof Uint8Array)) throw new Error("the stream gives text, not bytes");
        this.bytesRead += piece.length;
        yield piece;
      }
    } catch (error) {
      throw new SgenError("BAD_LOG", `Cannot be read: ${systemMessageOf(error)}`, { cause: error });
    }
  }

  private open(file: LogFile): AsyncIterable<unknown> | Iterable<unknown> {
    if (file instanceof Uint8Array) {
      this.size = file.length;
      return slices(file, READ_SIZE);
    }
    if (typeof file !== "string") return file;
    const status = statSync(file);
    if (status.isFile()) this.size = status.size;
    return createReadStream(file, { highWaterMark: READ_SIZE });
  }

  private async *inflated(stored: AsyncGenerator<Uint8Array, void>): AsyncGenerator<Uint8Array, void> {
    let start: Uint8Array = new Uint8Array(0);
    try {
      while (start.length < GZIP_MAGIC.length) {
        const next = await stored.next();
        if (next.done) break;
        start = Buffer.concat([start, next.value]);
      }
      const whole = prepended(start, stored);
      yield* isGzipped(start) ? this.gunzip(whole) : whole;
    } finally {
      await stored.return();
    }
  }

  /** The inflater is driven by hand, because a piped stream that fails discards the good bytes that it still holds. */
  private async *gunzip(pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array, void> {
    const gunzip = createGunzip({ chunkSize: READ_SIZE });
    const ready: Uint8Array[] = [];
    let wake = (): void => {};
    gunzip.on("data", (bytes: Buffer) => ready.push(bytes));
    gunzip.on("error", (error) => (this.gzipFailure = error.message));
    gunzip.on("close", () => wake());
    const step = (begin: () => void): Promise<void> =>
      new Promise((resolve) => {
        wake = resolve;
        if (gunzip.closed) resolve();
        else begin();
      });
    try {
      for await (const piece of pieces) {
        for (const slice of slices(piece, INFLATE_STEP)) {
          await step(() => gunzip.write(slice, () => wake()));
          yield* ready.splice(0);
          if (this.gzipFailure !== undefined) return;
        }
      }
      await step(() => gunzip.end());
      yield* ready;
    } finally {
      gunzip.destroy();
    }
  }
}

function* slices(bytes: Uint8Array, size: number): Generator<Uint8Array, void> {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

async function* prepended(
  first: Uint8Array,
  rest: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array, void> {
  yield first;
  yield* rest;
}

export function isGzipped(start: ArrayLike<number>): boolean {
  return GZIP_MAGIC.every((byte, i) => start[i] === byte);
}
