// Where everything is. From address 0: the client's prefix, the side tables, the nursery, and the arena of pages.
// Every thread derives the same map from the configuration. All of it starts as zero, and only touched pages cost.

import { MIN_OBJECT_SIZE, VTABLE_SIZE } from "../client/layout.js";
import { cardTableSize } from "../memory/card-table.js";
import {
  ADDRESS_SPACE,
  BLOCK_SIZE,
  CARD_SIZE,
  KIB,
  MAX_THREADS,
  MIB,
  PAGE_SIZE,
  WASM_PAGE_SIZE,
  alignDown,
  alignUp,
  type Region,
} from "../memory/geometry.js";
import { SgenError } from "../platform/errors.js";
import { PROBE_REGION_SIZE } from "../probes/create-hub.js";
import { LOG_REGION_SIZE } from "../protocol/write/open.js";
import { REGISTRY_SIZE } from "../threads/registry.js";
import { WATCHDOG_SIZE } from "../threads/watchdog.js";
import { movesNothing, type Config } from "./options/config.js";
import { CHUNK_SIZE, CTX_SIZE } from "./trace/layout.js";

export const MAX_TYPES = 65536;
/** A record of a few words has two cache lines to itself. */
export const RECORD_SIZE = 128;
export const ALLOCATOR_SIZE = 2 * KIB;
export const FRAME_STACK_SIZE = 256 * KIB;
export const SCAN_START_SHIFT = 13;
export const HANDLE_SIZE = 8;
export const HANDLES_PER_GROUP = 64;

/** A word of the page pool's bitmap covers this much. */
const ARENA_UNIT = 32 * PAGE_SIZE;
/** Keeps the end of every object, and a little beyond, within 32 bits. */
const LAST_ADDRESS = ADDRESS_SPACE - 2 * ARENA_UNIT;
/** A checked heap moves its nursery on after each collection, so that a stale Ref points at nothing for a while. */
const QUARANTINE_SIZE = 16 * MIB;

/** The size of each side table, for a memory that ends below `span`. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the keys are the type
function tableSizes(config: Config, span: number, nurserySpan: number) {
  const { maxHeapSize } = config;
  const tracers = config.workers + 1;
  const blocks = span / BLOCK_SIZE;
  const handles = alignUp(Math.min(Math.max(maxHeapSize / 32, 2 ** 20), 2 ** 23), HANDLES_PER_GROUP);
  const finalizable = Math.min(Math.ceil(maxHeapSize / MIN_OBJECT_SIZE) + MAX_THREADS, 2 ** 23);
  return {
    watchdog: WATCHDOG_SIZE,
    registry: REGISTRY_SIZE,
    locks: 8 * RECORD_SIZE,
    flags: RECORD_SIZE,
    counters: KIB,
    parking: KIB,
    workerState: RECORD_SIZE,
    cycleState: RECORD_SIZE,
    markingState: RECORD_SIZE,
    compactionState: RECORD_SIZE,
    poolState: RECORD_SIZE,
    blockState: KIB,
    sweepState: RECORD_SIZE,
    evacuationState: RECORD_SIZE,
    largeState: RECORD_SIZE,
    nurseryState: RECORD_SIZE,
    handleState: RECORD_SIZE,
    finalizerState: RECORD_SIZE,
    parallelState: RECORD_SIZE,
    cementTable: KIB,
    sizeClasses: KIB,
    threadStates: MAX_THREADS * RECORD_SIZE,
    allocators: (tracers + MAX_THREADS) * ALLOCATOR_SIZE,
    pauseContexts: tracers * CTX_SIZE,
    markContexts: tracers * CTX_SIZE,
    pauseStacks: tracers * config.grayQueueSize,
    markStacks: tracers * config.grayQueueSize,
    rootStacks: MAX_THREADS * config.rootStackSize,
    frameStacks: MAX_THREADS * FRAME_STACK_SIZE,
    vtables: MAX_TYPES * VTABLE_SIZE,
    directory: 32 * MIB,
    ranges: 256 * KIB,
    frozenSegments: 64 * KIB,
    handles: handles * HANDLE_SIZE,
    youngHandleGroups: handles / HANDLES_PER_GROUP,
    finalizable: finalizable * 4,
    ordinaryQueue: finalizable * 4,
    criticalQueue: finalizable * 4,
    fragments: (nurserySpan / MIN_OBJECT_SIZE + 4) * 8,
    scanStarts: ((nurserySpan >>> SCAN_START_SHIFT) + 1) * 4,
    chunkVisits: nurserySpan / CHUNK_SIZE,
    stayers: (nurserySpan / MIN_OBJECT_SIZE) * 4,
    ages: config.minor === "split" ? nurserySpan / MIN_OBJECT_SIZE : 0,
    poolBitmap: (span / ARENA_UNIT) * 4,
    pageOwners: (span / PAGE_SIZE) * 4,
    largeObjects: (span / PAGE_SIZE / 2) * 8,
    blockKinds: blocks,
    blockMoves: blocks,
    blockPenalties: blocks * 2,
    blockLiveCells: blocks * 2,
    blockLinks: blocks * 4,
    blockEpochs: blocks * 4,
    youngBlocks: blocks * 4,
    movingBlocks: blocks * 4,
    allocatedBits: (span / CARD_SIZE) * 4,
    whiteBits: (span / CARD_SIZE) * 4,
    cards: cardTableSize(span),
    modUnionCards: cardTableSize(span),
    deferredCards: cardTableSize(span),
    overflowCards: cardTableSize(span),
    probes: PROBE_REGION_SIZE,
    log: LOG_REGION_SIZE,
  };
}

type Tables = Record<keyof ReturnType<typeof tableSizes>, Region>;

export interface MemoryMap extends Readonly<Tables> {
  /** Addresses in [nurseryStart, nurseryEnd) are young, and those in [nurseryEnd, end) are old. */
  readonly nurseryStart: number;
  readonly nurseryEnd: number;
  readonly end: number;
  /** The tables by address cover everything below this. */
  readonly span: number;
  readonly arena: Region;
  /** The most bytes of the arena that may be in use. */
  readonly poolLimit: number;
}

/** `skew` moves the objects up a little, so that two checked heaps do not hand out the same addresses. */
export function mapMemory(config: Config, skew: number): MemoryMap {
  const nurserySize = movesNothing(config.minor) ? 0 : config.maxNurserySize;
  const nurserySpan =
    config.checked && nurserySize > 0 ? Math.max(2 * nurserySize, QUARANTINE_SIZE) : nurserySize;
  const budget = config.maxHeapSize - nurserySize;

  const place = (span: number): MemoryMap => {
    let next = alignUp(config.reserve + 1, WASM_PAGE_SIZE);
    const tables: Record<string, Region> = {};
    for (const [name, bytes] of Object.entries(tableSizes(config, span, nurserySpan))) {
      const unit = bytes >= PAGE_SIZE ? PAGE_SIZE : RECORD_SIZE;
      tables[name] = { start: alignUp(next, unit), size: alignUp(bytes, 8) };
      next = tables[name].start + tables[name].size;
    }
    const nurseryStart = alignUp(next + 1, WASM_PAGE_SIZE) + skew * ARENA_UNIT;
    const nurseryEnd = alignUp(nurseryStart + nurserySpan, nurserySpan > 0 ? WASM_PAGE_SIZE : 1);
    // Twice the budget, where it fits, so that scattered blocks do not keep out a large object that is within it.
    const size = Math.min(alignUp(2 * budget, ARENA_UNIT), alignDown(LAST_ADDRESS - nurseryEnd, ARENA_UNIT));
    if (size < Math.min(budget, MIB)) {
      throw new SgenError(
        "BAD_OPTION",
        "reserve, rootStackSize and the nursery leave no room for a heap in 4 GiB",
      );
    }
    const arena = { start: nurseryEnd, size };
    const poolLimit = Math.min(budget, size);
    return {
      ...(tables as Tables),
      nurseryStart,
      nurseryEnd,
      end: nurseryEnd + size,
      span,
      arena,
      poolLimit,
    };
  };

  // Smaller tables only move the end down, unless the arena was already cut short at the top of the address space.
  const widest = place(ADDRESS_SPACE);
  return place(Math.min(alignUp(widest.end + ARENA_UNIT, MIB), ADDRESS_SPACE));
}
