// Wraps a header or a payload as the format asks.

import { encodeText, viewOf } from "../bytes.js";
import { crc32 } from "../checksum.js";
import * as F from "../format.js";

export function fileHeader(header: F.StoredHeader): Uint8Array {
  const bytes = after(F.PREAMBLE_SIZE, encodeText(JSON.stringify(header)));
  const view = viewOf(bytes);
  bytes.set(F.MAGIC);
  view.setUint16(F.FILE_MAJOR, F.MAJOR_VERSION, true);
  view.setUint16(F.FILE_MINOR, F.MINOR_VERSION, true);
  view.setUint32(F.FILE_LENGTH, bytes.length - F.PREAMBLE_SIZE, true);
  const checksum = crc32(bytes, F.PREAMBLE_SIZE, bytes.length, crc32(bytes, 0, F.FILE_CHECKSUM));
  view.setUint32(F.FILE_CHECKSUM, checksum, true);
  return bytes;
}

/** Completes the header of a chunk whose payload is in place. `view` starts where `chunk` does. */
export function sealChunk(chunk: Uint8Array, kind: number, view = viewOf(chunk)): Uint8Array {
  view.setUint32(0, F.CHUNK_MARKER, true);
  view.setUint32(F.CHUNK_KIND, kind, true);
  view.setUint32(F.CHUNK_LENGTH, chunk.length - F.CHUNK_HEADER_SIZE, true);
  view.setUint32(F.CHUNK_PAYLOAD_CHECKSUM, crc32(chunk, F.CHUNK_HEADER_SIZE, chunk.length), true);
  view.setUint32(F.CHUNK_HEADER_CHECKSUM, crc32(chunk, 0, F.CHUNK_HEADER_CHECKSUM), true);
  return chunk;
}

/** A chunk that belongs to no thread. */
export function plainChunk(kind: number, payload: Uint8Array = new Uint8Array()): Uint8Array {
  return sealChunk(after(F.CHUNK_HEADER_SIZE, payload), kind);
}

export function gapChunk(reason: string): Uint8Array {
  return plainChunk(F.ChunkKind.gap, encodeText(reason));
}

function after(headerSize: number, payload: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(headerSize + payload.length);
  bytes.set(payload, headerSize);
  return bytes;
}
