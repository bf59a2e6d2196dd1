import { alignUp } from "../memory/geometry.js";
import { SgenError, show } from "../platform/errors.js";
import type { Client } from "./client.js";
import { qualifiedName, type TypeLayout } from "./definition.js";
import { describe, type Descriptor } from "./descriptor.js";
import { ALIGNMENT, MAX_SMALL_SIZE, SLOT_SIZE } from "./layout.js";
import type { DescriptorKind, HeapType, Ref } from "./types.js";

/** Too big for any allocation buffer, so the inline path needs no test of its own for a special type. */
const NEVER_INLINE = 2 ** 29;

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

  readonly scan: Descriptor;
  /** What `alloc` bumps by, and what `allocArray` bumps by before the elements and alignment. */
  readonly inlineSize: number;
  readonly inlineArraySize: number;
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
    readonly owner: symbol,
  ) {
    this.scan = describe(layout);
    this.name = layout.name;
    this.namespace = layout.namespace;
    this.descriptor = this.scan.kind;
    this.size = layout.size;
    this.refs = layout.refs;
    this.elementSize = layout.elementSize;
    this.elementRefs = layout.elementRefs;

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

  /** Whether the layout has a reference slot at this offset, which lies within the payload. */
  isSlot(offset: number): boolean {
    if (offset < this.size) return this.refs.includes(offset);
    if (this.layout.ephemerons) return offset % SLOT_SIZE === 0;
    return this.elementRefs.includes((offset - this.size) % this.elementSize);
  }
}

function named<Fn>(group: Record<string, Fn> | undefined, name: string | undefined): Fn | undefined {
  return name !== undefined && group && Object.hasOwn(group, name) ? group[name] : undefined;
}
