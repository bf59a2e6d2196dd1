// The byte layout of a log, as docs/log-format.md specifies it. Fixed-width numbers are little-endian.

import type { EventSpec, FieldKind } from "./events.js";
import type { HeapInfo, LogLevel } from "./log-writer.js";

/** A reader refuses a newer major version. A minor one only adds what a reader can skip. */
export const MAJOR_VERSION = 1;
export const MINOR_VERSION = 1;

/** "\x89SGENLOG" */
export const MAGIC = Uint8Array.of(0x89, 0x53, 0x47, 0x45, 0x4e, 0x4c, 0x4f, 0x47);

// A file's preamble, as byte offsets. The header's JSON follows it.
export const FILE_MAJOR = 8;
export const FILE_MINOR = 10;
export const FILE_LENGTH = 12;
/** The checksum of the preamble's other bytes and the JSON. */
export const FILE_CHECKSUM = 16;
export const PREAMBLE_SIZE = 20;
export const MAX_HEADER_LENGTH = 1 << 20;

/** "\x8aSGC", at the start of every chunk. A reader looks for it to get past damage. */
export const CHUNK_MARKER = 0x4347538a;

// A chunk's header, as byte offsets. The payload follows it.
export const CHUNK_KIND = 4;
export const CHUNK_LENGTH = 8;
export const CHUNK_THREAD = 12;
export const CHUNK_SEQUENCE = 16;
export const CHUNK_EPOCH = 20;
export const CHUNK_TIME = 24;
export const CHUNK_PAYLOAD_CHECKSUM = 32;
/** The checksum of the header's earlier bytes. It lets a reader reject a damaged length before using it. */
export const CHUNK_HEADER_CHECKSUM = 36;
export const CHUNK_HEADER_SIZE = 40;
export const MAX_CHUNK_LENGTH = 16 << 20;

export const ChunkKind = {
  /** Whole events of one thread. */
  events: 1,
  /** Lines of `id definition`: the types that earlier files defined. */
  types: 2,
  /** Events are missing here. The payload says why. */
  gap: 3,
  /** The log goes on in the next file. */
  continued: 4,
  /** The heap was closed. */
  end: 5,
} as const;

/** All that a reader needs to know of a field in order to skip it. There will be no others in version 1. */
export const ENCODINGS = ["varint", "address", "string"] as const;
export type Encoding = (typeof ENCODINGS)[number];

export interface TableEntry {
  readonly name: string;
  readonly timed: boolean;
  readonly level: string;
  readonly fields: readonly (readonly [name: string, encoding: Encoding, kind: FieldKind])[];
}

/** A file's header. */
export interface StoredHeader {
  /** The same in every file of one log. */
  readonly id: string;
  /** Rotated files count from 0. */
  readonly file: number;
  /** The process whose log this is. While it lives, nothing replaces the file. */
  readonly owner: number;
  readonly level: LogLevel;
  readonly heap: HeapInfo;
  readonly events: readonly TableEntry[];
}

export function encodingOf(kind: FieldKind): Encoding {
  return ENCODINGS.find((encoding) => encoding === kind) ?? "varint";
}

export function tableEntry({ name, timed, level, fields }: EventSpec): TableEntry {
  return { name, timed, level, fields: fields.map(([field, kind]) => [field, encodingOf(kind), kind]) };
}
