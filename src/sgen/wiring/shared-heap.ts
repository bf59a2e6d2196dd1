import {
  alignDown,
  alignUp,
  CARD_SIZE,
  MAX_THREADS,
  MIB,
  PAGE_SIZE,
  WASM_PAGE_SIZE,
} from "../../abi/geometry.js";
import { Header, MAGIC, SCHEMA_VERSION } from "../../abi/heap-records.js";
import { MIN_OBJECT_SIZE } from "../../abi/object.js";
import { ARENA_SPARE, type Dimensions, mapMemory, type MemoryMap } from "../../abi/regions.js";
import { HANDLES_PER_GROUP, MAX_PROBE_CHUNKS, PROBE_CHUNK_SIZE } from "../../abi/table-records.js";
import { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError, show } from "../../platform/errors.js";
import type { HeapInfo } from "../../protocol/log-writer.js";
import type { HeapToken } from "../api/heap.js";
import type { Config } from "../options/config.js";
import { formatParams } from "../options/format.js";
import { PLANS } from "./plans.js";
import { planStacks, stackOffsetOf, type StackPlan } from "../roots/stack-sizes.js";

/** All that another thread needs in order to attach. */
export interface SharedHeap {
  readonly id: string;
  readonly wasm: WebAssembly.Memory;
  readonly config: Config;
  readonly map: MemoryMap;
  readonly stacks: StackPlan;
  /** The most bytes of pages that may be in use. */
  readonly poolLimit: number;
  /** When the heap was made, in milliseconds since 1970. */
  readonly startTime: number;
}

/** A checked heap moves its nursery through at least this much, so that a stale Ref finds nothing. */
const CHECKED_NURSERY_SPAN = 16 * MIB;
const SKEWS = 61;
let heapsMade = 0;

const clamp = (value: number, min: number, max: number): number => Math.min(Math.max(value, min), max);

/** Reserves a memory of at most 1.25 times `maxHeapSize` and 32 MiB, besides what the options ask for by name. */
export function reserveHeap(config: Config, hasLog: boolean): SharedHeap {
  const { maxHeapSize, checked } = config;
  const { moves } = PLANS[config.minor];
  const nurserySize = moves ? config.maxNurserySize : 0;
  const poolLimit = alignDown(maxHeapSize - nurserySize, PAGE_SIZE);
  const budgeted: Dimensions = {
    reserve: 0,
    skew: 0,
    nurserySpan: nurserySize,
    hasAges: config.minor === "split",
    // Alignment and pins leave holes, and so does everything where nothing moves.
    arenaSize: poolLimit + (moves ? maxHeapSize / 128 + ARENA_SPARE : maxHeapSize / 24),
    tracers: config.workers + 1,
    grayStackSize: config.grayQueueSize,
    stacksSize: stackOffsetOf(planStacks(0, 0), MAX_THREADS),
    handles: alignUp(clamp(maxHeapSize / 128, 2 ** 19, 2 ** 23), HANDLES_PER_GROUP),
    finalizable: Math.ceil(
      clamp(maxHeapSize / 128, Math.min(maxHeapSize / MIN_OBJECT_SIZE + MAX_THREADS, 2 ** 18), 2 ** 23),
    ),
    directorySize: alignUp(4 * MIB + Math.min(maxHeapSize / 64, 28 * MIB), PAGE_SIZE),
    probeChunks: Math.floor(clamp(maxHeapSize / 128 / PROBE_CHUNK_SIZE, 28, MAX_PROBE_CHUNKS)),
    hasLog: false,
    movesPages: moves,
    hasGraves: false,
  };
  // The tables that are indexed by address grow with the stacks, by less than a tenth of those.
  const spareBytes = 0.9 * (1.25 * maxHeapSize + 31 * MIB - mapMemory(budgeted).end);
  const stacks = planStacks(config.rootStackSize, spareBytes);
  const map = mapMemory({
    ...budgeted,
    reserve: config.reserve,
    skew: checked ? heapsMade % SKEWS : 0,
    nurserySpan: checked && moves ? Math.max(2 * nurserySize, CHECKED_NURSERY_SPAN) : nurserySize,
    stacksSize: stackOffsetOf(stacks, MAX_THREADS),
    hasLog,
    hasGraves: config.hunts,
  });
  if (map.arena.size < MIB / 2)
    throw new SgenError(
      "BAD_OPTION",
      "reserve, rootStackSize and nurserySize leave no address space for the heap",
    );
  return {
    wasm: LinearMemory.reserve(map, config.sharedMemory),
    id: `${Math.floor(Math.random() * 2 ** 52).toString(36)}-${++heapsMade}`,
    config,
    map,
    stacks,
    poolLimit: Math.min(poolLimit, map.spareStart - map.arena.start),
    startTime: performance.timeOrigin + performance.now(),
  };
}

/** Checks that a token is of a heap whose memory this copy of the package understands. */
export function openToken(token: HeapToken): SharedHeap {
  const shared = token?.sgenHeap as SharedHeap | undefined;
  if (!(shared?.wasm instanceof WebAssembly.Memory) || !shared.config || !shared.map) {
    const advice = "pass it by postMessage or workerData, not as JSON";
    throw new SgenError(
      "BAD_ARGUMENT",
      `attachHeap takes the token from heap.share(), not ${show(token)}; ${advice}`,
    );
  }
  const header = new Uint32Array(shared.wasm.buffer, alignUp(shared.config.reserve + 1, WASM_PAGE_SIZE), 2);
  const version = header[Header.magic] === MAGIC ? header[Header.version] : 0;
  if (version === SCHEMA_VERSION) return shared;
  const problem = `Its memory has the schema version ${version}, and this copy of sgen-gc has ${SCHEMA_VERSION}`;
  throw new SgenError(
    "UNSUPPORTED",
    `Cannot attach to the heap. ${problem}: every thread has to load the same release`,
  );
}

/** What a log's header says of the heap. */
export function heapInfoOf({ config, map, startTime }: SharedHeap): HeapInfo {
  const { nurseryStart, nurseryEnd, end: heapEnd } = map;
  const { keepsMarks, generational } = PLANS[config.minor];
  return {
    params: formatParams(config),
    nurseryStart,
    nurseryEnd,
    heapEnd,
    cardSize: CARD_SIZE,
    sticky: keepsMarks,
    barrierFree: !generational,
    startTime,
  };
}
