import { HEADER_SIZE } from "../../client/layout.js";
import type { VTable } from "../../client/vtable.js";
import { BLOCK_SHIFT, BLOCK_SIZE, PAGE_SIZE, alignDown } from "../../memory/geometry.js";
import { Owner } from "../../memory/page-pool.js";
import type { Core } from "../core.js";
import { cellSizeOf, cellsOf } from "../major/size-classes.js";
import type { Spaces } from "../spaces.js";
import type { EdgeVisitor } from "../types/object-model.js";
import type { GrayPool } from "./gray-pool.js";
import * as L from "./layout.js";
import traceBytes from "./trace.wasm.js";

/** Gray objects between heartbeats. */
const STEP = 1024;

/** See `trace.wat`. */
interface Kernel {
  trace(
    ctx: number,
    run: number,
    runEnd: number,
    pattern: number,
    ref: number,
    cell: number,
    cellsEnd: number,
    budget: number,
  ): void;
  prefetch(slots: number, end: number): number;
}

/** Finds the slots of objects and of cards. What to do with each is up to the subclass, and to the kernel's mode. */
export abstract class Tracer implements EdgeVisitor {
  /** The context that this thread is using. */
  protected ctx = 0;
  protected readonly u32 = this.core.memory.u32;
  private instance: Kernel | undefined;
  /** An object that lies across several dirty cards is scanned once. */
  private lastOnCards = 0;

  constructor(
    protected readonly core: Core,
    protected readonly spaces: Spaces,
    readonly gray: GrayPool,
  ) {}

  abstract visit(slot: number): void;
  abstract visitValue(value: number): void;
  /** Deals with the ephemeron entries in [start, end). */
  protected abstract foundEphemerons(start: number, end: number): void;
  /** Deals with an object whose references only the client can tell. */
  protected abstract scanByCallback(ref: number, type: VTable): void;

  get isEmpty(): boolean {
    return this.gray.sizeOf(this.ctx) === 0;
  }

  /** Scans about `budget` gray objects. */
  drainSome(budget: number): void {
    this.gray.set(this.ctx, L.CTX_SCANNED, this.gray.get(this.ctx, L.CTX_SCANNED) + budget);
    this.kernel.trace(this.ctx, 0, 0, 0, 0, 0, 0, budget);
    this.core.registry.beat();
  }

  /** Empties this thread's stack. */
  drain(): void {
    while (!this.isEmpty) this.drainSome(STEP);
  }

  /**
   * Scans the old objects on these runs of cards: small ones whole, and large ones only there. `depthFirst` follows
   * what each page leads to at once, while that is in the cache, which also puts the copies of neighbours together.
   */
  scanCards(runs: readonly number[], markedOnly: boolean, depthFirst = false): void {
    const { pool, map, registry } = this.core;
    this.lastOnCards = 0;
    this.gray.set(this.ctx, L.CTX_MARKED_ONLY, Number(markedOnly));
    for (let i = 0; i < runs.length; i += 2) {
      for (let start = Math.max(runs[i], map.nurseryEnd); start < runs[i + 1];) {
        const owner = pool.ownerOf(start);
        const unit = owner === Owner.BLOCK ? BLOCK_SIZE : PAGE_SIZE;
        const end = Math.min(runs[i + 1], alignDown(start, unit) + unit);
        if (depthFirst) this.kernel.prefetch(start, end);
        if (owner === Owner.BLOCK) this.scanBlockCards(start, end);
        else this.scanLargeCards(start, end, markedOnly);
        if (depthFirst) this.drain();
        start = end;
      }
      registry.beat();
    }
  }

  protected setMode(mode: number): void {
    const { nurseryStart, nurseryEnd } = this.core.map;
    this.gray.set(this.ctx, L.CTX_MODE, mode);
    this.gray.set(this.ctx, L.CTX_SPAN_SEEN, (mode & L.MODE_SEE_OLD ? -1 : nurseryEnd) - nurseryStart);
  }

  protected scanObject(ref: number): void {
    this.kernel.trace(this.ctx, 0, 0, 0, ref, 0, 0, 0);
  }

  private get kernel(): Kernel {
    const { memory, map, modUnionCards } = this.core;
    return (this.instance ??= memory.instantiate<Kernel>(traceBytes, {
      visit: (slot: number) => this.visit(slot >>> 0),
      scan: (entry: number) => this.scanEntry(entry >>> 0),
      nurseryStart: map.nurseryStart,
      nurseryEnd: map.nurseryEnd,
      allocatedBits: map.allocatedBits.start,
      whiteBits: map.whiteBits.start,
      blockKinds: map.blockKinds.start,
      blockMoves: map.blockMoves.start,
      modUnionCards: modUnionCards.cards.byteOffset,
      modUnionSummary: modUnionCards.summary.byteOffset,
      chunkVisits: map.chunkVisits.start - map.nurseryStart / L.CHUNK_SIZE,
      sizeClasses: map.sizeClasses.start,
    }));
  }

  /** The general path for a gray entry. A long array is scanned a slice at a time. */
  private scanEntry(entry: number): void {
    const { objects } = this.core;
    const start = entry - (entry & L.GRAY_SLICE);
    const ref = start === entry ? entry : this.spaces.large.objectAt(start);
    const type = objects.typeOf(ref);
    if (type.layout.trace) return this.scanByCallback(ref, type);
    if (type.layout.conservative) {
      return objects.forEachReference(ref, type, (word) => {
        const target = objects.isRef(word - (word % 8)) ? this.spaces.oldObjectAt(word) : 0;
        if (target !== 0 && word >= target) this.visitValue(target);
      });
    }
    if (type.elementSize === 0) return objects.forEachEdge(ref, type, this);
    const end = start + L.SLICE_SIZE;
    if (end < slotsEnd(ref, type, objects.lengthOf(ref))) this.gray.push(this.ctx, end + L.GRAY_SLICE);
    this.scanPart(ref, type, start, end);
  }

  /** Scans the slots in [from, to), and the rest of any element that is partly there. */
  private scanPart(ref: number, type: VTable, from: number, to: number): void {
    const { refs, elementRefs, elementSize } = type;
    const elements = ref + type.size;
    if (from < elements)
      for (const offset of refs) if (ref + offset >= from && ref + offset < to) this.visit(ref + offset);
    if (elementSize === 0) return;

    const start = elements + alignDown(Math.max(0, from - elements), elementSize);
    const limit = Math.min(to, slotsEnd(ref, type, this.core.objects.lengthOf(ref)));
    if (start >= limit) return;
    const end = start + Math.ceil((limit - start) / elementSize) * elementSize;
    if (type.layout.ephemerons) this.foundEphemerons(start, end);
    else if (type.scan.pattern !== 0) this.kernel.trace(this.ctx, start, end, type.scan.pattern, 0, 0, 0, 0);
    else
      for (let element = start; element < end; element += elementSize)
        for (const offset of elementRefs) this.visit(element + offset);
  }

  private scanBlockCards(start: number, end: number): void {
    const { blocks, sweeper } = this.spaces.major;
    // The dead objects of an unswept block may point anywhere.
    sweeper.ensureSwept(start >>> BLOCK_SHIFT);
    const kind = blocks.kinds[start >>> BLOCK_SHIFT];
    if (kind === 0 || kind & L.LEAF_KIND) return;
    const size = cellSizeOf(kind);
    const base = alignDown(start, BLOCK_SIZE);
    let first = base + alignDown(start - base, size) + HEADER_SIZE;
    const cells = Math.min(Math.ceil((end - base) / size), cellsOf(kind));
    if (first === this.lastOnCards) first += size;
    this.lastOnCards = base + (cells - 1) * size + HEADER_SIZE;
    this.gray.set(this.ctx, L.CTX_CELL_STRIDE, size);
    this.kernel.trace(this.ctx, 0, 0, 0, 0, first, this.lastOnCards + 1, 0);
  }

  private scanLargeCards(start: number, end: number, markedOnly: boolean): void {
    const ref = this.spaces.large.objectAt(start);
    if (ref === 0 || (markedOnly && this.core.marks.isWhite(ref))) return;
    const type = this.core.objects.typeOf(ref);
    if (!type.layout.trace) this.scanPart(ref, type, start, end);
    else if (ref !== this.lastOnCards) this.scanByCallback((this.lastOnCards = ref), type);
  }
}

/** Where an array's last reference slot can be. */
function slotsEnd(ref: number, type: VTable, length: number): number {
  const hasSlots = type.elementRefs.length > 0 || type.layout.ephemerons;
  return ref + type.size + (hasSlots ? length * type.elementSize : 0);
}
