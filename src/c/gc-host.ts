// Serves gc.h, and reports the roots of a module that is scanned conservatively. c/runtime declares each import.
//
// The module runs outside `run`, and enters it for each call that needs the heap. Wasm passes an address as a signed
// number, so whoever receives one makes it unsigned.

import { SLOT_SIZE } from "../abi/object.js";
import type { Call, StackExports } from "../compiled/exports.js";
import { FreeLists } from "../compiled/free-lists.js";
import { holdRootsObject } from "../compiled/heap.js";
import { SgenError } from "../index.js";
import type { Heap, TraceVisitor } from "../index.js";
import { BlockTypes } from "./block-types.js";
import { Finalizers } from "./finalizers.js";
import { orNull } from "./full-heap.js";
import { Links } from "./links.js";

export interface ModuleExports extends StackExports {
  readonly __indirect_function_table: WebAssembly.Table;
}

const GC_SUCCESS = 0;
const GC_DUPLICATE = 1;
const GC_NO_MEMORY = 2;

export class GcHost {
  private readonly lists: FreeLists;
  private readonly types: BlockTypes;
  private readonly finalizers: Finalizers;
  /** The ends of the ranges that the program added, by their starts. */
  private readonly ranges = new Map<number, number>();
  private disabled = 0;
  /** Programs ask for these in their inner loops, so they are kept until the program allocates or the heap collects. */
  private figures: number[] | undefined;
  private module!: ModuleExports;

  constructor(
    private readonly heap: Heap,
    private readonly dataEnd: number,
  ) {
    this.lists = new FreeLists(heap);
    this.types = new BlockTypes(heap);
    this.finalizers = new Finalizers(heap, (callback, block, data) =>
      this.module.__indirect_function_table.get(callback)(block, data),
    );
  }

  get mayCollect(): boolean {
    return this.disabled === 0;
  }

  /** Runs an allocation, and returns 0 if there is no room. */
  tryAllocating(allocate: () => number, mayCollect = this.mayCollect): number {
    const result = orNull(this.heap, mayCollect, allocate);
    this.figures = undefined;
    return result;
  }

  imports(): Record<string, Call> {
    const { heap, lists, types, finalizers, ranges } = this;
    const m = heap.mutator;
    const links = [new Links(heap, "weak"), new Links(heap, "weak-track")];
    const allocating = (allocate: () => number): number => {
      finalizers.invokeIfDue();
      const ref = this.tryAllocating(allocate);
      // What only finalizers were holding on to can be freed once they have run.
      if (ref !== 0 || !this.mayCollect || finalizers.onDemand || finalizers.invoke() === 0) return ref;
      return this.tryAllocating(allocate);
    };
    return {
      "gc.refill": (head, atomic, granules) =>
        allocating(() => lists.refill(head, () => types.defineSmall(atomic !== 0, granules))),
      "gc.allocateLarge": (atomic, granules) => allocating(() => types.allocateLarge(atomic !== 0, granules)),
      "gc.base": (address) => m.critical(() => types.baseOf(address)),
      "gc.collect": () => {
        if (this.mayCollect) heap.collect();
        finalizers.invokeIfDue();
      },
      "gc.disable": (change) => (this.disabled = Math.max(0, this.disabled + change)),
      "gc.addRoots": (start, end) => this.addRoots(start >>> 0, end >>> 0),
      "gc.removeRoots": (low, high) => {
        for (const [start, end] of ranges) if (start >= low >>> 0 && end <= high >>> 0) ranges.delete(start);
      },
      "gc.statistic": (index) => (this.figures ??= this.statistics())[index],
      "gc.swapFinalizer": (block, size, order, address) =>
        this.tryAllocating(() => (finalizers.swap(block >>> 0, size, order, address >>> 0), 1)),
      "gc.finalizeOnDemand": (onDemand) => (finalizers.onDemand = onDemand !== 0),
      "gc.invokeFinalizers": () => finalizers.invoke(),
      "gc.hasFinalizersReady": () => finalizers.hasReady(),
      "gc.addLink": (link, block, isLong) => {
        if (link === 0 || link % SLOT_SIZE !== 0)
          throw new SgenError("BAD_ARGUMENT", "A disappearing link must be an aligned address, and not NULL");
        let result = GC_NO_MEMORY;
        orNull(
          heap,
          false,
          () => (result = links[isLong].add(link >>> 0, block >>> 0) ? GC_SUCCESS : GC_DUPLICATE),
        );
        return result;
      },
      "gc.removeLink": (link, isLong) => links[isLong].remove(link >>> 0),
    };
  }

  /** Comes before any of the program's code runs. */
  attach(module: ModuleExports): void {
    this.module = module;
    holdRootsObject(this.heap, "(static data and stack)");
  }

  /** The lists' heads are static data, so they are emptied before that is scanned. */
  traceRoots(visitor: TraceVisitor): void {
    this.lists.empty();
    this.figures = undefined;
    const scan = (start: number, end: number): void => {
      const [first, last] = [Math.ceil(start / SLOT_SIZE), Math.floor(end / SLOT_SIZE)];
      if (first < last) visitor.words(first * SLOT_SIZE, last - first);
    };
    scan(this.module.__sgen_stackPointer(), this.dataEnd);
    for (const [start, end] of this.ranges) scan(start, end);
    this.finalizers.trace(visitor);
  }

  private addRoots(start: number, end: number): void {
    if (end > this.heap.memory.u8.length)
      throw new SgenError("BAD_ARGUMENT", "GC_add_roots was given a range that ends outside the memory");
    this.ranges.set(start, Math.max(end, this.ranges.get(start) ?? 0));
  }

  /** In the order of `enum Statistic` in c/runtime/gc-control.c. */
  private statistics(): number[] {
    const { committedBytes, usedBytes, allocatedBytes, collections } = this.heap.stats();
    return [committedBytes, committedBytes - usedBytes, allocatedBytes, collections.major];
  }
}
