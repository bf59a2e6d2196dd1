import { Collection } from "../../abi/heap-records.js";
import {
  COPYING,
  FORWARDED,
  HEADER_SIZE,
  IMMEDIATE_BITS,
  LENGTH_WORD,
  SLOT_SIZE,
  TYPE_WORD,
} from "../../abi/object.js";
import type { RawMemory, TraceVisitor } from "../../client/client.js";
import type { Ref } from "../../client/types.js";
import { decodeValue, type ValueFormat } from "../../client/value-format.js";
import { SlotKind, type VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { hex, SgenError, show } from "../../platform/errors.js";
import type { TypeTable } from "./type-table.js";

/** Receives a reference, which is decoded if need be. `slot` is 0 for one that a callback reported by value. */
export type ReferenceVisitor = (value: number, slot: number, kind: SlotKind) => void;

/** A trace callback with this many parameters takes a range of elements. */
const RANGED_PARAMETERS = 5;

/** Reads objects: their type, size and references. This is the general path, for any layout. */
export class ObjectModel {
  private readonly collection = this.memory.words("collection");
  private readonly u32 = this.memory.u32;
  private readonly nurseryStart = this.memory.map.nurseryStart;
  private readonly nurseryEnd = this.memory.map.nurseryEnd;
  private readonly end = this.memory.map.end;

  // The object that a trace callback is looking at. Callbacks do not nest.
  private traced = 0;
  private tracedSize = 0;
  private visit: ReferenceVisitor = () => undefined;
  private readonly traceVisitor: TraceVisitor = {
    slot: (offset) => {
      if (!(offset >= 0 && offset + SLOT_SIZE <= this.tracedSize && offset % SLOT_SIZE === 0)) {
        const problem = `reported the offset ${show(offset)}, which is no slot of its ${this.tracedSize} bytes`;
        throw new SgenError(
          "BAD_OFFSET",
          `The trace callback of ${this.typeOf(this.traced).label} ${problem}`,
        );
      }
      this.visit(this.u32[(this.traced + offset) >>> 2], this.traced + offset, SlotKind.EXACT);
    },
    value: (ref) => {
      if (this.acceptsByValue()) this.visit(ref >>> 0, 0, SlotKind.EXACT);
    },
    words: (address, count) => {
      if (!this.acceptsByValue()) return;
      for (let i = 0; i < count; i++) this.visit(this.u32[(address >>> 2) + i], 0, SlotKind.CONSERVATIVE);
    },
  };

  constructor(
    private readonly memory: LinearMemory,
    readonly raw: RawMemory,
    private readonly types: TypeTable,
    readonly format: ValueFormat,
  ) {}

  /** Whether a slot's value refers to an object, and is not null, an immediate or one of the client's addresses. */
  isRef(value: number): boolean {
    return value >= this.nurseryStart && (value & IMMEDIATE_BITS) === 0 && value < this.end;
  }

  isYoung(value: number): boolean {
    return value < this.nurseryEnd && value >= this.nurseryStart && (value & IMMEDIATE_BITS) === 0;
  }

  typeWord(ref: number): number {
    return this.u32[(ref >>> 2) + TYPE_WORD];
  }

  isForwarded(ref: number): boolean {
    return (this.typeWord(ref) & FORWARDED) !== 0;
  }

  /** Where the object is now. The load is atomic, so that a copy made by another thread is seen whole. */
  resolve(ref: number): number {
    while (this.isForwarded(ref)) ref = Atomics.load(this.u32, (ref >>> 2) + TYPE_WORD) - FORWARDED;
    return ref;
  }

  /** As `resolve`, before a write: an object that concurrent compaction has yet to copy now stays where it is. */
  resolveForWrite(ref: number): number {
    for (;;) {
      const word = this.typeWord((ref = this.resolve(ref)));
      if ((word & (COPYING | FORWARDED)) === 0) return ref;
      if ((word & FORWARDED) === 0)
        Atomics.compareExchange(this.u32, (ref >>> 2) + TYPE_WORD, word, word & ~COPYING);
    }
  }

  typeOf(ref: number): VTable {
    let type = this.types.byTypeWord(this.typeWord(ref));
    if (type === undefined && this.isRef(ref)) type = this.types.byTypeWord(this.typeWord(this.resolve(ref)));
    if (type !== undefined) return type;
    throw new SgenError(
      "BAD_REF",
      `${Number.isInteger(ref) ? hex(ref) : show(ref)} is not an object of this heap`,
    );
  }

  /** An array's length. For a fixed-size object it is the hash, which sizes ignore. */
  lengthOf(ref: number): number {
    return this.u32[(ref >>> 2) + LENGTH_WORD];
  }

  /** Header included. */
  sizeOf(ref: number, type = this.typeOf(ref)): number {
    return type.objectSize(this.lengthOf(ref));
  }

  payloadSizeOf(ref: number, type = this.typeOf(ref)): number {
    return type.payloadSize(this.lengthOf(ref));
  }

  /** The index of the word that holds the identity hash. */
  hashWord(ref: number, type = this.typeOf(ref)): number {
    return type.elementSize === 0
      ? (ref >>> 2) + LENGTH_WORD
      : ((ref - HEADER_SIZE + this.sizeOf(ref, type)) >>> 2) - 1;
  }

  /** Copies a whole object, header included, to where no other thread looks yet. */
  copy(to: number, from: number, size: number): void {
    this.memory.kernels.copyWords(to - HEADER_SIZE, from - HEADER_SIZE, size);
  }

  /** What a slot holds. A value in the client's encoding gives its Ref, or 0. */
  read(slot: number, isEncoded: boolean): number {
    const word = this.u32[slot >>> 2];
    return isEncoded ? decodeValue(this.format, word, this.u32[(slot >>> 2) + 1]) : word;
  }

  /** Points a slot that holds a reference at another address. An encoded one keeps its tag. */
  redirect(slot: number, ref: number): void {
    this.u32[slot >>> 2] = ref | (this.u32[slot >>> 2] & IMMEDIATE_BITS);
  }

  /** Whether the references of part of an object can be found for less than those of the whole. */
  isDivisible(type: VTable): boolean {
    return (
      !type.layout.trace ||
      (type.elementSize > 0 && !type.layout.sizeOf && type.trace?.length === RANGED_PARAMETERS)
    );
  }

  /** Visits the references of every kind in [from, to), and the rest of any element that is partly there. */
  forEachReference(ref: number, type: VTable, visit: ReferenceVisitor, from = ref, to = Infinity): void {
    const { slots, elementSlots, elementSize } = type;
    const elements = ref + type.size;
    const first = elementSize && Math.floor(Math.max(0, from - elements) / elementSize);
    const end =
      elementSize && Math.min(this.lengthOf(ref), Math.ceil(Math.max(0, to - elements) / elementSize));
    if (type.layout.trace) return this.runTraceCallback(ref, type, visit, first, end);
    for (let i = 0; from < elements && i < slots.length; i++) {
      const { offset, kind } = slots[i];
      const slot = ref + offset;
      if (slot >= from && slot < to) visit(this.read(slot, kind === SlotKind.ENCODED), slot, kind);
    }
    for (let index = first; elementSlots.length > 0 && index < end; index++) {
      for (const { offset, kind } of elementSlots) {
        const slot = elements + index * elementSize + offset;
        visit(this.read(slot, type.isEncoded(kind)), slot, kind);
      }
    }
  }

  /** Throws if a trace callback, on any thread, has reported a reference that this heap cannot keep up to date. */
  throwIfRefused(): void {
    if (this.collection[Collection.refusedType] === 0) return;
    const type = this.types.byId(Atomics.exchange(this.collection, Collection.refusedType, 0));
    if (!type) return;
    const problem = `The trace callback of ${type.label} reported a reference by value`;
    throw new SgenError(
      "UNSUPPORTED",
      `${problem}, which needs a heap where nothing moves: minor: "none" or "sticky"`,
    );
  }

  private runTraceCallback(
    ref: number,
    type: VTable,
    visit: ReferenceVisitor,
    start: number,
    end: number,
  ): void {
    if (!type.trace) throw type.missing();
    this.traced = ref;
    this.tracedSize = this.payloadSizeOf(ref, type);
    this.visit = visit;
    type.trace(ref as Ref, this.traceVisitor, this.raw, Math.min(start, end), end);
  }

  /** Throwing here would leave the heap half collected, so a refusal waits for the end of the pause. */
  private acceptsByValue(): boolean {
    if (this.nurseryStart === this.nurseryEnd) return true;
    this.collection[Collection.refusedType] = this.typeOf(this.traced).id;
    return false;
  }
}
