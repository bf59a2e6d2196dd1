import { alignUp } from "../../abi/geometry.js";
import { HAS_REFS, SLOT_SIZE } from "../../abi/object.js";
import type { HeapType, Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import type { CardTable } from "../../memory/card-table.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError, show } from "../../platform/errors.js";
import { decodeUnits } from "../../platform/text.js";
import type { Events } from "../../probes/events.js";
import { Ev } from "../../protocol/events.js";
import type { Accessors } from "../api/mutator.js";
import type { ObjectModel } from "../types/object-model.js";
import type { TypeTable } from "../types/type-table.js";
import type { Checks } from "./checks.js";

/** Operations on whole objects and runs of bytes. */
export class BulkOperations {
  private readonly u32 = this.memory.u32;

  constructor(
    private readonly memory: LinearMemory,
    private readonly types: TypeTable,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly cards: CardTable,
    private readonly check: Checks,
    /** It logs if need be, but neither checks nor forwards. */
    private readonly setRef: Accessors["setRef"],
  ) {}

  copyElements(to: Ref, toIndex: number, from: Ref, fromIndex: number, count: number): void {
    const target = this.check.array(to, true);
    const source = this.check.array(from);
    const { elementSize } = target;
    const alike =
      elementSize === source.elementSize &&
      target.layout.trace === source.layout.trace &&
      (target === source || JSON.stringify(target.elementSlots) === JSON.stringify(source.elementSlots));
    if (!alike)
      throw new SgenError(
        "BAD_ARGUMENT",
        `The elements of ${source.label} and ${target.label} differ in layout`,
      );
    this.checkRun(to, toIndex, count);
    this.checkRun(from, fromIndex, count);
    const [toOffset, fromOffset] = [
      target.size + toIndex * elementSize,
      source.size + fromIndex * elementSize,
    ];
    this.check.bounds(to, target, toOffset, count * elementSize, 1);
    this.check.bounds(from, source, fromOffset, count * elementSize, 1);
    const hasRefs = target.elementSlots.length > 0 || target.layout.trace !== undefined;
    this.copy(to, toOffset, from, fromOffset, count * elementSize, hasRefs);
  }

  copyStruct(to: Ref, toOffset: number, from: Ref, fromOffset: number, struct: HeapType): void {
    const own = this.types.own(struct);
    const { size, slots, elementSize, label, layout } = own;
    if (layout.trace)
      throw new SgenError(
        "BAD_ARGUMENT",
        `copyStruct takes a type with fixed refs, not the custom-traced ${label}`,
      );
    if (elementSize > 0)
      throw new SgenError("BAD_ARGUMENT", `copyStruct takes a fixed-size type, not the array ${label}`);
    for (const [ref, offset, writes] of [
      [to, toOffset, true],
      [from, fromOffset, false],
    ] as const) {
      const type = this.check.object(ref, writes);
      this.check.bounds(ref, type, offset, size, slots.length > 0 ? SLOT_SIZE : 1);
      for (
        let slot = offset - (offset % SLOT_SIZE);
        !type.layout.trace && slot < offset + size;
        slot += SLOT_SIZE
      ) {
        if (type.slotAt(slot) === (slot < offset ? undefined : own.slotAt(slot - offset))) continue;
        throw new SgenError(
          "BAD_OFFSET",
          `${type.label} has no ${label} at offset ${offset}: their reference slots differ`,
        );
      }
    }
    this.copy(to, toOffset, from, fromOffset, size, slots.length > 0);
  }

  /** Copies the payload and bounds of `from` into a new object of the same type and length. */
  copyContents(to: Ref, from: Ref, type: VTable): void {
    const { objects, memory } = this;
    const size = objects.payloadSizeOf(from, type);
    this.copy(to, 0, from, 0, size, (type.scan.flags & HAS_REFS) !== 0);
    if (type.layout.rank > 1)
      memory.kernels.copy(this.boundsOf(to, type), this.boundsOf(from, type), type.layout.rank * 4);
  }

  readBytes(ref: Ref, offset: number, target: Uint8Array): void {
    this.check.bounds(ref, this.check.object(ref), offset, bytesOf(target).length, 1);
    const start = this.objects.resolve(ref) + offset;
    target.set(this.memory.u8.subarray(start, start + target.length));
  }

  writeBytes(ref: Ref, offset: number, source: Uint8Array): void {
    this.check.data(ref, this.check.object(ref, true), offset, bytesOf(source).length, 1);
    this.memory.u8.set(source, this.objects.resolveForWrite(ref) + offset);
  }

  readString(ref: Ref): string {
    const { objects, memory } = this;
    const type = this.check.object(ref);
    if (!type.layout.string) throw new SgenError("BAD_ARGUMENT", `Expected a string, not a ${type.label}`);
    return decodeUnits(memory.u16, (objects.resolve(ref) + type.size) / 2, objects.lengthOf(ref));
  }

  dimension(ref: Ref, index: number): number {
    const type = this.check.array(ref);
    const { rank } = type.layout;
    if (!Number.isInteger(index) || index < 0 || index >= rank) {
      throw new SgenError("BAD_OFFSET", `${type.label} has no dimension ${show(index)}: its rank is ${rank}`);
    }
    return rank === 1 ? this.objects.lengthOf(ref) : this.u32[this.boundsOf(ref, type) / 4 + index];
  }

  /** The address of a grid's dimensions, which follow its elements. */
  boundsOf(ref: number, type: VTable): number {
    const { objects } = this;
    return objects.resolve(ref) + alignUp(objects.payloadSizeOf(ref, type), 4);
  }

  private checkRun(ref: Ref, index: number, count: number): void {
    const length = this.objects.lengthOf(ref);
    if (
      Number.isInteger(index) &&
      Number.isInteger(count) &&
      index >= 0 &&
      count >= 0 &&
      index + count <= length
    )
      return;
    throw new SgenError(
      "BAD_OFFSET",
      `${show(count)} elements from index ${show(index)} are out of bounds: the length is ${length}`,
    );
  }

  /** Safe if the two overlap. References go a whole word at a time, since other threads may be reading them. */
  private copy(
    to: Ref,
    toOffset: number,
    from: Ref,
    fromOffset: number,
    size: number,
    hasRefs: boolean,
  ): void {
    const { objects, memory, events, cards } = this;
    if (hasRefs) this.check.copied(to, toOffset, from, fromOffset, size);
    const holder = objects.resolveForWrite(to) as Ref;
    const target = holder + toOffset;
    const source = objects.resolve(from) + fromOffset;
    if (hasRefs && size > 0 && !objects.isYoung(holder)) {
      cards.dirtyRange(target, target + size);
      events.emitMutation(Ev.barrier, target, size);
    }
    if (!hasRefs || (target | source) % SLOT_SIZE !== 0) memory.kernels.copy(target, source, size);
    else {
      const words = size >>> 2;
      const tail = size % SLOT_SIZE === 0 ? undefined : memory.u8.slice(source + 4 * words, source + size);
      if (events.logsStores && !objects.typeOf(holder).hasUnloggedEdges)
        this.copyLogged(holder, toOffset, source, words);
      else memory.kernels.copyWords(target, source, 4 * words);
      if (tail) memory.u8.set(tail, target + 4 * words);
    }
  }

  private copyLogged(holder: Ref, offset: number, source: number, count: number): void {
    const type = this.objects.typeOf(holder);
    this.u32.slice(source >>> 2, (source >>> 2) + count).forEach((word, i) => {
      if (type.slotAt(offset + 4 * i) !== undefined) this.setRef(holder, offset + 4 * i, word as Ref);
      else this.u32[((holder + offset) >>> 2) + i] = word;
    });
  }
}

function bytesOf(bytes: Uint8Array): Uint8Array {
  if (bytes instanceof Uint8Array) return bytes;
  throw new SgenError("BAD_ARGUMENT", `Expected a Uint8Array, not ${show(bytes)}`);
}
