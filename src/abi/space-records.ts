// The records of the page pool, the spaces and the tracers.

import { f64, record, u32 } from "./record.js";
import { KINDS } from "./size-classes.js";

/** What a page is used for. A large object's pages hold its Ref instead, which is above all of these. */
export const Owner = { FREE: 0, BLOCK: 1, ROOTS: 2, FROZEN: 3, QUARANTINED: 4 } as const;

/** What the system holds for one unit of the arena. */
export const Backing = {
  /** Nothing, and it reads as zero. */
  NONE: 0,
  RESIDENT: 1,
  /** It was given back, and may read as anything. */
  DISCARDED: 2,
} as const;

export const Pool = record({
  usedPages: u32("space lock"),
  /** Freed pages that a checked heap does not use again yet. They count as used. */
  quarantinedPages: u32("space lock"),
  residentUnits: u32("space lock"),
  /** Pages from here up have never been handed out. */
  freshPage: u32("space lock"),
  /** No word of the bitmap below this has a free block. */
  firstWordWithBlock: u32("space lock"),
});

/** A node of the pool's index, which covers a range of pages. Each count is of pages that are *not* in the run. */
export const PoolNode = record(
  {
    beyondPrefix: u32("space lock"),
    beyondSuffix: u32("space lock"),
    beyondLongest: u32("space lock"),
    isStale: u32("space lock"),
  },
  4,
);

export const NurseryState = record({
  /** Allocation uses `size` bytes from `window`. Only a checked heap moves the window. */
  window: u32("pause"),
  size: u32("pause"),
  /** Fragments below `mutatorFragments` serve allocation, and the rest hold a split nursery's survivors. */
  mutatorFragments: u32("pause"),
  fragments: u32("pause"),
  /** Earlier fragments are used up. */
  firstFragment: u32("hint"),
  /** The objects that remain through this collection, or remained through the last. */
  retained: u32("atomic"),
  retainedBytes: u32("pause"),
  /** No object lies outside these. */
  usedStart: u32("pause"),
  usedEnd: u32("pause"),
  /** In degraded mode, one more than the bytes allocated so far. */
  degraded: u32("atomic"),
  /** The bytes to allocate in the major heap before the nursery is used again. */
  pretenureBudget: u32("hint"),
  /** The bytes allocated since a minor last found that much of the nursery had died. */
  survivalStreak: u32("pause"),
  /** The address of the fragment that takes the next survivor, or 0 if every survivor is to be promoted. */
  survivorFragment: u32("pause"),
  /** Objects in [window, allocationEnd) have survived nothing yet. */
  allocationEnd: u32("pause"),
  promotionAge: u32("constant"),
});

/** A free part of the nursery. */
export const Fragment = record({ next: u32("atomic"), end: u32("pause") }, 4);
/** A smaller gap is not made a fragment, unless the nursery is tiny. */
export const MIN_FRAGMENT_SIZE = 256;
/** The nursery records a place where a walk can start for each of these. */
export const SCAN_START_SHIFT = 13;

export const CEMENT_ENTRIES = 64;
/** Parallel tracers take the gray lock for these. */
export const CementEntry = record(
  {
    object: u32("pause"),
    count: u32("pause"),
    /** It stays cemented through the running cycle's finishing pause, so slots that point to it need no card. */
    forced: u32("pause"),
  },
  4,
);

export const BlockState = record({
  /** For each kind, the first block on the list of those with room. */
  withRoom: u32("space lock", KINDS),
  count: u32("space lock"),
  /** It rises by two with each major. A block whose own epoch is lower has not been swept since. */
  epoch: u32("pause"),
  /** The length of the list of blocks that were allocated from since the last collection. */
  youngBlocks: u32("space lock"),
  /** Since the last sweep: the latest object that was put in a gap, and the next block that may be mixed. */
  gapCursor: u32("space lock"),
  nextMixed: u32("space lock"),
});

export const Sweep = record({
  /** The sweep goes down from here to the first block, so that low blocks come first on the lists. */
  next: f64("space lock"),
  survivingBlocks: f64("space lock"),
  survivingBytes: f64("space lock"),
  /** All bytes of cells ever freed. */
  freedBytes: f64("space lock"),
});

/** What is happening to a block's objects. */
export const Move = {
  NONE: 0,
  /** The major's pause copies them out as it reaches them. */
  EVACUATE: 1,
  /** Some may have been copied out already, and left cells that forward. No pause copies any more. */
  FORWARD: 2,
  /** As FORWARD, and a pin keeps one such cell beyond the end of this major. */
  PINNED_FORWARD: 3,
} as const;

export const EvacuationState = record({
  movingBlocks: u32("pause"),
  /** Selections still to be skipped. */
  delay: u32("pause"),
});

export const LargeState = record({
  count: u32("space lock"),
  pages: u32("space lock"),
  /** The objects from here on in the list were allocated since the last sweep. */
  firstYoung: u32("space lock"),
});
export const LargeEntry = record({ ref: u32("space lock"), pages: u32("space lock") }, 4);

export const MAX_FROZEN_SEGMENTS = 5460;
export const FrozenState = record({ count: u32("space lock"), lastId: u32("space lock") });
export const FrozenEntry = record(
  {
    /** 0 until the segment holds all its objects. */
    id: u32("space lock"),
    address: u32("space lock"),
    size: u32("space lock"),
  },
  4,
);

/** A cell allocator's place in one block. An allocator has one run for each kind of cell. */
export const Run = record(
  {
    cursor: u32("owner"),
    limit: u32("owner"),
    cellSize: u32("owner"),
    /**
     * If this is not 0 the run is open. Its free cells are then zeroed, and every cell from here to the cursor holds an
     * object, though it may lack its bits. Each pause begins by closing every run, which sets those.
     */
    unrecorded: u32("owner"),
  },
  16,
);
export const Allocator = record({
  runs: u32("owner", (KINDS * Run.BYTES) / 4),
  /** All bytes of cells that it has ever taken. */
  takenBytes: f64("owner"),
  hasOpenRuns: u32("owner"),
});

export const MAX_OFFER = 224;
export const MAX_MOVE_RECORDS = 256;

/** A tracer's context. It belongs to the thread that holds its lock, or in a pause to the collecting thread. */
export const Tracer = record({
  /** As a `LockWord`. */
  lock: u32("atomic"),
  grayTop: u32("owner"),
  grayBase: u32("constant"),
  grayLimit: u32("constant"),
  /** Bits of `Mode`. */
  mode: u32("owner"),
  /** The address of the cell allocator that it copies with. */
  allocator: u32("constant"),
  /** The kernel adds to these two as one 64-bit number. */
  promotedBytes: u32("owner"),
  cellBytes: u32("owner"),
  scanned: u32("owner"),
  /** While it scans the cells on cards: their size, and whether it passes over white ones. */
  cellStride: u32("owner"),
  markedOnly: u32("owner"),
  /** Values up to this far above the nursery's start are worth a look in this mode. */
  spanSeen: u32("owner"),
  /** The kernel stores here what it read only to have it in the cache, so that no compiler drops the reads. */
  fetched: u32("owner"),
  /** In a parallel drain: it is not out of work. */
  busy: u32("gray lock"),
  /** In the first context only: something is on the overflow cards. */
  overflowed: u32("hint"),
  /** Gray objects on offer to other tracers. */
  offered: u32("gray lock"),
  offer: u32("gray lock", MAX_OFFER),
  /** Pairs of a source and its copy, or of a slot plus one and its new value, which nobody has been told of yet. */
  recorded: u32("owner"),
  records: u32("owner", 2 * MAX_MOVE_RECORDS),
});

/** What the kernel does by itself. It hands every other slot to the tracer's `visit`. */
export const Mode = {
  /** Copy young objects. */
  COPY: 1,
  /** Every copy goes to the major heap and is recorded nowhere, so the specialised loop can make it. */
  PLAIN_COPY: 2,
  /** Copies start white. */
  COPY_WHITE: 4,
  /** Look at old targets at all. */
  SEE_OLD: 8,
  /** Mark white old targets. */
  MARK: 16,
  /** Some blocks are being emptied, so look up each old target's block. */
  MOVING: 32,
  /** Other tracers are at work. */
  ATOMIC: 64,
  /** Leave white old targets to the concurrent marker, on mod-union cards. */
  FEED_MARKER: 128,
  /** Record each copy and each rewritten slot. */
  RECORD: 256,
  /** A forwarding word does not prove that the copy has been reached. */
  RESTARTED: 512,
} as const;

/** A gray entry with this bit is the address from which to go on with a large array. */
export const GRAY_SLICE = 1;
/** Longer runs of slots are scanned in slices, so that no step is long and no array floods the gray stack. */
export const SLICE_SIZE = 8192;

/** The kernel counts its visits to each chunk of the nursery, and fetches a chunk into the cache after so many. */
export const CHUNK_SHIFT = 11;
export const CHUNK_SIZE = 1 << CHUNK_SHIFT;
export const VISITS_TO_FETCH = 2;

export const ParallelState = record({
  /** Collector workers may join the drain. */
  open: u32("atomic"),
  joined: u32("gray lock"),
  /** Tracers that are not out of work. Once it is 0 there is no offer either, since a tracer takes back its own. */
  busy: u32("gray lock"),
  /** Incremented by each offer and at the end, for idle tracers to wait on. */
  news: u32("atomic"),
  /** A tracer was cut short, so the trace is incomplete. */
  failed: u32("atomic"),
});
