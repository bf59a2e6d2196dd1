// Cuts a stream of bytes into headers and chunks, checks them, and finds its way past damage.

import { show } from "../../platform/errors.js";
import { decodeText, viewOf } from "../bytes.js";
import { crc32 } from "../checksum.js";
import { badLog } from "../errors.js";
import * as F from "../format.js";
import { EventDecoder } from "./decoder.js";
import { parseHeader, startsLikeLog } from "./header.js";
import type { Damage, LogHeader, LogVisitor, ReadResult, TypeTable } from "./types.js";

/** The most warnings and damaged stretches that are listed. It bounds the memory that a ruined file can take. */
const MAX_LISTED = 100;
const NEEDS_MORE = 0;

/**
 * Reads a log from bytes that arrive in pieces of any size. It keeps one chunk at most.
 * It throws `BAD_LOG` for input that cannot be read at all. Lesser problems become warnings in the result.
 */
export class LogReader {
  private readonly decoder: EventDecoder;
  private first: LogHeader | undefined;
  private current: LogHeader | undefined;
  /** The sequence number of each thread's last chunk. */
  private readonly sequences = new Map<number, number>();

  /** Bytes that do not yet make a whole header or chunk, and the offset of the first in its file. */
  private held = new Uint8Array(1 << 16);
  private heldLength = 0;
  private offset = 0;
  private input = 0;
  private state: "header" | "chunks" | "ended" = "header";
  /** Where the damage that is being skipped began. */
  private damageStart: number | undefined;

  private truncated = false;
  private readonly damaged: Damage[] = [];
  private readonly warnings: string[] = [];

  /** `names` are those of the files, for messages. */
  constructor(
    private readonly visitor: LogVisitor,
    private readonly names: readonly string[] = [],
  ) {
    this.decoder = new EventDecoder(visitor);
  }

  /** The first file's header, once it has been read. */
  get header(): LogHeader | undefined {
    return this.first;
  }

  get types(): TypeTable {
    return this.decoder.types;
  }

  /** Visits every event that these bytes complete. The caller may reuse them afterwards. */
  push(bytes: Uint8Array): void {
    if (this.visitor.done) return;
    const length = this.heldLength + bytes.length;
    if (length > this.held.length) {
      const larger = new Uint8Array(Math.max(length, 2 * this.held.length));
      larger.set(this.held.subarray(0, this.heldLength));
      this.held = larger;
    }
    this.held.set(bytes, this.heldLength);
    let at = 0;
    while (at < length && !this.visitor.done) {
      const size = this.step(this.held.subarray(at, length));
      if (size === NEEDS_MORE) break;
      at += size;
      this.offset += size;
    }
    if (at > 0) this.held.copyWithin(0, at, length);
    this.heldLength = length - at;
  }

  /** Ends one file. What is pushed next is the next rotated file of the same log. */
  endFile(): void {
    if (!this.visitor.done) {
      if (this.state === "header") {
        throw badLog(this.heldLength === 0 ? "The log is empty" : "The log ends inside its header");
      }
      if (this.state === "ended" && this.heldLength > 0) this.damageStart ??= this.offset;
      if (this.damageStart !== undefined) this.endDamage(this.offset + this.heldLength);
      if (this.state === "chunks") this.cutShort();
    }
    this.state = "header";
    this.heldLength = this.offset = 0;
    this.input++;
  }

  /** Ends the last file, unless `endFile` has. */
  finish(): ReadResult {
    if (!this.first || this.offset + this.heldLength > 0) this.endFile();
    if (!this.first) throw badLog("The log is empty");
    const { types, truncated, damaged, warnings } = this;
    return { header: this.first, types, events: this.decoder.event.number, truncated, damaged, warnings };
  }

  /** Reads one header or chunk from the start of `bytes`, and returns its size. */
  private step(bytes: Uint8Array): number {
    if (this.state === "header") return this.readHeader(bytes);
    if (bytes.length < F.CHUNK_HEADER_SIZE) return NEEDS_MORE;
    // Rotated files may be joined into one stream.
    if (this.state === "ended" && startsLikeLog(bytes)) {
      this.state = "header";
      return this.readHeader(bytes);
    }
    const view = viewOf(bytes);
    const length = view.getUint32(F.CHUNK_LENGTH, true);
    if (
      view.getUint32(0, true) !== F.CHUNK_MARKER ||
      view.getUint32(F.CHUNK_HEADER_CHECKSUM, true) !== crc32(bytes, 0, F.CHUNK_HEADER_CHECKSUM)
    ) {
      return this.skipDamage(bytes);
    }
    if (length > F.MAX_CHUNK_LENGTH) {
      throw badLog(`The chunk at ${this.place(this.offset)} claims an absurd length of ${length} bytes`);
    }
    const size = F.CHUNK_HEADER_SIZE + length;
    if (bytes.length < size) return NEEDS_MORE;
    if (view.getUint32(F.CHUNK_PAYLOAD_CHECKSUM, true) !== crc32(bytes, F.CHUNK_HEADER_SIZE, size)) {
      return this.skipDamage(bytes);
    }
    this.endDamage(this.offset);
    if (!this.readChunk(view, bytes.subarray(F.CHUNK_HEADER_SIZE, size))) {
      this.damageStart = this.offset;
      this.endDamage(this.offset + size);
    }
    return size;
  }

  private readHeader(bytes: Uint8Array): number {
    const parsed = parseHeader(bytes);
    if (!parsed) return NEEDS_MORE;
    const { version, id, file, level, heap } = parsed;
    const previous = this.current;
    if (previous && id !== previous.id)
      throw badLog("These files are logs of different heaps: read each alone");
    if (previous && file <= previous.file) {
      throw badLog(`Rotated file ${file} comes after file ${previous.file}: give each once, in order`);
    }
    if (previous && file > previous.file + 1) this.gap(`Rotated file ${previous.file + 1} is missing`);
    else if (this.truncated) this.gap(`Events may be missing before rotated file ${file}`);
    this.current = { version, id, file, level, heap };
    this.first ??= this.current;
    this.state = "chunks";
    this.decoder.useTable(parsed.events);
    this.visitor.header?.(this.current, this.types);
    return parsed.size;
  }

  /** Returns false if the chunk is malformed. A kind from a newer release is skipped. */
  private readChunk(header: DataView, payload: Uint8Array): boolean {
    this.state = "chunks";
    switch (header.getUint32(F.CHUNK_KIND, true)) {
      case F.ChunkKind.events:
        return this.readEvents(header, payload);
      case F.ChunkKind.types:
        return decodeText(payload)
          .split("\n")
          .filter((line) => line !== "")
          .every((line) => this.decoder.defineType(parseInt(line, 10), line.slice(line.indexOf(" ") + 1)));
      case F.ChunkKind.gap:
        this.gap(
          `The writer lost events at ${this.place(this.offset)}: ${show(decodeText(payload).slice(0, 200))}`,
        );
        return true;
      case F.ChunkKind.continued:
      case F.ChunkKind.end:
        this.state = "ended";
        return true;
      default:
        return true;
    }
  }

  private readEvents(header: DataView, payload: Uint8Array): boolean {
    const { event } = this.decoder;
    const thread = header.getUint32(F.CHUNK_THREAD, true);
    const sequence = header.getUint32(F.CHUNK_SEQUENCE, true);
    const last = this.sequences.get(thread);
    // A thread that is killed just after writing a chunk leaves it in its buffer, to be written again.
    if (sequence === last) return true;
    if (last !== undefined && sequence !== (last + 1) >>> 0) {
      this.gap(`Events of thread ${thread} are missing before ${this.place(this.offset)}`);
    }
    this.sequences.set(thread, sequence);
    event.thread = thread;
    event.epoch = header.getUint32(F.CHUNK_EPOCH, true);
    event.timestamp = header.getFloat64(F.CHUNK_TIME, true);
    return Number.isSafeInteger(event.timestamp) && event.timestamp >= 0 && this.decoder.decode(payload);
  }

  /** Skips to the next byte that could begin a chunk. */
  private skipDamage(bytes: Uint8Array): number {
    this.damageStart ??= this.offset;
    const next = bytes.indexOf(F.CHUNK_MARKER & 0xff, 1);
    return next < 0 ? bytes.length : next;
  }

  private endDamage(end: number): void {
    const offset = this.damageStart;
    if (offset === undefined) return;
    this.damageStart = undefined;
    if (this.damaged.length < MAX_LISTED)
      this.damaged.push({ input: this.input, offset, length: end - offset });
    this.gap(`Skipped a damaged chunk at ${this.place(offset)} (${end - offset} bytes)`);
  }

  private cutShort(): void {
    this.truncated = true;
    this.warn(
      `The log is truncated: it ends at ${this.place(this.offset + this.heldLength)} with no end marker`,
    );
  }

  private gap(reason: string): void {
    this.warn(reason);
    this.sequences.clear();
    this.visitor.gap?.(reason);
  }

  private warn(message: string): void {
    if (this.warnings.length < MAX_LISTED) this.warnings.push(message);
  }

  private place(offset: number): string {
    const name = this.names[this.input] ?? (this.input > 0 && `input ${this.input + 1}`);
    return name ? `offset ${offset} of ${name}` : `offset ${offset}`;
  }
}
