// CRC-32, as in gzip and PNG.

import { builtin } from "../platform/node.js";

const POLYNOMIAL = 0xedb88320;
/** Below this, the call into Node costs more than it saves. */
const NATIVE_FROM = 128;

const TABLE = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ POLYNOMIAL : crc >>> 1;
  return crc;
});

let native: ((bytes: Uint8Array, previous: number) => number) | undefined;

/** The checksum of `bytes[start, end)`, going on from that of the bytes before. */
export function crc32(bytes: Uint8Array, start: number, end: number, previous = 0): number {
  if (end - start >= NATIVE_FROM) {
    native ??= builtin("node:zlib")?.crc32;
    if (native) return native(bytes.subarray(start, end), previous);
  }
  return portableCrc32(bytes, start, end, previous);
}

export function portableCrc32(bytes: Uint8Array, start: number, end: number, previous = 0): number {
  let crc = ~previous;
  for (let i = start; i < end; i++) crc = TABLE[(crc ^ bytes[i]) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}
