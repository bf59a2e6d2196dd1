import { alignDown, BLOCK_SHIFT } from "../../abi/geometry.js";
import { Collection, Phase } from "../../abi/heap-records.js";
import { IMMEDIATE_BITS, SLOT_SIZE } from "../../abi/object.js";
import { Owner } from "../../abi/space-records.js";
import type { Field } from "../../client/fields.js";
import type { Ref } from "../../client/types.js";
import { decodeValue } from "../../client/value-format.js";
import { SlotKind, type VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { hex, SgenError, show } from "../../platform/errors.js";
import type { ThreadStatus } from "../../threads/status.js";
import type { Config } from "../options/config.js";
import type { Spaces } from "../space/spaces.js";
import type { ObjectModel, ReferenceVisitor } from "../types/object-model.js";
import type { TypeTable } from "../types/type-table.js";

/** What is done with bytes that are not taken for a reference: they are read, set to a number, or overwritten in bulk. */
type DataUse = "read" | "number" | "bytes";

/** Checks of a caller's arguments. A checked heap makes them on every access, and any heap on the bulk ones. */
export class Checks {
  private readonly strict = this.config.checked;
  private readonly collection = this.memory.words("collection");

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly status: ThreadStatus,
    private readonly types: TypeTable,
    private readonly objects: ObjectModel,
    private readonly spaces: Spaces,
    /** Says what a stale Ref was, if that is known. */
    private readonly epitaphOf: (ref: number) => string | undefined,
  ) {}

  /** Objects are on the move, so the heap can be neither looked at nor given new roots. */
  get isTracing(): boolean {
    return this.collection[Collection.phase] !== Phase.IDLE;
  }

  /** Returns the object's type. */
  object(ref: Ref, writes = false): VTable {
    const { objects } = this;
    this.status.requireInside("use an object");
    if (!Number.isInteger(ref) || !objects.isRef(ref)) {
      const what =
        ref === 0
          ? "null"
          : typeof ref === "number" && ref & IMMEDIATE_BITS
            ? `the immediate ${show(ref)}`
            : show(ref);
      throw new SgenError("BAD_REF", `Expected an object of this heap, not ${what}`);
    }
    if (this.strict && !this.isLive(ref)) {
      const causes =
        "it is stale (the object moved or died, so keep it in a root across allocations), or of another heap";
      throw new SgenError("BAD_REF", `${hex(ref)} is not a live object: ${this.epitaphOf(ref) ?? causes}`);
    }
    const type = objects.typeOf(ref);
    if (writes && this.spaces.frozen.contains(ref))
      throw new SgenError("FROZEN", `Cannot write to a frozen ${type.label}`);
    return type;
  }

  /** What may be stored in a slot or a root: null, an immediate, one of the client's addresses, or a live object. */
  value(value: Ref): Ref {
    if (!this.strict) return value;
    if (typeof value !== "number" || (value >>> 0 !== value && (value | 0) !== value)) {
      throw new SgenError("BAD_REF", `Expected a Ref or a 32-bit immediate, not ${show(value)}`);
    }
    if ((value & IMMEDIATE_BITS) === 0 && !(value >= 0 && value < Math.max(1, this.config.reserve)))
      this.object(value);
    return value;
  }

  /** A value for a slot. */
  stored(value: Ref, holder: Ref, offset: number): void {
    const type = this.objects.typeOf(holder);
    if (!type.layout.conservative) this.domainOf(this.value(value), type, offset);
  }

  /** The references in a run of `size` bytes that is about to be copied. */
  copied(to: Ref, toOffset: number, from: Ref, fromOffset: number, size: number): void {
    if (!this.config.debug.checkDomains) return;
    const { objects } = this;
    const [holder, source] = [objects.typeOf(to), objects.resolve(from)];
    const [start, end] = [source + fromOffset, source + fromOffset + size];
    const check: ReferenceVisitor = (value, slot, kind) => {
      if (slot >= start && slot < end && kind !== SlotKind.CONSERVATIVE)
        this.domainOf(value, holder, toOffset + slot - start);
    };
    objects.forEachReference(source, objects.typeOf(source), check, start, end);
  }

  /** Refuses a 64-bit number whose bits would pass for a pointer in a NaN-boxed slot, since it would miss the barrier. */
  boxedNumber(ref: Ref, offset: number, value: number | bigint): void {
    const type = this.objects.typeOf(ref);
    if (this.objects.format.valueSize !== 8 || !type.isEncoded(type.slotAt(offset))) return;
    const [low, high] = new Uint32Array(
      (typeof value === "bigint" ? BigInt64Array.of(value) : Float64Array.of(value)).buffer,
    );
    if (!this.objects.isRef(decodeValue(this.objects.format, low, high))) return;
    throw new SgenError(
      "BAD_OFFSET",
      `The number for offset ${type.describeOffset(offset)} of ${type.label} has a pointer's bits: use setValue`,
    );
  }

  bounds(ref: Ref, type: VTable, offset: number, size: number, alignment: number): void {
    const payload = this.objects.payloadSizeOf(ref, type);
    if (!Number.isInteger(offset) || offset < 0 || offset + size > payload) {
      throw new SgenError(
        "BAD_OFFSET",
        `${size} bytes at offset ${show(offset)} are out of bounds: this ${type.label} has ${payload}`,
      );
    }
    if (offset % alignment !== 0)
      throw new SgenError("BAD_OFFSET", `Offset ${offset} is not aligned to ${alignment} bytes`);
  }

  /**
   * Checks that these bytes are data. Which of a custom-traced object's are is the client's business. An encoded value
   * can be read in any way, and set to a number whole.
   */
  data(
    ref: Ref,
    type: VTable,
    offset: number,
    size: number,
    alignment: number,
    use: DataUse = "bytes",
  ): void {
    const { valueSize } = this.objects.format;
    this.bounds(ref, type, offset, size, alignment);
    if (size === 0 || type.layout.conservative) return;
    const end = Math.min(
      offset + size,
      type.elementSlots.length > 0 ? Infinity : type.slots.length > 0 ? type.size : 0,
    );
    for (let slot = alignDown(offset, valueSize || SLOT_SIZE); slot < end; slot += SLOT_SIZE) {
      const kind = type.slotAt(slot);
      const isEncoded = type.isEncoded(kind);
      if (kind === undefined || (!isEncoded && slot + SLOT_SIZE <= offset)) continue;
      if (isEncoded && (use === "read" || (use === "number" && size === 8 && valueSize === 8))) continue;
      const advice = isEncoded
        ? "holds an encoded value: use setValue"
        : "is a reference slot: use getRef and setRef";
      throw new SgenError("BAD_OFFSET", `Offset ${type.describeOffset(slot)} of ${type.label} ${advice}`);
    }
  }

  slot(ref: Ref, offset: number, writes: boolean): Ref {
    const type = this.object(ref, writes);
    this.bounds(ref, type, offset, SLOT_SIZE, SLOT_SIZE);
    const kind = type.slotAt(offset);
    if (type.layout.trace || (kind !== undefined && !type.isEncoded(kind))) return ref;
    const problem =
      kind === undefined ? "is not a reference slot" : "holds an encoded value: use getValueRef and setValue";
    throw new SgenError("BAD_OFFSET", `Offset ${type.describeOffset(offset)} of ${type.label} ${problem}`);
  }

  encodedSlot(ref: Ref, offset: number, writes: boolean): Ref {
    const type = this.object(ref, writes);
    this.bounds(ref, type, offset, SLOT_SIZE, SLOT_SIZE);
    if (type.isEncoded(type.slotAt(offset))) return ref;
    throw new SgenError(
      "BAD_OFFSET",
      `Offset ${type.describeOffset(offset)} of ${type.label} does not hold an encoded value`,
    );
  }

  /** Returns the offset of a named field, which for one of the elements' is in the element at `index`. */
  field(ref: Ref, type: VTable, { name, offset }: Field, index: number): number {
    const use = (): string => `Cannot use the field ${show(name)} of ${type.label}`;
    if (ref === 0) throw new SgenError("BAD_REF", `${use()} on null`);
    const actual = this.object(ref);
    if (actual !== this.types.own(type)) throw new SgenError("BAD_REF", `${use()} on a ${actual.label}`);
    if (offset < type.size) return offset;
    const length = this.objects.lengthOf(ref);
    if (Number.isInteger(index) && index >= 0 && index < length) return offset + index * type.elementSize;
    throw new SgenError("BAD_OFFSET", `${use()} at index ${show(index)}: the length is ${length}`);
  }

  /** What a named field is set to. */
  fieldValue(value: unknown, type: VTable, { name, kind, target }: Field): void {
    const field = (): string => `The field ${show(name)} of ${type.label}`;
    const wanted = kind === "i64" || kind === "u64" ? "bigint" : "number";
    if (typeof value !== wanted)
      throw new SgenError(
        "BAD_ARGUMENT",
        `${field()} is a ${show(kind)}, and takes a ${wanted}, not ${show(value)}`,
      );
    if (target === undefined || !this.objects.isRef(value as Ref)) return;
    const actual = this.object(value as Ref);
    if (actual.name !== target)
      throw new SgenError("BAD_REF", `${field()} refers to a ${show(target)}, not a ${actual.label}`);
  }

  array(ref: Ref, writes = false): VTable {
    const type = this.object(ref, writes);
    if (type.elementSize > 0) return type;
    throw new SgenError("BAD_ARGUMENT", `Expected an array, not a ${type.label}, which has a fixed size`);
  }

  private domainOf(value: number, holder: VTable, offset: number): void {
    if (!this.config.debug.checkDomains || !this.objects.isRef(value)) return;
    const target = this.objects.typeOf(value);
    if (holder.mayHold(target, holder.slotAt(offset))) return;
    const place = `offset ${holder.describeOffset(offset)} of a ${holder.label}`;
    throw new SgenError(
      "CROSS_DOMAIN",
      `Cannot store a ${target.label} of the domain ${show(target.layout.domain)} at ${place}, which is outside it`,
    );
  }

  private isLive(ref: number): boolean {
    const { objects, spaces } = this;
    // In the middle of a collection a copy in the nursery has no bit yet, and nothing has been freed.
    if (this.isTracing) return true;
    if (objects.isYoung(ref))
      return spaces.marks.isAllocated(ref) && this.types.byTypeWord(objects.typeWord(ref)) !== undefined;
    if (spaces.pool.ownerOf(ref) === Owner.BLOCK) spaces.major.sweeper.ensureSwept(ref >>> BLOCK_SHIFT);
    return spaces.frozen.contains(ref) ? spaces.marks.isAllocated(ref) : spaces.oldObjectAt(ref) === ref;
  }
}
