// DevTools counts every node of a snapshot as retained, so garbage that awaits collection is left out.

import { ABSENT, type Ephemeron, type ObjectGraph } from "./graph.js";

export interface Reachable {
  /** The objects' indexes in the graph's columns. Those nearest to the roots come first. */
  readonly objects: Uint32Array;
  /** An address's place in `objects`, or `ABSENT`. */
  rankOf(address: number): number;
  /** The entries whose table and key are both reachable, under each of those two addresses. */
  readonly ephemerons: ReadonlyMap<number, readonly Ephemeron[]>;
}

export function findReachable(graph: ObjectGraph): Reachable {
  const indexOf = graph.indexer();
  const objects = new Uint32Array(graph.addresses.length);
  const ranks = new Int32Array(objects.length).fill(ABSENT);
  let count = 0;

  const rankOf = (address: number): number => ranks[indexOf(address)] ?? ABSENT;
  const reach = (address: number): void => {
    const object = indexOf(address);
    if (object === ABSENT || ranks[object] !== ABSENT) return;
    ranks[object] = count;
    objects[count++] = object;
  };
  const holds = ({ table, key }: Ephemeron): boolean => rankOf(table) !== ABSENT && rankOf(key) !== ABSENT;

  for (const roots of graph.roots.values()) {
    for (const { target, weak } of roots) if (!weak) reach(target);
  }
  const entries = byTableAndKey(graph.ephemerons);
  for (let next = 0; next < count; next++) {
    const object = objects[next];
    const end = graph.firstReference(object + 1);
    for (let i = graph.firstReference(object); i < end; i++) reach(graph.targets.items[i]);
    for (const entry of entries.get(graph.addresses.items[object]) ?? []) {
      if (holds(entry)) reach(entry.value);
    }
  }
  const ephemerons = byTableAndKey(graph.ephemerons.filter(holds));
  return { objects: objects.subarray(0, count), rankOf, ephemerons };
}

function byTableAndKey(ephemerons: readonly Ephemeron[]): Map<number, Ephemeron[]> {
  const groups = new Map<number, Ephemeron[]>();
  for (const entry of ephemerons) {
    for (const owner of new Set([entry.table, entry.key])) {
      const group = groups.get(owner) ?? [];
      groups.set(owner, group);
      group.push(entry);
    }
  }
  return groups;
}
