// Reads the files of one Mono log as one stream, and says what was wrong with it.

import type { Damage, LogVisitor, TypeTable } from "../read/types.js";
import { MonoDecoder, type MonoEntry } from "./decoder.js";
import { MonoEntries, type MonoFormat } from "./entries.js";
import { MonoEventMapper } from "./to-events.js";

interface MonoVisitor extends Omit<LogVisitor, "header"> {
  monoEntry?(entry: MonoEntry, number: number): void;
}

export class MonoReader {
  entries = 0;
  truncated = false;
  readonly damaged: Damage[] = [];
  readonly warnings: string[] = [];

  private readonly mapper: MonoEventMapper;
  private decoder: MonoDecoder;
  private input = 0;
  private pushedBytes = 0;
  private insidePause = false;

  constructor(
    private readonly format: MonoFormat,
    private readonly visitor: MonoVisitor,
  ) {
    this.mapper = new MonoEventMapper((event) => visitor.done || visitor.event(event));
    this.decoder = this.newDecoder();
  }

  get types(): TypeTable {
    return this.mapper.types;
  }

  /** Takes the bytes after the header, if the file has one. */
  push(bytes: Uint8Array): void {
    this.pushedBytes += bytes.length;
    this.decoder.push(bytes);
  }

  /** Mono rotates between entries, so each file is decoded afresh. `start` is where its entries began. */
  endFile(name: string, start: number): void {
    const { badType, decodedBytes, trailingBytes } = this.decoder;
    const offset = start + decodedBytes;
    if (badType !== undefined) {
      const length = this.pushedBytes - decodedBytes;
      const what = badType === MonoEntries.header.type ? "second header" : `unknown entry type ${badType}`;
      this.damaged.push({ input: this.input, offset, length });
      this.cut(`${name} is damaged at offset ${offset} (${what}): its last ${length} bytes cannot be read`);
    } else if (trailingBytes > 0) {
      this.cut(`The log is truncated: ${name} ends inside the entry at offset ${offset}`);
    }
    this.decoder = this.newDecoder();
    this.pushedBytes = 0;
    this.input++;
  }

  gap(reason: string): void {
    this.mapper.flush();
    this.insidePause = false;
    this.warnings.push(reason);
    this.visitor.gap?.(reason);
  }

  /** There is no end marker, but Mono flushes inside pauses, so that is where the log of a killed process ends. */
  finish(): void {
    this.mapper.flush();
    if (this.insidePause) this.cut("The log is truncated: it ends inside a pause");
  }

  private cut(reason: string): void {
    this.truncated = true;
    this.gap(reason);
  }

  private newDecoder(): MonoDecoder {
    return new MonoDecoder(this.format, (entry) => {
      if (this.visitor.done) return;
      if (entry.spec === MonoEntries.world_stopping) this.insidePause = true;
      if (entry.spec === MonoEntries.world_restarted) this.insidePause = false;
      this.visitor.monoEntry?.(entry, this.entries);
      this.mapper.entry(entry, this.entries++);
    });
  }
}
