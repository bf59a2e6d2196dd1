import { alignDown, alignUp, BLOCK_SHIFT, BLOCK_SIZE, PAGE_SIZE } from "../../abi/geometry.js";
import { HEADER_SIZE } from "../../abi/object.js";
import { cellSizeOf, cellsOf, LEAF_KIND, MIXED_KIND } from "../../abi/size-classes.js";
import { GRAY_SLICE, Mode, Owner, SLICE_SIZE, Tracer } from "../../abi/space-records.js";
import type { Ref } from "../../client/types.js";
import { SlotKind, type VTable } from "../../client/vtable.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { Registry } from "../../threads/registry.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel, ReferenceVisitor } from "../types/object-model.js";
import type { GrayPool } from "./gray-pool.js";
import { instantiateKernel, type TraceKernel } from "./kernel.js";

/** Gray objects between heartbeats. */
const STEP = 1024;

/** The card tables. */
export interface Cards {
  /** The write barrier dirties these, and each collection takes them. */
  readonly dirty: CardTable;
  /** The concurrent marker has yet to look at these again. */
  readonly modUnion: CardTable;
  /** Only a cycle's finishing pause can deal with these. */
  readonly deferred: CardTable;
}

/** Finds the slots of objects and of cards. What to do with each is up to the subclass, and to the kernel's mode. */
export abstract class Scanner {
  /** The context that this thread is using. */
  protected context = this.gray.contexts[0];
  protected readonly u32 = this.memory.u32;
  protected readonly nurseryEnd = this.memory.map.nurseryEnd;
  private instance: TraceKernel | undefined;
  /** An object that lies across several dirty cards is scanned once. */
  private lastOnCards = 0;

  constructor(
    protected readonly memory: LinearMemory,
    protected readonly registry: Registry,
    protected readonly objects: ObjectModel,
    protected readonly spaces: Spaces,
    readonly gray: GrayPool,
  ) {}

  /** Deals with a strong reference. `slot` is 0 for one that must not be rewritten. */
  abstract visit(value: number, slot: number): void;
  /** Deals with the weak slots, or the ephemeron entries, of an object in [start, end). */
  protected abstract foundWeak(ref: number, start: number, end: number): void;
  /** Deals with the references in [start, end) that only the client can tell. */
  protected abstract scanByCallback(ref: number, type: VTable, start: number, end: number): void;
  /** Empties the kernel's records of moves. */
  protected flushRecords(): void {}

  get isEmpty(): boolean {
    return this.gray.sizeOf(this.context) === 0;
  }

  /** Scans about `budget` gray objects. */
  drainSome(budget: number): void {
    this.kernel.drain(this.context.address, budget);
    this.registry.beat();
  }

  /** Empties this thread's stack. */
  drain(): void {
    while (!this.isEmpty) this.drainSome(STEP);
  }

  scanObject(ref: number): void {
    this.kernel.scanEntry(this.context.address, ref, -1, 0);
  }

  /**
   * Scans the old objects on these runs of cards: small ones whole, and large ones only there. `depthFirst` follows
   * what each page leads to at once, while that is in the cache, which also puts the copies of neighbours together.
   */
  scanCards(runs: readonly number[], markedOnly: boolean, depthFirst = false): void {
    this.lastOnCards = 0;
    this.context.words[Tracer.markedOnly] = Number(markedOnly);
    for (let i = 0; i < runs.length; i += 2) {
      for (let start = Math.max(runs[i], this.nurseryEnd); start < runs[i + 1];) {
        const owner = this.spaces.pool.ownerOf(start);
        const unit = owner === Owner.BLOCK ? BLOCK_SIZE : PAGE_SIZE;
        const end = Math.min(runs[i + 1], alignDown(start, unit) + unit);
        if (depthFirst) this.kernel.prefetch(start, end);
        if (owner === Owner.BLOCK) this.scanBlockCards(start, end);
        else this.scanLargeCards(start, end, markedOnly);
        if (depthFirst) this.drain();
        start = end;
      }
      this.registry.beat();
    }
  }

  /** Passes the strong references on to `visit`. */
  protected readonly visitStrong: ReferenceVisitor = (value, slot, kind) => {
    if (kind === SlotKind.CONSERVATIVE) this.visit(this.spaces.keptBy(value), 0);
    else if (kind <= SlotKind.ENCODED) this.visit(value, slot);
  };

  protected setMode(mode: number): void {
    const { words } = this.context;
    words[Tracer.mode] = mode;
    words[Tracer.spanSeen] = (mode & Mode.SEE_OLD ? -1 : this.nurseryEnd) - this.memory.map.nurseryStart;
  }

  protected get kernel(): TraceKernel {
    const { objects } = this;
    return (this.instance ??= instantiateKernel(this.memory, objects.format, {
      visit: (slot) => this.visit(this.u32[slot >>> 2], slot >>> 0),
      visitDecoded: (ref, slot) => this.visit(ref >>> 0, slot >>> 0),
      visitWord: (word) => this.visitStrong(word >>> 0, 0, SlotKind.CONSERVATIVE),
      scan: (entry) => this.scanEntry(entry >>> 0),
      mend: (to, from) =>
        objects.typeOf(from >>> 0).afterCopy?.((to >>> 0) as Ref, (from >>> 0) as Ref, objects.raw),
      flushRecords: () => this.flushRecords(),
    }));
  }

  /** The general path for a gray entry. A large array is scanned a slice at a time. */
  private scanEntry(entry: number): void {
    const { objects } = this;
    const start = entry - (entry & GRAY_SLICE);
    const ref = start === entry ? entry : this.spaces.large.objectAt(start);
    const type = objects.typeOf(ref);
    const isSliced = (type.elementSlots.length > 0 || type.layout.trace) && objects.isDivisible(type);
    const end = isSliced ? start + SLICE_SIZE : Infinity;
    if (isSliced && end < ref + objects.payloadSizeOf(ref, type))
      this.gray.push(this.context, end + GRAY_SLICE);
    this.scanPart(ref, type, start, end);
  }

  /** Scans the slots in [from, to), and the rest of any element that is partly there. */
  private scanPart(ref: number, type: VTable, from: number, to: number): void {
    const { objects } = this;
    const { layout, elementSize, scan } = type;
    if (layout.trace) return this.scanByCallback(ref, type, from, to);
    const elements = ref + type.size;
    const limit = Math.min(to, elements + elementSize * objects.lengthOf(ref));
    if (layout.ephemerons || layout.weak || layout.elementWeak) this.foundWeak(ref, from, limit);
    const hasPattern = scan.pattern !== 0;
    objects.forEachReference(
      ref,
      type,
      this.visitStrong,
      from,
      hasPattern || layout.ephemerons ? Math.min(to, elements) : to,
    );
    const start = elements + alignDown(Math.max(0, from - elements), elementSize);
    if (!hasPattern || start >= limit) return;
    const end = start + alignUp(limit - start, elementSize);
    const conservative = Number(layout.conservative === true);
    this.kernel.scanRun(this.context.address, start, end, scan.pattern, scan.valuePattern, conservative, 0);
  }

  private scanBlockCards(start: number, end: number): void {
    const { blocks, sweeper } = this.spaces.major;
    // The dead objects of an unswept block may point anywhere.
    sweeper.ensureSwept(start >>> BLOCK_SHIFT);
    const kind = blocks.kinds[start >>> BLOCK_SHIFT];
    if (kind === 0 || kind & LEAF_KIND) return;
    const size = cellSizeOf(kind);
    const base = alignDown(start, BLOCK_SIZE);
    // In a mixed block, an object on these cards may begin in any earlier cell.
    let first = base + (kind & MIXED_KIND ? 0 : alignDown(start - base, size)) + HEADER_SIZE;
    const cells = Math.min(Math.ceil((end - base) / size), cellsOf(kind));
    if (first === this.lastOnCards) first += size;
    this.lastOnCards = base + (cells - 1) * size + HEADER_SIZE;
    this.context.words[Tracer.cellStride] = size;
    this.kernel.scanCells(this.context.address, first, this.lastOnCards);
  }

  private scanLargeCards(start: number, end: number, markedOnly: boolean): void {
    const ref = this.spaces.large.objectAt(start);
    if (ref === 0 || (markedOnly && this.spaces.marks.isWhite(ref))) return;
    const type = this.objects.typeOf(ref);
    if (this.objects.isDivisible(type)) this.scanPart(ref, type, start, end);
    else if (ref !== this.lastOnCards) this.scanPart((this.lastOnCards = ref), type, ref, Infinity);
  }
}
