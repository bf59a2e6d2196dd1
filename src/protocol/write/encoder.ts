// Encodes one thread's events for the logs of one level.

import { encodeText } from "../bytes.js";
import { Ev, EVENTS, type EventSpec } from "../events.js";
import * as F from "../format.js";
import type { ThreadHost } from "../log-writer.js";
import { BASE, ChunkBuffer, CURSOR } from "./buffer.js";

type Values = readonly (number | string)[];

/** The most bytes that a number takes, in any encoding. */
const NUMBER_SIZE = 8;
/** The most UTF-8 bytes for one UTF-16 code unit. */
const UNIT_SIZE = 3;
/** An opcode and three numbers. */
const SMALL_EVENT_SIZE = 4 * NUMBER_SIZE;
/** For each event, a bit for each of its fields that is an address. */
const ADDRESS_FIELDS = Int32Array.from(EVENTS, ({ fields }) =>
  fields.reduce((bits, [, kind], i) => (kind === "address" ? bits | (1 << i) : bits), 0),
);

/** Where an encoder's chunks go. */
interface ChunkOutlet {
  /** Writes out the buffer's chunk, if it has one, and clears it. */
  send(buffer: ChunkBuffer): void;
  /** Records that an event could not be logged. */
  lose(reason: string): void;
}

export class Encoder {
  private readonly bytes: Uint8Array;
  private readonly state: Int32Array;
  /** A cursor beyond this has filled the buffer. */
  readonly full: number;
  private sequence = 0;
  /** The chunk's last timestamp. */
  private time = NaN;
  /** `BASE`, as the event in the making leaves it. */
  private base = 0;

  constructor(
    readonly buffer: ChunkBuffer,
    chunkSize: number,
    private readonly host: ThreadHost,
    private readonly outlet: ChunkOutlet,
  ) {
    this.bytes = buffer.bytes;
    this.state = buffer.state;
    this.full = Math.min(chunkSize, buffer.bytes.length - SMALL_EVENT_SIZE);
  }

  write(event: EventSpec, values: Values, time: number): void {
    let size = NUMBER_SIZE * (values.length + 2);
    for (let i = 0; i < values.length; i++) {
      const value = values[i];
      if (typeof value === "string") size += UNIT_SIZE * value.length;
    }

    let at = this.state[CURSOR];
    if (at === 0 || at > this.full || at + size > this.bytes.length) {
      if (F.CHUNK_HEADER_SIZE + size > this.bytes.length) return this.writeAlone(event, values, time, size);
      at = this.nextChunk(event.timed ? time : undefined);
    }
    this.base = this.state[BASE];
    this.commit(this.encode(at, event, values, time));
    if (time > this.time) this.time = time;
  }

  // What the hot events fall back on.

  allocNursery(address: number, size: number, type: number): void {
    this.commit(this.varint(this.varint(this.address(this.start(Ev.allocNursery), address), size), type));
  }

  store(object: number, offset: number, value: number): void {
    this.commit(this.address(this.varint(this.address(this.start(Ev.store), object), offset), value));
  }

  rootPush(value: number): void {
    this.commit(this.address(this.start(Ev.rootPush), value));
  }

  rootPop(count: number): void {
    this.commit(this.varint(this.start(Ev.rootPop), count));
  }

  /** Begins a small event. Returns where its fields go. */
  private start(event: EventSpec): number {
    let at = this.state[CURSOR];
    if (at === 0 || at > this.full) at = this.nextChunk();
    this.base = this.state[BASE];
    return this.varint(at, event.id);
  }

  /** Any call before this may overflow the JS stack, and then the event has left no trace. */
  private commit(end: number): void {
    this.state[BASE] = this.base;
    this.state[CURSOR] = end;
  }

  private nextChunk(time?: number): number {
    this.outlet.send(this.buffer);
    this.time = time ?? Math.round(this.host.now());
    const at = this.buffer.begin(this.host.threadId, this.sequence, this.time);
    this.sequence++;
    return at;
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
    alone.state[CURSOR] = end;
    this.outlet.send(alone.buffer);
  }

  private encode(at: number, event: EventSpec, values: Values, time: number): number {
    at = this.varint(at, event.id);
    if (event.timed) at = this.wideVarint(at, Math.max(0, time - this.time));
    const addresses = ADDRESS_FIELDS[event.id];
    for (let i = 0; i < values.length; i++) {
      const value = values[i];
      if (typeof value === "string") at = this.text(at, value);
      else at = addresses & (1 << i) ? this.address(at, value) : this.varint(at, value);
    }
    return at;
  }

  /** Odd: a zigzag count of 8-byte steps from the last such address. Even: twice a null or unaligned value. */
  private address(at: number, address: number): number {
    if ((address & 7) !== 0 || address === 0) return this.wideVarint(at, (address >>> 0) * 2);
    const steps = (address - this.base) >> 3;
    this.base = address | 0;
    return this.varint(at, (((steps << 1) ^ (steps >> 31)) << 1) | 1);
  }

  /** Kept apart from `wideVarint`, so that V8 compiles it for integers. */
  private varint(at: number, value: number): number {
    if (value > 0x7fffffff) return this.wideVarint(at, value);
    const { bytes } = this;
    let rest = value & 0x7fffffff;
    for (; rest >= 0x80; rest >>= 7) bytes[at++] = rest | 0x80;
    bytes[at] = rest;
    return at + 1;
  }

  private wideVarint(at: number, value: number): number {
    const { bytes } = this;
    for (; value >= 0x80; value = Math.floor(value / 0x80)) bytes[at++] = value | 0x80;
    bytes[at] = value;
    return at + 1;
  }

  private text(at: number, text: string): number {
    const encoded = encodeText(text);
    at = this.varint(at, encoded.length);
    this.bytes.set(encoded, at);
    return at + encoded.length;
  }
}
