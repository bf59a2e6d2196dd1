import CRC32 from "crc-32";

/** The CRC-32 of `bytes[start, end)`, as in gzip. `previous` is the checksum of the bytes before them. */
export function crc32(bytes: Uint8Array, start: number, end: number, previous = 0): number {
  return CRC32.buf(bytes.subarray(start, end), previous) >>> 0;
}
