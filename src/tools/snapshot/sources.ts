// A live heap and a replayed one, each as an object graph.

import {
  Label,
  LABEL_BITS,
  LABEL_MASK,
  OBJECT_WORDS,
  REFERENCE_WORDS,
  type GraphBatch,
} from "../../attach/heap-graph.js";
import type { HandleKind } from "../../protocol/events.js";
import type { ReplayedHeap, ReplayedRoot } from "../../protocol/replay/types.js";
import { isRef } from "../common/event-fields.js";
import { ObjectGraph } from "./graph.js";

export const NAMED_ROOTS = "(Named handles)";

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

export function addBatch(graph: ObjectGraph, { types, roots, ephemerons, words, names }: GraphBatch): void {
  for (const [id, type] of types) graph.types.set(id, type);
  for (const { kind, target, thread, handleKind, name } of roots) {
    // Only a collection asks the client about a toggle handle, so here it counts as strong.
    const isWeak = handleKind?.startsWith("weak") ?? false;
    const group =
      kind !== "handle"
        ? rootGroup(kind, thread)
        : name === undefined
          ? handleGroup(handleKind)
          : NAMED_ROOTS;
    graph.addRoot(group, target, isWeak, name);
  }
  // A key that is no object never dies, so the table alone keeps its value.
  for (const { table, key, value } of ephemerons)
    graph.ephemerons.push({ table, key: isRef(key) ? key : table, value });

  // A batch numbers its names from 0.
  const shift = graph.names.length << LABEL_BITS;
  const renumbered = (label: number): number => ((label & LABEL_MASK) > Label.index ? label + shift : label);
  for (const name of names) graph.names.push(name);
  for (let at = 0; at < words.length;) {
    graph.addObject(words[at], words[at + 1], words[at + 2], renumbered(words[at + 3]));
    const end = at + OBJECT_WORDS + REFERENCE_WORDS * words[at + 4];
    for (at += OBJECT_WORDS; at < end; at += REFERENCE_WORDS)
      graph.addReference(words[at], words[at + 1], renumbered(words[at + 2]));
  }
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
