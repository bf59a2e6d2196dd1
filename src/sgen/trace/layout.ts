// The records that `trace.wat` shares with the TypeScript around it. Offsets are in bytes.

// A tracer's context. Only the thread that is using the tracer touches it.
export const CTX_GRAY_TOP = 0;
export const CTX_GRAY_BASE = 4;
export const CTX_GRAY_LIMIT = 8;
export const CTX_MODE = 12;
/** The address of the cell allocator that promotion uses. */
export const CTX_ALLOCATOR = 16;
/** Counts that the kernel adds to, and the tracer collects. It adds to the last two as one 64-bit number. */
export const CTX_SCANNED = 20;
export const CTX_PROMOTED_BYTES = 24;
export const CTX_CELL_BYTES = 28;
/** Gray objects on offer to other tracers, under the gray pool's lock. */
export const CTX_OFFERED = 32;
/** Atomic: the slot + 1 of the thread that is using the tracer. */
export const CTX_OWNER = 36;
/** In a parallel phase, under the same lock: the tracer is not out of work. */
export const CTX_BUSY = 40;
/** In the first context only: something is on the overflow cards. */
export const CTX_OVERFLOWED = 44;
/** While it scans the cells on cards: their size, and whether white ones are passed over. */
export const CTX_CELL_STRIDE = 48;
export const CTX_MARKED_ONLY = 52;
/** Values up to this far above the nursery's start are worth a look in this mode. */
export const CTX_SPAN_SEEN = 56;
/** Where the kernel puts what it read only to have it in the cache, so that no compiler drops the reads. */
export const CTX_FETCHED = 60;
export const CTX_OFFER = 64;
export const CTX_SIZE = 1024;

// CTX_MODE. Whatever no bit provides for goes to the tracer's `visit`.
/** Copy young objects to the major heap. */
export const MODE_PROMOTE = 1;
/** Copies start white. */
export const MODE_COPY_WHITE = 2;
/** Look at old targets at all. */
export const MODE_SEE_OLD = 4;
/** Mark white old targets. */
export const MODE_MARK = 8;
/** Some blocks are being emptied, so look up each old target's. */
export const MODE_MOVING = 16;
/** Other tracers are at work. */
export const MODE_ATOMIC = 32;
/** Leave white old targets to the concurrent marker, on mod-union cards. */
export const MODE_FEED_MARKER = 64;

/** A gray entry with this bit is not an object, but the address from which to go on with a large array. */
export const GRAY_SLICE = 1;
/** Longer runs of slots are scanned in slices, so that no step is long and no array floods the gray stack. */
export const SLICE_SIZE = 8192;

/** The kernel counts its visits to each chunk of the nursery, and fetches one into the cache after so many. */
export const CHUNK_SHIFT = 11;
export const CHUNK_SIZE = 1 << CHUNK_SHIFT;
export const VISITS_TO_FETCH = 2;

/** In a block's kind: its objects have no references, so marking one need not touch it. */
export const LEAF_KIND = 32;

// A cell allocator's place in one block, for each kind of cell.
export const RUN_CURSOR = 0;
export const RUN_LIMIT = 4;
export const RUN_CELL_SIZE = 8;
export const RUN_SHIFT = 4;
