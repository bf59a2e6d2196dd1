import type { RawMemory, TraceVisitor } from "../../client/client.js";
import {
  COPYING,
  FORWARDED,
  HEADER_SIZE,
  IMMEDIATE_BITS,
  LENGTH_WORD,
  SLOT_SIZE,
  TYPE_WORD,
} from "../../client/layout.js";
import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError, hex, show } from "../../platform/errors.js";
import type { MemoryMap } from "../memory-map.js";
import type { TypeTable } from "./type-table.js";

/** Up to here a loop beats the fixed cost of `copyWithin`. */
const LOOP_COPY_SIZE = 192;

/** Receives an object's references: each slot's address, or a value that has no slot. */
export interface EdgeVisitor {
  visit(slot: number): void;
  visitValue(value: number): void;
}

/** Reads objects: their type, size and references. This is the general path, for any layout. */
export class ObjectModel {
  readonly raw: RawMemory;
  private readonly u32: Uint32Array;
  private readonly nurseryStart: number;
  private readonly nurseryEnd: number;
  private readonly end: number;

  // The object that a trace callback is looking at. Callbacks do not nest.
  private traced = 0;
  private tracedSize = 0;
  private edges: EdgeVisitor | undefined;
  private readonly traceVisitor: TraceVisitor = {
    slot: (offset) => {
      if (!(offset >= 0 && offset + SLOT_SIZE <= this.tracedSize && offset % SLOT_SIZE === 0)) {
        const problem = `reported the offset ${show(offset)}, which is no slot of its ${this.tracedSize} bytes`;
        throw new SgenError(
          "BAD_OFFSET",
          `The trace callback of ${this.typeOf(this.traced).label} ${problem}`,
        );
      }
      this.edges?.visit(this.traced + offset);
    },
    value: (ref) => {
      if (this.nurseryStart !== this.nurseryEnd) {
        throw new SgenError(
          "UNSUPPORTED",
          'Tracing by value needs a heap where nothing moves: minor: "sticky"',
        );
      }
      this.edges?.visitValue(ref >>> 0);
    },
  };

  constructor(
    { wasm, u8, u16, i32, u32, f64 }: LinearMemory,
    map: MemoryMap,
    private readonly types: TypeTable,
  ) {
    this.raw = Object.freeze({ wasm, u8, u16, i32, u32, f64 });
    this.u32 = u32;
    this.nurseryStart = map.nurseryStart;
    this.nurseryEnd = map.nurseryEnd;
    this.end = map.end;
  }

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
    const { u32 } = this;
    const target = (to >>> 2) + TYPE_WORD;
    const source = (from >>> 2) + TYPE_WORD;
    if (size > LOOP_COPY_SIZE) u32.copyWithin(target, source, source + size / 4);
    else for (let i = 0; i < size >>> 2; i++) u32[target + i] = u32[source + i];
  }

  /** Visits every reference but an ephemeron table's entries. */
  forEachEdge(ref: number, type: VTable, edges: EdgeVisitor): void {
    if (type.layout.trace) return this.runTraceCallback(ref, type, edges);
    const { refs, elementRefs, elementSize } = type;
    for (let i = 0; i < refs.length; i++) edges.visit(ref + refs[i]);
    if (elementRefs.length === 0) return;
    const end = ref + this.payloadSizeOf(ref, type);
    for (let element = ref + type.size; element < end; element += elementSize) {
      for (let i = 0; i < elementRefs.length; i++) edges.visit(element + elementRefs[i]);
    }
  }

  /** Visits the key slot of each entry. The value's follows it. */
  forEachEphemeron(ref: number, type: VTable, visit: (keySlot: number) => void): void {
    if (!type.layout.ephemerons) return;
    const end = ref + this.payloadSizeOf(ref, type);
    for (let entry = ref + type.size; entry < end; entry += type.elementSize) visit(entry);
  }

  /** Visits every reference, strong or not. `slot` is 0 for one that was reported by value. */
  forEachReference(ref: number, type: VTable, visit: (value: number, slot: number) => void): void {
    const visitSlot = (slot: number): void => visit(this.u32[slot >>> 2], slot);
    this.forEachEdge(ref, type, { visit: visitSlot, visitValue: (value) => visit(value, 0) });
    this.forEachEphemeron(ref, type, (keySlot) => {
      visitSlot(keySlot);
      visitSlot(keySlot + SLOT_SIZE);
    });
  }

  private runTraceCallback(ref: number, type: VTable, edges: EdgeVisitor): void {
    if (!type.trace) throw type.missing();
    this.traced = ref;
    this.tracedSize = this.payloadSizeOf(ref, type);
    this.edges = edges;
    type.trace(ref as Ref, this.traceVisitor, this.raw);
  }
}
