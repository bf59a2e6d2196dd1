// gc.h's finalizers, which a program can give to any block at any time.
//
// The collector finalizes by type. So each block gets a guardian, whose type has a finalizer, and an ephemeron that
// keeps the guardian alive for as long as the block is. The guardian refers to the block, and so revives it.
//
// The order comes from treating a block's contents as roots until it has been finalized: what it points to then dies
// in a later collection.

import { SLOT_SIZE } from "../abi/object.js";
import { pointerOf, refOf } from "../compiled/layout.js";
import type { Heap, HeapType, Ref, TraceVisitor } from "../index.js";

/** c/runtime/gc-control.c has the same list. */
const Order = { ORDERED: 0, IGNORE_SELF: 1, NO_ORDER: 2 } as const;

// The fields of a guardian. The data is no slot of it, because it is a root.
const BLOCK = 0;
const DATA = 4;

interface Finalizer {
  readonly block: number;
  readonly size: number;
  readonly order: number;
  /** An index in the module's table of functions. */
  readonly callback: number;
  readonly guardian: Ref;
  readonly ephemeron: Ref;
}

export class Finalizers {
  onDemand = false;
  /** By block. */
  private readonly registered = new Map<number, Finalizer>();
  /** Those whose blocks have died. */
  private readonly ready: Finalizer[] = [];
  private running = false;
  private types: { guardian: HeapType; ephemeron: HeapType } | undefined;

  constructor(
    private readonly heap: Heap,
    private readonly call: (callback: number, block: number, data: number) => void,
  ) {}

  /** Inside `run`, where it may collect. Exchanges the block's function and data with the two words at `address`. */
  swap(block: number, size: number, order: number, address: number): void {
    const { mutator: m, memory } = this.heap;
    const [callback, data] = memory.u32.subarray(address / SLOT_SIZE, address / SLOT_SIZE + 2);
    const old = this.registered.get(block);
    if (callback === 0) this.registered.delete(block);
    else this.registered.set(block, { block, size, order, callback, ...this.guard(block, data) });
    if (old) m.suppressFinalize(old.guardian);
    memory.u32.set(old ? [old.callback, m.getU32(old.guardian, DATA)] : [0, 0], address / SLOT_SIZE);
  }

  hasReady(): boolean {
    if (this.registered.size > 0) this.heap.runFinalizers();
    return this.ready.length > 0;
  }

  /** A finalizer that allocates does not start the others, which would recurse once for each. */
  invokeIfDue(): void {
    if (!this.onDemand && !this.running) this.invoke();
  }

  invoke(): number {
    const { ready, running } = this;
    let count = 0;
    this.running = true;
    try {
      for (; ready.length > 0 || this.hasReady(); count++) {
        const { callback, block, guardian } = ready.pop() as Finalizer;
        this.call(callback, block, this.heap.memory.u32[(guardian + DATA) / SLOT_SIZE]);
      }
    } finally {
      this.running = running;
    }
    return count;
  }

  trace(visitor: TraceVisitor): void {
    const { u32 } = this.heap.memory;
    for (const { guardian } of this.ready) {
      visitor.value(guardian);
      visitor.words(guardian + DATA, 1);
    }
    for (const { block, size, order, guardian, ephemeron } of this.registered.values()) {
      visitor.value(ephemeron);
      visitor.words(guardian + DATA, 1);
      if (order === Order.ORDERED) visitor.words(block, size / SLOT_SIZE);
      if (order !== Order.IGNORE_SELF) continue;
      for (let slot = block; slot < block + size; slot += SLOT_SIZE) {
        if ((u32[slot / SLOT_SIZE] - block) >>> 0 > size) visitor.words(slot, 1);
      }
    }
  }

  private guard(block: number, data: number): Pick<Finalizer, "guardian" | "ephemeron"> {
    const { heap } = this;
    const m = heap.mutator;
    this.types ??= {
      guardian: heap.defineType({
        name: "(finalizer)",
        size: 8,
        refs: [BLOCK],
        finalize: (ref) => this.enqueue(ref),
      }),
      ephemeron: heap.defineArrayType({ name: "(finalizer link)", elementSize: 8, ephemerons: true }),
    };
    const ephemeron = m.allocArray(this.types.ephemeron, 1);
    m.push(ephemeron);
    const guardian = m.alloc(this.types.guardian);
    m.setRef(guardian, BLOCK, refOf(block));
    m.setU32(guardian, DATA, data);
    m.setRef(ephemeron, 0, refOf(block));
    m.setRef(ephemeron, SLOT_SIZE, guardian);
    return { guardian, ephemeron };
  }

  /** The program's own function runs later, where the program expects it. */
  private enqueue(guardian: Ref): void {
    const block = pointerOf(this.heap.mutator.getRef(guardian, BLOCK));
    this.ready.push(this.registered.get(block) as Finalizer);
    this.registered.delete(block);
  }
}
