// Encodes one thread's events for the logs of one level.

import { requireHeadroom } from "../../platform/headroom.js";
import { EVENTS, Ev, type EventSpec } from "../events.js";
import * as F from "../format.js";
import type { ThreadHost } from "../log-writer.js";
import { ChunkBuffer } from "./buffer.js";
import { encodeText } from "./framing.js";

type Values = readonly (number | string)[];

/** The most bytes that a number takes, in any encoding. */
const NUMBER_SIZE = 8;
/** The most UTF-8 bytes for one UTF-16 code unit. */
const UNIT_SIZE = 3;
/** An opcode and three numbers. */
const SMALL_EVENT_SIZE = 4 * NUMBER_SIZE;
/** How much room a buffer still has when it counts as full. */
const SLACK = 4096;

const ALLOC_NURSERY = Ev.allocNursery.id;
const STORE = Ev.store.id;
const ROOT_PUSH = Ev.rootPush.id;
const ROOT_POP = Ev.rootPop.id;

const ENCODINGS = EVENTS.map((event) => event.fields.map(([, kind]) => F.encodingOf(kind)));

/** Where an encoder's chunks go. */
export interface ChunkOutlet {
  /** Writes out the buffer's chunk, if it has one, and clears it. */
  send(buffer: ChunkBuffer): void;
  /** Records that an event could not be logged. */
  lose(reason: string): void;
}

export class Encoder {
  private readonly bytes: Uint8Array;
  private readonly view: DataView;
  private readonly cursor: Int32Array;
  /** A cursor beyond this has filled the buffer. */
  private readonly full: number;
  private sequence = 0;

  // What the chunk's next event is relative to.
  private base = 0;
  private time = 0;

  constructor(
    readonly buffer: ChunkBuffer,
    chunkSize: number,
    private readonly host: ThreadHost,
    private readonly outlet: ChunkOutlet,
  ) {
    this.bytes = buffer.bytes;
    this.view = buffer.view;
    this.cursor = buffer.cursor;
    this.full = Math.min(chunkSize, buffer.bytes.length - SLACK);
  }

  write(event: EventSpec, values: Values, time: number): void {
    let size = NUMBER_SIZE * (values.length + 2);
    for (const value of values) if (typeof value === "string") size += UNIT_SIZE * value.length;

    let at = this.cursor[0];
    if (at === 0 || at > this.full || at + size > this.bytes.length) {
      if (F.CHUNK_HEADER_SIZE + size > this.bytes.length) return this.writeAlone(event, values, time, size);
      at = this.makeRoom(at, size, event.timed ? time : undefined);
    }
    this.cursor[0] = this.encode(at, event, values, time);
  }

  // The hot events are specialised by hand: each is one store if its numbers take a byte apiece.

  allocNursery(address: number, size: number, type: number): void {
    const at = this.start();
    const code = this.addressCode(address);
    if (code < 0x80 && size < 0x80 && type < 0x80) {
      this.view.setInt32(at, ALLOC_NURSERY | (code << 8) | (size << 16) | (type << 24), true);
      this.cursor[0] = at + 4;
    } else this.triple(at, ALLOC_NURSERY, code, size, type);
  }

  store(object: number, offset: number, value: number): void {
    const at = this.start();
    const objectCode = this.addressCode(object);
    const valueCode = this.addressCode(value);
    if (objectCode < 0x80 && offset < 0x80 && valueCode < 0x80) {
      this.view.setInt32(at, STORE | (objectCode << 8) | (offset << 16) | (valueCode << 24), true);
      this.cursor[0] = at + 4;
    } else this.triple(at, STORE, objectCode, offset, valueCode);
  }

  rootPush(value: number): void {
    const at = this.start();
    this.single(at, ROOT_PUSH, this.addressCode(value));
  }

  rootPop(count: number): void {
    this.single(this.start(), ROOT_POP, count);
  }

  private single(at: number, opcode: number, code: number): void {
    this.view.setUint16(at, opcode | (code << 8), true);
    this.cursor[0] = code < 0x80 ? at + 2 : this.varint(at + 1, code);
  }

  private triple(at: number, opcode: number, first: number, second: number, third: number): void {
    this.bytes[at] = opcode;
    this.cursor[0] = this.varint(this.varint(this.varint(at + 1, first), second), third);
  }

  /** Where a small event goes. */
  private start(): number {
    const at = this.cursor[0];
    return at === 0 || at > this.full ? this.makeRoom(at, SMALL_EVENT_SIZE) : at;
  }

  /** Deep in a recursion, writing a chunk out could overflow the JS stack, so it waits while the buffer has room. */
  private makeRoom(at: number, size: number, time?: number): number {
    try {
      if (at !== 0 && at + size <= this.bytes.length) requireHeadroom();
    } catch {
      return at;
    }
    return this.nextChunk(time);
  }

  private nextChunk(time?: number): number {
    this.outlet.send(this.buffer);
    this.base = 0;
    this.time = time ?? Math.round(this.host.now());
    return this.buffer.begin(this.host.threadId, this.sequence++, this.time);
  }

  /** An event that is bigger than the buffer gets a chunk to itself. */
  private writeAlone(event: EventSpec, values: Values, time: number, size: number): void {
    this.outlet.send(this.buffer);
    const alone = new Encoder(ChunkBuffer.unshared(size), size, this.host, this.outlet);
    alone.sequence = this.sequence;
    const end = alone.encode(alone.nextChunk(event.timed ? time : undefined), event, values, time);
    if (end - F.CHUNK_HEADER_SIZE > F.MAX_CHUNK_LENGTH)
      return this.outlet.lose(`a ${event.name} event was too big`);
    this.sequence++;
    alone.cursor[0] = end;
    this.outlet.send(alone.buffer);
  }

  private encode(at: number, event: EventSpec, values: Values, time: number): number {
    at = this.varint(at, event.id);
    if (event.timed) {
      const elapsed = Math.max(0, time - this.time);
      this.time += elapsed;
      at = this.varint(at, elapsed);
    }
    const encodings = ENCODINGS[event.id];
    for (let i = 0; i < encodings.length; i++) {
      const value = values[i];
      if (typeof value === "string") at = this.text(at, value);
      else at = this.varint(at, encodings[i] === "address" ? this.addressCode(value) : value);
    }
    return at;
  }

  /** Odd: a zigzag count of 8-byte steps from the last such address. Even: twice a null or unaligned value. */
  private addressCode(address: number): number {
    if ((address & 7) !== 0 || address === 0) return (address >>> 0) * 2;
    const steps = (address - this.base) >> 3;
    this.base = address | 0;
    return (((steps << 1) ^ (steps >> 31)) << 1) | 1;
  }

  private varint(at: number, value: number): number {
    const { bytes } = this;
    for (; value > 0x7fffffff; value = Math.floor(value / 0x80)) bytes[at++] = value | 0x80;
    let rest = value > 0 ? value | 0 : 0;
    for (; rest >= 0x80; rest >>= 7) bytes[at++] = rest | 0x80;
    bytes[at] = rest;
    return at + 1;
  }

  private text(at: number, text: string): number {
    const encoded = encodeText(text);
    at = this.varint(at, encoded.length);
    this.bytes.set(encoded, at);
    return at + encoded.length;
  }
}
