import { HAS_REFS, SLOT_SIZE } from "../../client/layout.js";
import type { HeapType, Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import { alignUp } from "../../memory/geometry.js";
import { SgenError, show } from "../../platform/errors.js";
import { Room } from "../../platform/headroom.js";
import { Ev } from "../../protocol/events.js";
import type { Accessors, Bulk } from "../api/mutator.js";
import type { Core } from "../core.js";
import type { FinalizerTable } from "../finalize/finalizer-table.js";
import type { Spaces } from "../spaces.js";
import { decodeUnits } from "../../platform/text.js";
import type { Checks } from "./checks.js";

/** Operations on whole objects and runs of bytes. */
export class BulkOperations implements Bulk {
  private readonly u32 = this.core.memory.u32;
  /** Threads start far apart, so that their hashes differ. */
  private hashes = Math.imul(this.core.registry.id, 0x2545f491);

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly finalizers: FinalizerTable,
    private readonly check: Checks,
    /** Its stores are logged if need be, but neither checked nor forwarded. */
    private readonly direct: Accessors,
  ) {}

  copyElements(to: Ref, toIndex: number, from: Ref, fromIndex: number, count: number): void {
    const target = this.check.array(to, true);
    const source = this.check.array(from);
    const { elementSize } = target;
    const alike =
      elementSize === source.elementSize &&
      target.layout.ephemerons === source.layout.ephemerons &&
      target.layout.trace === source.layout.trace &&
      (target === source || target.elementRefs.join() === source.elementRefs.join());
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
    const hasRefs =
      target.elementRefs.length > 0 || target.layout.ephemerons || target.layout.trace !== undefined;
    this.copy(to, toOffset, from, fromOffset, count * elementSize, hasRefs);
  }

  copyStruct(to: Ref, toOffset: number, from: Ref, fromOffset: number, struct: HeapType): void {
    const { size, refs, elementSize, label, layout } = this.core.types.own(struct);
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
      this.check.bounds(ref, type, offset, size, refs.length > 0 ? SLOT_SIZE : 1);
      for (
        let slot = offset - (offset % SLOT_SIZE);
        !type.layout.trace && slot < offset + size;
        slot += SLOT_SIZE
      ) {
        if (type.isSlot(slot) === refs.includes(slot - offset)) continue;
        throw new SgenError(
          "BAD_OFFSET",
          `${type.label} has no ${label} at offset ${offset}: their reference slots differ`,
        );
      }
    }
    this.copy(to, toOffset, from, fromOffset, size, refs.length > 0);
  }

  /** Copies the payload and bounds of `from` into a new object of the same type and length. */
  copyContents(to: Ref, from: Ref, type: VTable): void {
    const { objects, memory } = this.core;
    const size = objects.payloadSizeOf(from, type);
    this.copy(to, 0, from, 0, size, (type.scan.flags & HAS_REFS) !== 0);
    if (type.layout.rank > 1)
      memory.kernels.copy(this.boundsOf(to, type), this.boundsOf(from, type), type.layout.rank * 4);
  }

  readBytes(ref: Ref, offset: number, target: Uint8Array): void {
    this.check.bounds(ref, this.check.object(ref), offset, bytesOf(target).length, 1);
    const start = this.core.objects.resolve(ref) + offset;
    target.set(this.core.memory.u8.subarray(start, start + target.length));
  }

  writeBytes(ref: Ref, offset: number, source: Uint8Array): void {
    this.check.data(ref, this.check.object(ref, true), offset, bytesOf(source).length, 1);
    this.core.memory.u8.set(source, this.core.objects.resolveForWrite(ref) + offset);
  }

  readString(ref: Ref): string {
    const { objects, memory } = this.core;
    const type = this.check.object(ref);
    if (!type.layout.string) throw new SgenError("BAD_ARGUMENT", `Expected a string, not a ${type.label}`);
    return decodeUnits(memory.u16, objects.resolve(ref) / 2, objects.lengthOf(ref));
  }

  dimension(ref: Ref, index: number): number {
    const type = this.check.array(ref);
    const { rank } = type.layout;
    if (!Number.isInteger(index) || index < 0 || index >= rank) {
      throw new SgenError("BAD_OFFSET", `${type.label} has no dimension ${show(index)}: its rank is ${rank}`);
    }
    return rank === 1 ? this.core.objects.lengthOf(ref) : this.u32[this.boundsOf(ref, type) / 4 + index];
  }

  /** The address of a grid's dimensions, which follow its elements. */
  boundsOf(ref: number, type: VTable): number {
    const { objects } = this.core;
    return objects.resolve(ref) + alignUp(objects.payloadSizeOf(ref, type), 4);
  }

  hash(ref: Ref): number {
    const { objects } = this.core;
    const type = this.check.object(ref);
    const known = this.u32[objects.hashWord(objects.resolve(ref), type)];
    if (known !== 0) return known;
    this.hashes = (this.hashes + 0x9e3779b9) | 0;
    const mixed = Math.imul(this.hashes ^ (this.hashes >>> 16), 0x85ebca6b);
    const hash = (mixed ^ (mixed >>> 13)) >>> 1 || 1;
    return (
      Atomics.compareExchange(this.u32, objects.hashWord(objects.resolveForWrite(ref), type), 0, hash) || hash
    );
  }

  isFrozen(ref: Ref): boolean {
    return this.core.objects.isRef(ref) && this.spaces.frozen.contains(ref);
  }

  suppressFinalize(ref: Ref): void {
    this.setFinalizeWanted(ref, false);
  }

  reRegisterFinalize(ref: Ref): void {
    this.setFinalizeWanted(ref, true);
  }

  private setFinalizeWanted(ref: Ref, wanted: boolean): void {
    const { finalizers } = this;
    const type = this.check.object(ref);
    if (!type.layout.finalizable) throw new SgenError("BAD_ARGUMENT", `${type.label} has no finalizer`);
    if (wanted && finalizers.isFull) throw finalizers.fullError();
    this.core.events.requireRoomToLog();
    const present = this.core.objects.resolveForWrite(ref);
    if (wanted) finalizers.register(present);
    else finalizers.suppress(present);
    this.core.events.emit(Ev.finalizeWanted, present, Number(wanted));
  }

  private checkRun(ref: Ref, index: number, count: number): void {
    const length = this.core.objects.lengthOf(ref);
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
    const { objects, memory, events, cards } = this.core;
    if (hasRefs) events.requireRoomToLog(Room.COLLECT);
    const holder = objects.resolveForWrite(to) as Ref;
    const target = holder + toOffset;
    const source = objects.resolve(from) + fromOffset;
    if (hasRefs && size > 0 && !objects.isYoung(holder)) {
      cards.dirtyRange(target, target + size);
      events.emit(Ev.barrier, target, size);
    }
    if (!hasRefs || (target | source) % SLOT_SIZE !== 0) memory.kernels.copy(target, source, size);
    else {
      const words = size >>> 2;
      const tail = size % SLOT_SIZE === 0 ? undefined : memory.u8.slice(source + 4 * words, source + size);
      if (events.full) this.copyLogged(holder, toOffset, source, words);
      else copyWords(this.u32, target >>> 2, source >>> 2, words);
      if (tail) memory.u8.set(tail, target + 4 * words);
    }
  }

  private copyLogged(holder: Ref, offset: number, source: number, count: number): void {
    const type = this.core.objects.typeOf(holder);
    this.u32.slice(source >>> 2, (source >>> 2) + count).forEach((word, i) => {
      if (type.isSlot(offset + 4 * i)) this.direct.setRef(holder, offset + 4 * i, word as Ref);
      else this.u32[((holder + offset) >>> 2) + i] = word;
    });
  }
}

function copyWords(u32: Uint32Array, to: number, from: number, count: number): void {
  const step = to > from ? -1 : 1;
  for (let i = step < 0 ? count - 1 : 0; i >= 0 && i < count; i += step) u32[to + i] = u32[from + i];
}

function bytesOf(bytes: Uint8Array): Uint8Array {
  if (bytes instanceof Uint8Array) return bytes;
  throw new SgenError("BAD_ARGUMENT", `Expected a Uint8Array, not ${show(bytes)}`);
}
