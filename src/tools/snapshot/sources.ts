// A live heap and a replayed one, each as an object graph.

import type { HandleKind } from "../../protocol/events.js";
import type { ReplayedHeap, ReplayedRoot } from "../../protocol/replay/types.js";
import type { Heap } from "../../sgen/api/heap.js";
import { isRef } from "../event-fields.js";
import { ObjectGraph } from "./graph.js";

const ROOT_GROUPS: Record<Exclude<ReplayedRoot["kind"], "handle">, string> = {
  stack: "Root stack",
  conservative: "Conservative roots",
  range: "Root ranges",
  "finalizer-queue": "Finalizer queue",
  cemented: "Cemented objects",
  frozen: "Frozen segments",
};

function rootGroup(kind: keyof typeof ROOT_GROUPS, thread = 0): string {
  return thread === 0 ? `(${ROOT_GROUPS[kind]})` : `(${ROOT_GROUPS[kind]}, thread ${thread})`;
}

function handleGroup(kind: HandleKind = "normal"): string {
  return `(Handles, ${kind})`;
}

/** The world is stopped for the walk only. */
export function graphOfHeap(heap: Heap): ObjectGraph {
  const graph = new ObjectGraph();
  heap.walk({
    root: (ref, kind, thread) => graph.addRoot(rootGroup(kind, thread), ref),
    finalizerQueue: (ref) => graph.addRoot(rootGroup("finalizer-queue"), ref),
    // Only a collection asks the client about a toggle handle, so here it counts as strong.
    handle: (_, kind, target) => graph.addRoot(handleGroup(kind), target, kind.startsWith("weak")),
    // A key that is no object never dies, so the table alone keeps its value.
    ephemeron: (table, key, value) => graph.ephemerons.push({ table, key: isRef(key) ? key : table, value }),
    object(ref, type, size, references, offsets) {
      graph.types.set(type.id, type);
      graph.addObject(ref, type.id, size);
      references.forEach((target, i) => graph.addReference(target, offsets[i]));
    },
  });
  return graph;
}

export function graphOfReplay(heap: ReplayedHeap): ObjectGraph {
  const graph = new ObjectGraph();
  for (const [id, type] of heap.types) graph.types.set(id, type);
  for (const { kind, handleKind, thread, target, strong } of heap.roots()) {
    graph.addRoot(kind === "handle" ? handleGroup(handleKind) : rootGroup(kind, thread), target, !strong);
  }
  for (const { address, type, size } of heap.objects()) {
    graph.addObject(address, type, size);
    const keysAlone = new Set<number>();
    for (const { kind, target, offset, key = 0 } of heap.references(address)) {
      if (kind === "strong") graph.addReference(target, offset);
      else if (kind === "ephemeron-key") keysAlone.add(target);
      else {
        keysAlone.delete(key);
        graph.ephemerons.push({ table: address, key, value: target });
      }
    }
    for (const key of keysAlone) graph.ephemerons.push({ table: address, key, value: 0 });
  }
  return graph;
}
