// The host of one instance. It serves the runtime's calls out, and tells the collector what the module refers to.
//
// The module runs outside `run`, and enters it for each call that needs the heap.

import { unwinding } from "../compiled/exports.js";
import type { Call } from "../compiled/exports.js";
import { FreeLists } from "../compiled/free-lists.js";
import { holdRootsObject } from "../compiled/heap.js";
import { HeldBlocks } from "../compiled/held-blocks.js";
import { pointerOf, refOf } from "../compiled/layout.js";
import type { Heap, Ref, TraceVisitor } from "../index.js";
import type { RuntimeExports, RuntimeImports } from "./boundary.js";
import { ClassTypes } from "./class-types.js";
import type { Manifest } from "./manifest.js";

export class Host {
  private readonly lists: FreeLists;
  private readonly unmanaged: HeldBlocks;
  private readonly types: ClassTypes;
  private readonly pinned = new Set<number>();
  private runtime!: RuntimeExports;
  private finalize!: Call;
  /** The object that stands for the roots. */
  private roots: Ref = 0;
  /** The address of the buffer in which the module leaves the references that it finds. */
  private found = 0;
  private visitor!: TraceVisitor;

  constructor(
    private readonly heap: Heap,
    private readonly manifest: Manifest,
  ) {
    const finalize = manifest.finalizes ? (ref: Ref) => void this.finalize(pointerOf(ref)) : undefined;
    this.lists = new FreeLists(heap);
    this.unmanaged = new HeldBlocks(heap, "(unmanaged)");
    this.types = new ClassTypes(heap, manifest.classes, finalize);
  }

  imports(): RuntimeImports {
    const { heap, lists, types, unmanaged, pinned } = this;
    const { finalizes } = this.manifest;
    const m = heap.mutator;
    /** Finalizers run where the program expects a collection. */
    const allocating = (allocate: () => Ref): Ref => {
      if (finalizes) heap.runFinalizers();
      return m.run(allocate);
    };
    return {
      // A list is not for objects with finalizers, since its unused part would be finalized too.
      refill: finalizes
        ? (_, id, granules) => allocating(() => m.alloc(types.small(id, granules)))
        : (head, id, granules) => m.run(() => lists.refill(head, () => types.small(id, granules))),
      allocateLarge: (id, size) => allocating(() => m.allocArray(types.large(id), size)),
      // Programs do not expect this to collect, so it does only when the heap is at its limit.
      allocateUnmanaged: (size) =>
        heap.suspendCollection(() => m.run(() => pointerOf(unmanaged.allocate(size)))),
      // The callers of these two may have no frame on the shadow stack.
      freeUnmanaged: (pointer) => m.critical(() => unmanaged.free(refOf(pointer))),
      remember: (list, count) => m.critical(() => this.remember(list, count)),
      report: (count) => this.report(count),
      pin: (pointer) => !pinned.has(pointer) && Boolean(pinned.add(pointer)),
      unpin: (pointer) => pinned.delete(pointer),
      collect: () => void heap.collect({ allowFinalizers: true }),
    };
  }

  /** Comes before any of the program's code runs. */
  attach(runtime: RuntimeExports): void {
    this.runtime = runtime;
    this.finalize = unwinding(runtime.__sgen_finalize, runtime);
    this.found = runtime.__sgen_foundAddress();
    this.roots = holdRootsObject(this.heap, "(globals and stack)");
    if (this.heap.traits.generational) runtime.__sgen_enableBarrier();
  }

  /** Comes before every collection. The roots have no barrier, so each minor has to trace them. */
  prepareForMinor(): void {
    if (this.roots === 0) return;
    this.runtime.__sgen_flushRemembered();
    this.heap.mutator.rememberObject(this.roots);
  }

  traceMembers(pointer: number, visitor: TraceVisitor): void {
    this.visitor = visitor;
    this.report(this.runtime.__sgen_findMembers(pointer));
  }

  /** Every collection traces the roots, so this is also where the host drops what a collection makes stale. */
  traceRoots(visitor: TraceVisitor): void {
    this.lists.empty();
    this.unmanaged.dropFreed();
    this.runtime.__sgen_clearFilter();

    this.visitor = visitor;
    this.report(this.runtime.__sgen_findRoots());
    for (const pointer of this.manifest.statics) this.traceMembers(pointer, visitor);
    for (const pointer of this.pinned) {
      if (pointer >>> 0 >= this.manifest.reserve) visitor.value(refOf(pointer));
    }
  }

  private report(count: number): void {
    this.visitor.words(this.found, count);
  }

  private remember(list: number, count: number): void {
    const { mutator, memory } = this.heap;
    for (let i = 0; i < count; i++) mutator.rememberObject(refOf(memory.u32[list / 4 + i]));
  }
}
