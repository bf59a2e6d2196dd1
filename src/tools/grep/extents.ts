// Works out which ranges of memory an event concerns.

import { HEADER_SIZE, SLOT_SIZE } from "../../abi/object.js";
import { Ev, type EventSpec } from "../../protocol/events.js";
import { exactValue } from "../../protocol/mono/to-events.js";
import type { LogEvent } from "../../protocol/read/types.js";
import { fieldIndex, MONO_SPECS } from "./entries.js";

/** The addresses in [start, end). */
export class Range {
  /** The bounds as doubles, widened to cover their rounding. They allow a quick test before the exact one. */
  readonly low: number;
  readonly high: number;

  constructor(
    readonly start: bigint,
    readonly end = start + 1n,
  ) {
    const slack = Number(end) * 4 * Number.EPSILON;
    this.low = Number(start) - slack;
    this.high = Number(end) + slack;
  }
}

/** How to work out one range from an event's fields, which are given by index. */
export class Extent {
  constructor(
    private readonly base: number,
    private readonly shape: {
      length?: number;
      end?: number;
      offset?: number;
      bias?: number;
      unit?: number;
    } = {},
  ) {}

  of(event: LogEvent): Range {
    const { length, end, offset, bias = 0, unit = 1 } = this.shape;
    const base = exactValue(event, this.base);
    // A null address is not an object, whatever the event's size field says.
    if (base === 0n && bias !== 0) return new Range(0n);
    const start = base + BigInt(bias) + (offset === undefined ? 0n : exactValue(event, offset));
    if (end !== undefined) return new Range(start, exactValue(event, end));
    return new Range(start, start + (length === undefined ? 1n : exactValue(event, length) * BigInt(unit)));
  }

  overlaps(event: LogEvent, range: Range): boolean {
    const { values } = event;
    const { length, end, offset, unit = 1 } = this.shape;
    const start = values[this.base] + (offset === undefined ? 0 : values[offset]);
    const bound =
      end === undefined ? start + (length === undefined ? 1 : values[length] * unit) : values[end];
    if (start - HEADER_SIZE > range.high || bound < range.low) return false;
    const exact = this.of(event);
    return exact.start < range.end && range.start < exact.end;
  }
}

/** The address fields to which an event's `size` field does not apply. */
const SLOTS = ["gc-global-remset-add.slot", "gc-weak-update.link", "ptr_update.ptr"];

/** Returns an extent for each address field, in order, and then one for the slot if the event has an offset. */
export function extentsOf(spec: EventSpec): Extent[] {
  const [size, length, offset] = ["size", "length", "offset"].map((name) => fieldIndex(spec, name));
  const bias = MONO_SPECS.includes(spec) ? 0 : -HEADER_SIZE;
  const extents = spec.fields.flatMap(([name, kind], base) => {
    if (kind !== "address" || name === "provenance" || name === "stack_end") return [];
    if (name === "stack_start") return new Extent(base, { end: fieldIndex(spec, "stack_end") });
    if (spec === Ev.rangeAdd) return new Extent(base, { length: fieldIndex(spec, "slots"), unit: SLOT_SIZE });
    if (length >= 0) return new Extent(base, { length });
    const isObject = size >= 0 && !SLOTS.includes(`${spec.name}.${name}`);
    return new Extent(base, isObject ? { length: size, bias } : {});
  });
  const holder = Math.max(fieldIndex(spec, "object"), fieldIndex(spec, "obj"));
  return holder >= 0 && offset >= 0 ? [...extents, new Extent(holder, { offset })] : extents;
}
