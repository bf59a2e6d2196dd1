// A replayed heap, summed by type.

import type { ReplayedHeap } from "../../protocol/replay/types.js";
import { typeName } from "../common/event-fields.js";
import { formatBytes, formatCount, formatTable } from "../common/text.js";

interface TypeRow {
  readonly name: string;
  /** The counts cover every object that has not been freed. The live counts cover only the reachable ones. */
  objects: number;
  bytes: number;
  liveObjects: number;
  liveBytes: number;
}

export function heapByType(heap: ReplayedHeap): TypeRow[] {
  const rows = new Map<number, TypeRow>();
  const rowOf = (type: number): TypeRow => {
    let row = rows.get(type);
    if (!row) {
      row = { name: typeName(heap.types, type), objects: 0, bytes: 0, liveObjects: 0, liveBytes: 0 };
      rows.set(type, row);
    }
    return row;
  };
  for (const { type, size } of heap.objects()) {
    rowOf(type).objects++;
    rowOf(type).bytes += size;
  }
  for (const { type, size } of heap.liveObjects()) {
    rowOf(type).liveObjects++;
    rowOf(type).liveBytes += size;
  }
  return [...rows.values()].sort((a, b) => b.liveBytes - a.liveBytes || b.bytes - a.bytes);
}

export function typeLines(rows: readonly TypeRow[]): string[] {
  const cells = rows.map(({ name, objects, bytes, liveObjects, liveBytes }) => [
    name,
    formatCount(liveObjects),
    formatBytes(liveBytes),
    formatCount(objects),
    formatBytes(bytes),
  ]);
  return ["", ...formatTable([["Type", "Live", "Live bytes", "Not freed", "Bytes"], ...cells])];
}
