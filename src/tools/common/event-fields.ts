// What several tools need to know about events.

import { qualifiedName } from "../../client/definition.js";
import { IMMEDIATE_BITS } from "../../abi/object.js";
import { Ev, EVENTS, type EventSpec } from "../../protocol/events.js";
import type { TypeTable } from "../../protocol/read/types.js";

/** Every allocation event has the fields address, size and type. */
const ALLOCATIONS: readonly EventSpec[] = [
  Ev.allocNursery,
  Ev.allocLarge,
  Ev.allocPinned,
  Ev.allocDegraded,
  Ev.allocMature,
  Ev.allocFrozen,
];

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

/** `Namespace.Name`, unescaped. */
export function typeName(types: TypeTable, id: number): string {
  const type = types.get(id);
  if (type) return qualifiedName(type);
  return id === 0 ? "none" : `type ${id}`;
}

/** Whether a slot's value is neither null nor an immediate. */
export function isRef(value: number): boolean {
  return value !== 0 && (value & IMMEDIATE_BITS) === 0;
}
