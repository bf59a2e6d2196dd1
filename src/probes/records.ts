// An event on its way to another thread: id, thread, timestamp, a count, then the values, all as varints.
// A client's probe, and any event with text, has the bytes of its arguments' JSON instead of values.

import { PROBE_CHUNK_SIZE } from "../abi/table-records.js";
import { decodeText, encodeText } from "../protocol/bytes.js";
import { EVENTS } from "../protocol/events.js";
import type { ProbeValue } from "./firings.js";

type RecordVisitor = (id: number, values: ProbeValue[], thread: number, timestamp: number) => void;

let scratch: Uint8Array | undefined;

const NUMERIC = EVENTS.map(({ fields }) => fields.every(([, kind]) => kind !== "string"));
const isNumeric = (id: number): boolean => NUMERIC[id] === true;

function put(bytes: Uint8Array, at: number, value: number): number {
  for (; value > 0x7f; value = Math.floor(value / 0x80)) bytes[at++] = (value & 0x7f) | 0x80;
  bytes[at] = value;
  return at + 1;
}

/** The result is good until the next call. The limits on a client's arguments keep it within a chunk. */
export function encodeRecord(
  id: number,
  values: readonly ProbeValue[],
  thread: number,
  timestamp: number,
): Uint8Array {
  const bytes = (scratch ??= new Uint8Array(PROBE_CHUNK_SIZE));
  let at = put(bytes, put(bytes, put(bytes, 0, id), thread), timestamp);
  if (isNumeric(id)) {
    const count = EVENTS[id].fields.length;
    at = put(bytes, at, count);
    for (let i = 0; i < count; i++) at = put(bytes, at, values[i] as number);
  } else {
    const json = encodeText(JSON.stringify(values));
    at = put(bytes, at, json.length);
    bytes.set(json, at);
    at += json.length;
  }
  return bytes.subarray(0, at);
}

export function decodeRecords(bytes: Uint8Array, visit: RecordVisitor): void {
  let at = 0;
  const next = (): number => {
    let value = 0;
    for (let scale = 1; ; scale *= 0x80) {
      const byte = bytes[at++];
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
  };
  while (at < bytes.length) {
    const id = next();
    const thread = next();
    const timestamp = next();
    const count = next();
    let values: ProbeValue[] = [];
    if (isNumeric(id)) while (values.length < count) values.push(next());
    else values = JSON.parse(decodeText(bytes.subarray(at, (at += count)))) as ProbeValue[];
    visit(id, values, thread, timestamp);
  }
}
