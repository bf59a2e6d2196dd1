import { alignUp } from "../abi/geometry.js";
import { ALIGNMENT, MAX_SMALL_SIZE } from "../abi/object.js";
import { SgenError, show } from "../platform/errors.js";
import type { Client } from "./client.js";
import { fieldNameAt, qualifiedName, type TypeLayout } from "./definition.js";
import { describe, type Descriptor } from "./descriptor.js";
import type { DescriptorKind, HeapType, Ref } from "./types.js";

/** Too big for any allocation buffer, so the inline path needs no test of its own for a special type. */
const NEVER_INLINE = 2 ** 29;

/** The owner of the types of a domain that has been unloaded. */
export const RETIRED = Symbol("unloaded");

export const SlotKind = {
  EXACT: 0,
  /** A value in the client's own encoding. */
  ENCODED: 1,
  /** Any word, which keeps what it points into. */
  CONSERVATIVE: 2,
  /** The rest do not keep their targets alive by themselves. */
  WEAK: 3,
  /** The two halves of an ephemeron. */
  KEY: 4,
  DEPENDENT: 5,
} as const;
export type SlotKind = (typeof SlotKind)[keyof typeof SlotKind];

interface Slot {
  readonly offset: number;
  readonly kind: SlotKind;
}

type Callback<Group extends "trace" | "size" | "afterCopy"> = NonNullable<Client[Group]>[string] | undefined;

/** A type as one thread knows it: the shared layout, with this thread's callbacks. */
export class VTable implements HeapType {
  readonly name: string;
  readonly namespace: string;
  readonly descriptor: DescriptorKind;
  readonly size: number;
  readonly refs: readonly number[];
  readonly elementSize: number;
  readonly elementRefs: readonly number[];

  readonly fields: TypeLayout["fields"];
  readonly fieldNames: TypeLayout["fieldNames"];
  readonly offsets: Readonly<Record<string, number>>;
  /** The accessors of named fields. They are filled in when this thread defines or finds the type. */
  readonly get = {};
  readonly set = {};

  readonly scan: Descriptor;
  /** What `alloc` bumps by, and what `allocArray` bumps by before the elements and alignment. */
  inlineSize: number;
  inlineArraySize: number;
  /** The slots of a fixed-size type or a prefix, and those of each element. */
  readonly slots: readonly Slot[];
  readonly elementSlots: readonly Slot[];
  readonly trace: Callback<"trace">;
  readonly sizeOf: Callback<"size">;
  readonly afterCopy: Callback<"afterCopy">;
  /** A finalizer given as a function belongs to the thread that gave it, so it can arrive later. */
  finalize: ((ref: Ref) => void) | undefined;

  constructor(
    readonly id: number,
    readonly address: number,
    readonly layout: TypeLayout,
    client: Client,
    /** Tells this attachment's types from those of another heap. */
    public owner: symbol,
  ) {
    this.scan = describe(layout);
    this.name = layout.name;
    this.namespace = layout.namespace;
    this.descriptor = this.scan.kind;
    this.size = layout.size;
    this.refs = layout.refs;
    this.elementSize = layout.elementSize;
    this.elementRefs = layout.elementRefs;
    this.fields = layout.fields;
    this.fieldNames = layout.fieldNames;
    this.offsets = Object.freeze(
      Object.fromEntries((layout.fields ?? []).map(({ name, offset }) => [name, offset])),
    );

    const exact = layout.conservative ? SlotKind.CONSERVATIVE : SlotKind.EXACT;
    this.slots = slotsOf(
      [exact, layout.refs],
      [SlotKind.ENCODED, layout.values],
      [SlotKind.WEAK, layout.weak],
    );
    this.elementSlots = layout.ephemerons
      ? slotsOf([SlotKind.KEY, [0]], [SlotKind.DEPENDENT, [layout.elementSize / 2]])
      : slotsOf(
          [exact, layout.elementRefs],
          [SlotKind.ENCODED, layout.elementValues],
          [SlotKind.WEAK, layout.elementWeak],
        );
    const { baseSize } = this.scan;
    const plain = !layout.finalizable && !layout.sizeOf && baseSize <= MAX_SMALL_SIZE;
    this.inlineSize = plain && layout.rank === 0 ? baseSize : NEVER_INLINE;
    this.inlineArraySize = plain && layout.rank === 1 ? baseSize : NEVER_INLINE;
    this.trace = named(client.trace, layout.trace);
    this.sizeOf = named(client.size, layout.sizeOf);
    this.afterCopy = named(client.afterCopy, layout.afterCopy);
    this.finalize = named(client.finalize, layout.finalize);
  }

  /** The name, quoted for a message. */
  get label(): string {
    return show(qualifiedName(this));
  }

  /** Whether it has references for which a full log gets no store events. */
  get hasUnloggedEdges(): boolean {
    const { trace, conservative, values, elementValues, encodedEntries } = this.layout;
    return (trace ?? conservative ?? values ?? elementValues ?? encodedEntries) !== undefined;
  }

  /** The first callback that a collection would need and this thread lacks. */
  get missingCallback(): string | undefined {
    const { layout } = this;
    if (layout.trace && !this.trace) return `trace[${show(layout.trace)}]`;
    if (layout.sizeOf && !this.sizeOf) return `size[${show(layout.sizeOf)}]`;
    if (layout.afterCopy && !this.afterCopy) return `afterCopy[${show(layout.afterCopy)}]`;
    return undefined;
  }

  missing(callback = this.missingCallback): SgenError {
    const message = `Type ${this.label} needs client.${callback}, which this thread's client does not have`;
    return new SgenError("MISSING_CALLBACK", message);
  }

  payloadSize(length: number): number {
    if (!this.layout.sizeOf) return this.size + length * this.elementSize;
    if (!this.sizeOf) throw this.missing();
    const size = this.sizeOf(length);
    if (Number.isInteger(size) && size >= this.size) return size;
    throw new SgenError(
      "BAD_LAYOUT",
      `The size callback of ${this.label} gave ${show(size)} for length ${length}`,
    );
  }

  objectSize(length: number): number {
    if (this.elementSize === 0) return this.scan.baseSize;
    return alignUp(this.layout.overhead + this.payloadSize(length), ALIGNMENT);
  }

  /** The kind of the slot that starts at this offset, which lies within the payload. */
  slotAt(offset: number): SlotKind | undefined {
    const inPrefix = offset < this.size;
    const wanted = inPrefix ? offset : (offset - this.size) % this.elementSize;
    for (const slot of inPrefix ? this.slots : this.elementSlots)
      if (slot.offset === wanted) return slot.kind;
    return undefined;
  }

  /** Whether slots of this kind hold values in the client's own encoding. */
  isEncoded(kind: SlotKind | undefined): boolean {
    const isEntry = kind === SlotKind.KEY || kind === SlotKind.DEPENDENT;
    return kind === SlotKind.ENCODED || (isEntry && this.layout.encodedEntries === true);
  }

  /** Only a domain's own objects may keep its objects alive, under `debug.checkDomains`. */
  mayHold({ layout: { domain } }: VTable, kind: SlotKind | undefined): boolean {
    return (
      domain === undefined || domain === this.layout.domain || kind === SlotKind.WEAK || kind === SlotKind.KEY
    );
  }

  fieldAt(offset: number): string | undefined {
    return fieldNameAt(this.layout, offset);
  }

  /** An offset as a message names it. */
  describeOffset(offset: number): string {
    const field = this.fieldAt(offset);
    return field ? `${offset} (${show(field)})` : `${offset}`;
  }

  /** Makes every use of this type take the slow path, which then says why it has gone. */
  retire(): void {
    this.inlineSize = this.inlineArraySize = NEVER_INLINE;
    this.owner = RETIRED;
  }
}

function slotsOf(...lists: [SlotKind, readonly number[] | undefined][]): Slot[] {
  return lists
    .flatMap(([kind, offsets = []]) => offsets.map((offset) => ({ offset, kind })))
    .sort((a, b) => a.offset - b.offset);
}

function named<Fn>(group: Record<string, Fn> | undefined, name: string | undefined): Fn | undefined {
  return name !== undefined && group && Object.hasOwn(group, name) ? group[name] : undefined;
}
