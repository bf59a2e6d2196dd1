import { SLOT_SIZE } from "../../client/layout.js";
import { Ev, NO_OFFSET } from "../../protocol/events.js";
import type { Core } from "../core.js";
import type { Roots } from "../roots/roots.js";
import type { Spaces } from "../spaces.js";

/**
 * Logs the references that no store event accounts for: those of custom-traced objects, and of the root ranges that
 * the client can write directly. It looks at them all, not just at what is traced, so that replay can catch a tracer
 * that misses one. The world is stopped.
 */
export function logSnapshots({ events, objects, memory, types }: Core, spaces: Spaces, roots: Roots): void {
  if (!events.full) return;
  for (const range of roots.ranges.all) {
    if (!roots.ranges.isClients(range)) continue;
    events.emit(Ev.rangeSnapshot, range.address);
    for (let offset = 0; offset < range.slots * SLOT_SIZE; offset += SLOT_SIZE) {
      const value = memory.u32[(range.address + offset) >>> 2];
      if (objects.isRef(value - (value % 8))) events.emit(Ev.edge, offset, value);
    }
  }

  if (!types.hasTraced) return;
  spaces.makeWalkable();
  spaces.forEachObject((ref) => {
    const type = objects.typeOf(ref);
    if (!type.layout.trace) return;
    events.emit(Ev.edges, ref);
    objects.forEachReference(ref, type, (value, slot) => {
      if (objects.isRef(value)) events.emit(Ev.edge, slot === 0 ? NO_OFFSET : slot - ref, value);
    });
  });
}
