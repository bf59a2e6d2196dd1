// Turns the payload of an events chunk into events.

import { decodeText } from "../bytes.js";
import { Ev, type EventSpec, type LoggedType } from "../events.js";
import { ENCODINGS, type TableEntry } from "../format.js";
import { parseType } from "./header.js";
import { DISCARDED, SpecTable, type Decoding } from "./table.js";
import type { LogEvent, LogVisitor } from "./types.js";

const VARINT = ENCODINGS.indexOf("varint");
const STRING = ENCODINGS.indexOf("string");
/** Eight bytes hold 56 bits. */
const MAX_VARINT_SCALE = 2 ** 49;

class EventRecord implements LogEvent {
  spec: EventSpec = Ev.locked;
  readonly values = new Float64Array(DISCARDED + 1);
  readonly texts = new Array<string>(DISCARDED + 1).fill("");
  thread = 0;
  timestamp = 0;
  number = 0;
  epoch = 0;
}

export class EventDecoder {
  readonly types = new Map<number, LoggedType>();
  /** The caller sets its thread, timestamp and epoch from each chunk's header. */
  readonly event = new EventRecord();
  /**
   * A heap uses an id again once its type's domain is unloaded. Here an id must mean one type for the whole log, so
   * such a type gets a free one. This maps the logged ids that differ to those.
   */
  private readonly renumbered = new Map<number, number>();
  private readonly idsByDefinition = new Map<string, number>();
  private readonly specs = new SpecTable();
  private table: Decoding[] = [];
  /** Where the last out-of-line read ended: past the payload, if what it read was malformed. */
  private next = 0;

  constructor(private readonly visitor: LogVisitor) {}

  useTable(entries: readonly TableEntry[]): void {
    this.table = entries.map((entry) => this.specs.resolve(entry));
  }

  /** Returns false if the definition is malformed. */
  defineType(loggedId: number, json: string): boolean {
    const { types, renumbered, idsByDefinition } = this;
    let id = idsByDefinition.get(json);
    if (id === undefined) {
      const type = parseType(json);
      if (!type) return false;
      id = types.has(loggedId) ? types.size + 1 : loggedId;
      while (types.has(id)) id++;
      types.set(id, type);
      idsByDefinition.set(json, id);
    }
    if (id === loggedId) renumbered.delete(loggedId);
    else renumbered.set(loggedId, id);
    return true;
  }

  /** Visits the payload's events. False if it is malformed. One-byte numbers are read inline, for speed. */
  decode(bytes: Uint8Array): boolean {
    const { event, table, visitor, renumbered } = this;
    const { values } = event;
    const end = bytes.length;
    let base = 0;
    for (let at = 0; at < end;) {
      let opcode = bytes[at++];
      if (opcode >= 0x80) {
        opcode = this.varint(bytes, at - 1);
        at = this.next;
      }
      if (opcode >= table.length) return false;
      const { spec, timed, encodings, places, typePlaces, partial } = table[opcode];
      if (partial) {
        values.fill(0);
        event.texts.fill("");
      }
      if (timed) {
        event.timestamp += this.varint(bytes, at);
        at = this.next;
      }
      for (let field = 0; field < encodings.length; field++) {
        if (at >= end) return false;
        const encoding = encodings[field];
        if (encoding === STRING) {
          values[places[field]] = 0;
          event.texts[places[field]] = this.text(bytes, at);
          at = this.next;
          continue;
        }
        let code = bytes[at++];
        if (code >= 0x80) {
          code = this.varint(bytes, at - 1);
          at = this.next;
        }
        if (encoding === VARINT) values[places[field]] = code;
        else if ((code & 1) === 0) values[places[field]] = (code / 2) >>> 0;
        else {
          base = (base + (((code >>> 2) ^ -((code >>> 1) & 1)) << 3)) | 0;
          values[places[field]] = base >>> 0;
        }
      }
      if (at > end) return false;
      if (spec === Ev.typeDefine && !this.defineType(values[0], event.texts[1])) return false;
      if (renumbered.size > 0) {
        for (const place of spec === Ev.typeDefine ? [0] : typePlaces)
          values[place] = renumbered.get(values[place]) ?? values[place];
      }
      event.spec = spec;
      event.number++;
      visitor.event(event);
      if (visitor.done) break;
    }
    return true;
  }

  private varint(bytes: Uint8Array, at: number): number {
    let value = 0;
    for (let scale = 1; at < bytes.length && scale <= MAX_VARINT_SCALE; scale *= 0x80) {
      const byte = bytes[at++];
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) {
        this.next = at;
        return value;
      }
    }
    this.next = bytes.length + 1;
    return 0;
  }

  private text(bytes: Uint8Array, at: number): string {
    const length = this.varint(bytes, at);
    const start = this.next;
    this.next = Math.min(start + length, bytes.length + 1);
    return this.next > bytes.length ? "" : decodeText(bytes.subarray(start, this.next));
  }
}
