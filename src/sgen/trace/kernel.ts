import { GRANULE_SHIFT } from "../../abi/geometry.js";
import { CELL_SIZES, CLASS_BY_SIZE } from "../../abi/size-classes.js";
import { CHUNK_SIZE } from "../../abi/space-records.js";
import type { ValueFormat } from "../../client/value-format.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import traceCode from "./trace.wasm.js";

/** See `assembly/trace.ts`. A `context` is the address of a `Tracer` record. */
export interface TraceKernel {
  prefetch(slots: number, end: number): number;
  scanRun(
    context: number,
    start: number,
    end: number,
    pattern: number,
    encoded: number,
    conservative: number,
    budget: number,
  ): number;
  scanEntry(context: number, entry: number, filter: number, budget: number): number;
  scanCells(context: number, cell: number, last: number): void;
  drain(context: number, budget: number): void;
  relocate(context: number, ref: number, typeWord: number, size: number): number;
}

/** See `assembly/env.ts`. Wasm passes every number as a signed one. */
export interface KernelCallbacks {
  visit(slot: number): void;
  visitDecoded(ref: number, slot: number): void;
  visitWord(word: number): void;
  scan(entry: number): void;
  mend(to: number, from: number): void;
  flushRecords(): void;
}

/** Fills the tables from which the kernel learns the size classes. */
export function initializeKernelTables(memory: LinearMemory): void {
  memory.bytes("sizeClasses").set(CLASS_BY_SIZE);
  memory.words("cellSizes").set(CELL_SIZES, 1);
  memory.words("cellReciprocals").set(
    CELL_SIZES.map((size) => Math.ceil(2 ** 32 / size)),
    1,
  );
}

export function instantiateKernel(
  memory: LinearMemory,
  format: ValueFormat,
  callbacks: KernelCallbacks,
): TraceKernel {
  const { map } = memory;
  const { nurseryStart, nurseryEnd } = map;
  const tables = [
    "retainedObjects",
    "allocatedBits",
    "whiteBits",
    "blockKinds",
    "blockMoves",
    "modUnionCards",
    "modUnionCardsSummary",
    "sizeClasses",
    "cellSizes",
    "cellReciprocals",
  ] as const;
  return memory.instantiate<TraceKernel>(traceCode, {
    ...callbacks,
    ...format,
    ...Object.fromEntries(tables.map((table) => [table, map[table].start])),
    nurseryStart,
    nurseryEnd,
    heapEnd: map.end,
    nurseryState: map.nursery.start,
    ages: map.ages.start - (nurseryStart >>> GRANULE_SHIFT),
    chunkVisits: map.chunkVisits.start - nurseryStart / CHUNK_SIZE,
  });
}
