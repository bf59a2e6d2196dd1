// Where everything is. From address 0 come the client's prefix, the side tables in the order below, the nursery, and
// the arena of pages. All of it starts as zero, and only touched pages cost anything.

import {
  ADDRESS_SPACE,
  alignDown,
  alignUp,
  BLOCK_SIZE,
  CARD_SIZE,
  KIB,
  MAX_THREADS,
  MIB,
  PAGE_SIZE,
  type Region,
  SUMMARY_SHIFT,
  WASM_PAGE_SIZE,
} from "./geometry.js";
import * as H from "./heap-records.js";
import { MAX_TYPES, MIN_OBJECT_SIZE, Vtable } from "./object.js";
import { type Field, LINE_PAIR, type RecordLayout, u16, u32, u8, WIDTHS } from "./record.js";
import { CLASS_BY_SIZE, LEAF_KIND } from "./size-classes.js";
import * as S from "./space-records.js";
import * as T from "./table-records.js";

/** The numbers on which a heap's layout depends. Sizes are bytes. */
export interface Dimensions {
  /** The client's prefix. */
  readonly reserve: number;
  /** Moves the objects up by so many arena units, so that two checked heaps do not hand out the same addresses. */
  readonly skew: number;
  readonly nurserySpan: number;
  readonly hasAges: boolean;
  readonly arenaSize: number;
  readonly tracers: number;
  readonly grayStackSize: number;
  /** All threads' precise and conservative stacks together. */
  readonly stacksSize: number;
  readonly handles: number;
  readonly finalizable: number;
  readonly directorySize: number;
  readonly probeChunks: number;
  readonly hasLog: boolean;
  readonly movesPages: boolean;
  readonly hasGraves: boolean;
}

/** A word of the page pool's bitmap covers this much. */
export const ARENA_UNIT = 32 * PAGE_SIZE;
/** Where pages can move, this much at the arena's end is never allocated, so that a compaction has room to work in. */
export const ARENA_SPARE = 2 * ARENA_UNIT;
/** Keeps the end of every object, and a little beyond, within 32 bits. */
const LAST_ADDRESS = ADDRESS_SPACE - 2 * ARENA_UNIT;

/** A table's element, and how many it has. */
type Table = readonly [element: RecordLayout | Field, count: number];

/** The number of leaves in the pool's index, each of which covers an arena unit. */
export function poolLeaves(arenaSize: number): number {
  return 2 ** Math.ceil(Math.log2(Math.max(1, arenaSize / ARENA_UNIT)));
}

/** Every side table. Those that are indexed by address cover everything below `span`. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the keys are the type
export function tablesOf(d: Dimensions, span: number) {
  const [cards, blocks, pages] = [span / CARD_SIZE, span / BLOCK_SIZE, span / PAGE_SIZE];
  const summaries = alignUp(span / 2 ** SUMMARY_SHIFT, 64);
  const youngObjects = d.nurserySpan / MIN_OBJECT_SIZE;
  return {
    header: [H.Header, 1],
    signals: [H.Signals, 1],
    breakage: [H.Breakage, 1],
    locks: [H.LockWord, H.LOCKS.length],
    collection: [H.Collection, 1],
    cycle: [H.Cycle, 1],
    compaction: [H.Compaction, 1],
    counters: [H.Counters, 1],
    tallies: [H.Tallies, 1],
    pool: [S.Pool, 1],
    nursery: [S.NurseryState, 1],
    blocks: [S.BlockState, 1],
    sweep: [S.Sweep, 1],
    evacuation: [S.EvacuationState, 1],
    large: [S.LargeState, 1],
    frozen: [S.FrozenState, 1],
    parallel: [S.ParallelState, 1],
    directory: [T.DirectoryState, 1],
    ranges: [T.RangeState, 1],
    handles: [T.HandleState, 1],
    finalizers: [T.FinalizerState, 1],
    cementTable: [S.CementEntry, S.CEMENT_ENTRIES],
    /** The size class by object size, and by size class the cell size and 2^32 divided by it, rounded up. */
    sizeClasses: [u8("constant"), CLASS_BY_SIZE.length],
    cellSizes: [u32("constant"), LEAF_KIND],
    cellReciprocals: [u32("constant"), LEAF_KIND],
    threads: [H.Thread, MAX_THREADS],
    lateness: [H.Delays, MAX_THREADS],
    stacks: [u8("owner"), d.stacksSize],

    /** The tracers' allocators come first, and then the threads'. */
    allocators: [S.Allocator, d.tracers + MAX_THREADS],
    pauseTracers: [S.Tracer, d.tracers],
    markers: [S.Tracer, d.tracers],
    pauseGrayStacks: [u8("owner"), d.tracers * d.grayStackSize],
    markerGrayStacks: [u8("owner"), d.tracers * d.grayStackSize],

    vtables: [Vtable, MAX_TYPES],
    directoryText: [u8("tables lock"), d.directorySize],
    rangeEntries: [T.RangeEntry, T.MAX_RANGES],
    handleEntries: [T.HandleEntry, d.handles],
    /** A minor looks only at the groups of handles that are flagged here. */
    youngHandleGroups: [u8("hint"), d.handles / T.HANDLES_PER_GROUP],
    finalizable: [u32("owner"), d.finalizable],
    finalizerQueue: [u32("atomic"), d.finalizable],

    fragments: [S.Fragment, Math.ceil(d.nurserySpan / S.MIN_FRAGMENT_SIZE) + 128],
    scanStarts: [u32("hint"), (d.nurserySpan >>> S.SCAN_START_SHIFT) + 1],
    chunkVisits: [u8("hint"), Math.ceil(d.nurserySpan / S.CHUNK_SIZE)],
    retainedObjects: [u32("pause"), youngObjects],
    ages: [u8("pause"), d.hasAges ? youngObjects : 0],

    /** One of `Owner` for each page. */
    pageOwners: [u32("space lock"), pages],
    poolBitmap: [u32("space lock"), poolLeaves(d.arenaSize)],
    poolIndex: [S.PoolNode, 2 * poolLeaves(d.arenaSize)],
    /** One of `Backing` for each unit of the arena. */
    backing: [u8("space lock"), poolLeaves(d.arenaSize)],
    /** While pages move: where each goes, plus one once it has been copied, and a bit for each slot still to update. */
    pageTargets: [u32("pause"), d.movesPages ? pages : 0],
    staleSlots: [u8("pause"), d.movesPages ? span / 32 : 0],
    /** For each granule, the type of the last object there, and above it the number of its last collection. */
    graves: [u32("pause"), d.hasGraves ? span / MIN_OBJECT_SIZE : 0],
    largeObjects: [S.LargeEntry, pages / 2],
    frozenSegments: [S.FrozenEntry, S.MAX_FROZEN_SEGMENTS],
    blockKinds: [u8("space lock"), blocks],
    blockEpochs: [u32("atomic"), blocks],
    blockLinks: [u32("space lock"), blocks],
    blockLiveCells: [u16("space lock"), blocks],
    youngBlocks: [u32("space lock"), blocks],
    /** One of `Move` for each block, and the list of those for which it is not NONE. */
    blockMoves: [u8("pause"), blocks],
    movingBlocks: [u32("pause"), blocks],
    blockPenalties: [u8("pause"), blocks],

    /** A bit for each granule. A word belongs to whoever allocates from its block, or sweeps it. */
    allocatedBits: [u32("owner"), cards],
    whiteBits: [u32("owner"), cards],
    /** The write barrier dirties these, and each collection takes them. */
    cards: [u8("hint"), cards],
    cardsSummary: [u8("hint"), summaries],
    /** Cards that the concurrent marker has yet to look at again. */
    modUnionCards: [u8("gray lock"), cards],
    modUnionCardsSummary: [u8("gray lock"), summaries],
    /** Cards that only a cycle's finishing pause can deal with. */
    deferredCards: [u8("hint"), cards],
    deferredCardsSummary: [u8("hint"), summaries],
    /** Gray objects that did not fit on a stack in a pause. */
    overflowCards: [u8("gray lock"), cards],
    overflowCardsSummary: [u8("gray lock"), summaries],

    probes: [T.ProbeState, 1],
    inboxes: [T.Inbox, MAX_THREADS],
    probeChunks: [T.ProbeChunk, d.probeChunks + 1],
    /** Clients' probes in the order of their ids, each a line of JSON. */
    probeDeclarations: [u8("probes lock"), 512 * KIB],
    probeChunkBytes: [u8("probes lock"), d.probeChunks * T.PROBE_CHUNK_SIZE],
    recorder: [T.Recorder, 1],
    /** Each is a `LogSetState`, followed by its areas. */
    log: [u8("log lock"), d.hasLog ? 24 * MIB : 0],
    lateLog: [u8("log lock"), 3 * MIB],
  } satisfies Record<string, Table>;
}

export type TableName = keyof ReturnType<typeof tablesOf>;

export interface MemoryMap extends Readonly<Record<TableName, Region>> {
  /** Addresses in [nurseryStart, nurseryEnd) are young, and those in [nurseryEnd, end) are old. */
  readonly nurseryStart: number;
  readonly nurseryEnd: number;
  readonly end: number;
  /** Starts and ends on an arena unit. It is cut short where it would pass the end of the address space. */
  readonly arena: Region;
  /** The pages of the arena from here on are only for a compaction's use. */
  readonly spareStart: number;
}

export function mapMemory(dimensions: Dimensions): MemoryMap {
  // Some tables are sized by the span of the whole memory, themselves included. So this shrinks it to a fixed point.
  for (let span = ADDRESS_SPACE; ;) {
    const map = place(dimensions, span);
    const needed = alignUp(map.end + ARENA_UNIT, MIB);
    if (needed >= span) return map;
    span = needed;
  }
}

function place(dimensions: Dimensions, span: number): MemoryMap {
  const { reserve, skew, nurserySpan, arenaSize } = dimensions;
  let next = alignUp(reserve + 1, WASM_PAGE_SIZE);
  const regions: Record<string, Region> = {};
  for (const [name, [element, count]] of Object.entries<Table>(tablesOf(dimensions, span))) {
    const size = count * ("BYTES" in element ? element.BYTES : WIDTHS[element.width]);
    regions[name] = {
      start: alignUp(next, size >= PAGE_SIZE ? PAGE_SIZE : LINE_PAIR),
      size: alignUp(size, 8),
    };
    next = regions[name].start + regions[name].size;
  }
  const nurseryStart = alignUp(next + 1, WASM_PAGE_SIZE) + skew * ARENA_UNIT;
  const nurseryEnd = alignUp(nurseryStart + nurserySpan, WASM_PAGE_SIZE);
  const size = Math.min(alignUp(arenaSize, ARENA_UNIT), alignDown(LAST_ADDRESS - nurseryEnd, ARENA_UNIT));
  return {
    ...(regions as Record<TableName, Region>),
    nurseryStart,
    nurseryEnd,
    end: nurseryEnd + size,
    arena: { start: nurseryEnd, size },
    spareStart: nurseryEnd + size - (dimensions.movesPages ? ARENA_SPARE : 0),
  };
}
