// The event table makes a header most of a short log, so a cut may well fall inside it.

import { decodeText } from "../../protocol/bytes.js";
import { ChunkKind, PREAMBLE_SIZE, type StoredHeader } from "../../protocol/format.js";
import { fileHeader, plainChunk } from "../../protocol/write/framing.js";

const TABLE_KEY = ',"events":[';
const SPACE = 0x20;

/** Whether all that follows the preamble is JSON text. Chunks there would mean that the header's length is wrong. */
export function isOnlyHeader(bytes: Uint8Array): boolean {
  return bytes.subarray(PREAMBLE_SIZE).every((byte) => byte >= SPACE);
}

/** A log of the same heap with no events, if the cut spared all that comes before the event table. */
export function emptyLogLike(cutHeader: Uint8Array): Uint8Array | undefined {
  const text = decodeText(cutHeader.subarray(PREAMBLE_SIZE));
  const table = text.indexOf(TABLE_KEY);
  if (table < 0) return undefined;
  try {
    const header = JSON.parse(`${text.slice(0, table)}${TABLE_KEY}]}`) as StoredHeader;
    return Buffer.concat([fileHeader(header), plainChunk(ChunkKind.end)]);
  } catch {
    return undefined;
  }
}
