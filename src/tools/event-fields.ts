// What several tools need to know about events.

import { Ev, EVENTS } from "../protocol/events.js";
import type { EventSpec } from "../protocol/events.js";

/** Each has the fields address, size and type. */
const ALLOCATIONS: readonly EventSpec[] = [
  Ev.allocNursery,
  Ev.allocLarge,
  Ev.allocPinned,
  Ev.allocDegraded,
  Ev.allocMature,
  Ev.allocFrozen,
];

/** An object's bytes start this far before its address. */
export const OBJECT_HEADER_SIZE = 8;

const IS_ALLOCATION = Uint8Array.from(EVENTS, (spec) => Number(ALLOCATIONS.includes(spec)));

export function isAllocation({ id }: EventSpec): boolean {
  return id < IS_ALLOCATION.length && IS_ALLOCATION[id] === 1;
}

/** A newer release's log can hold an index beyond the names that this one knows. */
export function nameAt(names: readonly string[], index: number): string {
  return names[index] ?? `unknown-${index}`;
}

export function generationName(generation: number): "minor" | "major" {
  return generation === 0 ? "minor" : "major";
}
