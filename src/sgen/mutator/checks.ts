import { IMMEDIATE_BITS, SLOT_SIZE } from "../../client/layout.js";
import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import { BLOCK_SHIFT } from "../../memory/geometry.js";
import { Owner } from "../../memory/page-pool.js";
import { SgenError, hex, show } from "../../platform/errors.js";
import type { Accessors } from "../api/mutator.js";
import type { Core } from "../core.js";
import type { Spaces } from "../spaces.js";
import { wrapNumeric } from "./accessors.js";
import type { Session } from "./session.js";

/** Checks of a caller's arguments. A checked heap makes them on every access, and any heap on the bulk ones. */
export class Checks {
  private readonly strict = this.core.config.checked;

  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly session: Session,
    private readonly isTracing: () => boolean,
  ) {}

  /** Returns the object's type. */
  object(ref: Ref, writes = false): VTable {
    const { objects } = this.core;
    this.session.requireInside("use an object");
    if (typeof ref !== "number" || !Number.isInteger(ref) || !objects.isRef(ref)) {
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
      throw new SgenError("BAD_REF", `${hex(ref)} is not a live object: ${causes}`);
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
    if ((value & IMMEDIATE_BITS) === 0 && !(value >= 0 && value < Math.max(1, this.core.config.reserve)))
      this.object(value);
    return value;
  }

  bounds(ref: Ref, type: VTable, offset: number, size: number, alignment: number): void {
    const payload = this.core.objects.payloadSizeOf(ref, type);
    if (!Number.isInteger(offset) || offset < 0 || offset + size > payload) {
      throw new SgenError(
        "BAD_OFFSET",
        `${size} bytes at offset ${show(offset)} are out of bounds: this ${type.label} has ${payload}`,
      );
    }
    if (offset % alignment !== 0)
      throw new SgenError("BAD_OFFSET", `Offset ${offset} is not aligned to ${alignment} bytes`);
  }

  /** Checks that these bytes are data. Which of a custom-traced object's are is the client's business. */
  data(ref: Ref, type: VTable, offset: number, size: number, alignment: number): void {
    this.bounds(ref, type, offset, size, alignment);
    const hasElementSlots = type.elementRefs.length > 0 || type.layout.ephemerons;
    const end = Math.min(offset + size, hasElementSlots ? Infinity : type.refs.length > 0 ? type.size : 0);
    for (let slot = offset - (offset % SLOT_SIZE); size > 0 && slot < end; slot += SLOT_SIZE) {
      if (!type.isSlot(slot)) continue;
      throw new SgenError(
        "BAD_OFFSET",
        `Offset ${slot} of ${type.label} is a reference slot: use getRef and setRef`,
      );
    }
  }

  slot(ref: Ref, offset: number, writes: boolean): Ref {
    const type = this.object(ref, writes);
    this.bounds(ref, type, offset, SLOT_SIZE, SLOT_SIZE);
    if (type.layout.trace || type.isSlot(offset)) return ref;
    throw new SgenError("BAD_OFFSET", `Offset ${offset} of ${type.label} is not a reference slot`);
  }

  array(ref: Ref, writes = false): VTable {
    const type = this.object(ref, writes);
    if (type.elementSize > 0) return type;
    throw new SgenError("BAD_ARGUMENT", `Expected an array, not a ${type.label}, which has a fixed size`);
  }

  private isLive(ref: number): boolean {
    const { marks, objects, pool, types } = this.core;
    // In the middle of a collection a copy in the nursery has no bit yet, and nothing has been freed.
    if (this.isTracing()) return true;
    if (objects.isYoung(ref))
      return marks.isAllocated(ref) && types.byTypeWord(objects.typeWord(ref)) !== undefined;
    if (pool.ownerOf(ref) === Owner.BLOCK && !this.core.spaceLock.isMine)
      this.spaces.major.sweeper.ensureSwept(ref >>> BLOCK_SHIFT);
    return this.spaces.frozen.contains(ref) ? marks.isAllocated(ref) : this.spaces.oldObjectAt(ref) === ref;
  }
}

export function checkedAccessors(inner: Accessors, check: Checks): Accessors {
  const numeric = wrapNumeric(inner, (ref, offset, { width, writes }) => {
    check.data(ref, check.object(ref, writes), offset, width, width);
    return ref;
  });
  return {
    ...numeric,
    getRef: (ref, offset) => inner.getRef(check.slot(ref, offset, false), offset),
    loadRef: (ref, offset) => inner.loadRef(check.slot(ref, offset, false), offset),
    setRef: (ref, offset, value) => inner.setRef(check.slot(ref, offset, true), offset, check.value(value)),
    storeRef: (ref, offset, value) =>
      inner.storeRef(check.slot(ref, offset, true), offset, check.value(value)),
    exchangeRef: (ref, offset, value) =>
      inner.exchangeRef(check.slot(ref, offset, true), offset, check.value(value)),
    compareExchangeRef: (ref, offset, expected, value) =>
      inner.compareExchangeRef(
        check.slot(ref, offset, true),
        offset,
        check.value(expected),
        check.value(value),
      ),
    writeBarrier: (ref, offset) => {
      check.value(inner.getRef(check.slot(ref, offset, true), offset));
      inner.writeBarrier(ref, offset);
    },
    rememberObject: (ref) => {
      check.object(ref, true);
      inner.rememberObject(ref);
    },
    length: (ref) => {
      check.array(ref);
      return inner.length(ref);
    },
    typeOf: (ref) => check.object(ref),
    same: (a, b) => inner.same(check.value(a), check.value(b)),
  };
}
