// The records of the tables beside the heap: names, roots, finalizers, probes and logs.

import { KIB, MAX_THREADS } from "./geometry.js";
import { f64, record, u32, u8 } from "./record.js";

/**
 * The directory is a list of lines of JSON in one half of its text. Lines are appended, and never change. Removing any
 * writes the rest into the other half, and begins a new generation, whose lowest bit is the half in use.
 */
export const DirectoryState = record({ generation: u32("atomic"), used: u32("atomic", 2) });

export const MAX_RANGES = 21844;
export const RangeState = record({ count: u32("tables lock"), version: u32("tables lock") });
export const RangeEntry = record(
  { address: u32("tables lock"), slots: u32("tables lock"), kind: u32("tables lock") },
  4,
);

export const HANDLES_PER_GROUP = 64;
export const HandleState = record({
  entriesUsed: u32("tables lock"),
  /** The first free entry plus one. Any thread pushes, but only the lock's holder pops, which rules out ABA. */
  firstFree: u32("atomic"),
  count: u32("atomic"),
  toggles: u32("atomic"),
});
export const HandleEntry = record(
  {
    /** In a free entry, the next free one plus one. */
    target: u32("owner"),
    /** From the top: the generation, seven bits for a local handle's thread slot plus one, and three for the kind plus one. */
    meta: u32("atomic"),
  },
  4,
);

export const FinalizerState = record({
  registered: u32("atomic"),
  /** Registered objects before this index were old at the last collection, so a minor passes over them. */
  firstYoung: u32("pause"),
  /** The length of the queue. An entry is a Ref, plus one if its finalizer is critical, or 0 once it has been taken. */
  queued: u32("pause"),
  /** The ordinary and the critical entries that have not been taken. */
  pending: u32("atomic", 2),
});

/** The collector's events and all clients' probes together. */
export const MAX_PROBES = 1024;
/** Words in a set of thread slots. */
export const SLOT_SET_WORDS = MAX_THREADS / 32;
export const PROBE_CHUNK_SIZE = 64 * KIB;
export const MAX_PROBE_CHUNKS = 256;

/** Events on their way to another thread's listeners wait in chunks, which are numbered from 1. */
export const ProbeState = record({
  declaredLength: u32("atomic"),
  freeChunk: u32("probes lock"),
  chunksTouched: u32("probes lock"),
  chunksInUse: u32("probes lock"),
  /** For each probe, the set of threads that listen to it on all threads, and the size of that set. */
  audiences: u32("probes lock", MAX_PROBES * SLOT_SET_WORDS),
  audienceSizes: u8("probes lock", MAX_PROBES),
});
export const Inbox = record(
  {
    first: u32("probes lock"),
    last: u32("probes lock"),
    chunks: u32("probes lock"),
    lost: u32("atomic"),
    /** Incremented before the first record goes into each chunk. */
    signal: u32("atomic"),
  },
  4,
);
export const ProbeChunk = record({ next: u32("probes lock"), used: u32("probes lock") }, 4);

export const RECORDER_RING_SIZE = 512 * KIB;
/** The flight recorder. An event that starts near the end of the ring runs on beyond it, so that each is in one piece. */
export const Recorder = record({
  /** All bytes ever written, modulo 2^32. */
  written: u32("atomic"),
  wrapped: u32("hint"),
  ring: u8("owner", RECORDER_RING_SIZE + 8 * KIB),
});

export const MAX_LOGS = 8;
/** The state of one log. */
export const LogState = record(
  {
    /** Nothing more is written to it. */
    stopped: f64("log lock"),
    /** The rotated file in use, and the bytes of events that it has. */
    fileNumber: f64("log lock"),
    fileBytes: f64("log lock"),
    /** Chunks that a sink's spool had no room for, since it was last emptied. */
    lostChunks: f64("log lock"),
    /** The inode of the file in use, or 0 until a thread has opened it. */
    fileInode: f64("log lock"),
  },
  8,
);

/** What a heap's logs share. Each length counts the bytes in use of the area of that name. */
export const LogSetState = record({
  planLength: f64("constant"),
  typesLength: f64("log lock"),
  spoolLength: f64("log lock"),
  failuresLength: f64("log lock"),
  /** Odd while the world is stopped. */
  epoch: f64("pause"),
  logs: f64("log lock", (MAX_LOGS * LogState.BYTES) / 8),
  failures: u8("log lock", 20 * KIB),
  plan: u8("constant", 40 * KIB),
});

/**
 * The areas that follow a `LogSetState`, in parts of what is left of its region. The last two are shared out among the
 * thread slots, as a buffer for each level.
 */
export const LOG_AREAS = { types: 4 / 24, spool: 8 / 24, light: 2 / 24, full: 10 / 24 } as const;
