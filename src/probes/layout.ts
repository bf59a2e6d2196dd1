// The probes' part of the shared memory. Every write holds the region's lock. A plain read without it is a hint.

import { KIB, MAX_THREADS, MIB, type Region } from "../memory/geometry.js";

/** The collector's events and all clients' probes together. */
export const MAX_PROBES = 1024;
/** Words in a set of thread slots. */
export const SET_WORDS = MAX_THREADS / 32;

export const CHUNK_SIZE = 64 * KIB;
export const CHUNKS = 256;

/** Words of `header`. Chunks are numbered from 1, and 0 is none. */
export const Header = {
  declaredLength: 0,
  freeChunk: 1,
  chunksTouched: 2,
  chunksInUse: 3,
  words: 4,
} as const;
/** Words of a thread's record in `inboxes`. `signal` changes, with a notify, when the inbox stops being empty. */
export const Inbox = { first: 0, last: 1, chunks: 2, lost: 3, signal: 4, words: 5 } as const;
/** Words of a chunk's record in `chunks`. */
export const Chunk = { next: 0, used: 1, words: 2 } as const;

const DECLARATION_BYTES = 512 * KIB;
export const PROBE_REGION_SIZE = MIB + CHUNKS * CHUNK_SIZE;

export interface SharedProbes {
  readonly header: Int32Array;
  /** For each probe, how many threads listen to it on all threads... */
  readonly audienceSizes: Uint8Array;
  /** ...and the set of their slots. */
  readonly audiences: Int32Array;
  readonly inboxes: Int32Array;
  readonly chunks: Int32Array;
  /** Clients' probes in the order of their ids, each a line of JSON in ASCII. */
  readonly declarations: Uint8Array;
  readonly pool: Uint8Array;
}

export function viewRegion(buffer: SharedArrayBuffer, region: Region): SharedProbes {
  let end = region.start;
  const take = (size: number): number => (end += size) - size;
  const words = (count: number): Int32Array => new Int32Array(buffer, take(count * 4), count);
  const bytes = (count: number): Uint8Array => new Uint8Array(buffer, take(count), count);
  return {
    header: words(Header.words),
    audienceSizes: bytes(MAX_PROBES),
    audiences: words(MAX_PROBES * SET_WORDS),
    inboxes: words(MAX_THREADS * Inbox.words),
    chunks: words((CHUNKS + 1) * Chunk.words),
    declarations: bytes(DECLARATION_BYTES),
    pool: bytes(CHUNKS * CHUNK_SIZE),
  };
}
