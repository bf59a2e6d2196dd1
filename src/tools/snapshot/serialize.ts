// V8's `.heapsnapshot`: a schema, a flat list of nodes, their edges in the same order, and a table of strings.
// Node 0 is the root, then come `(GC roots)`, one node for each group of roots, and the objects.

import { Label, LABEL_MASK, type TypeShape } from "../../attach/heap-graph.js";
import { fieldNameAt, qualifiedName } from "../../client/definition.js";
import { ABSENT, BY_VALUE, type Ephemeron, type ObjectGraph } from "./graph.js";
import { findReachable, type Reachable } from "./reachable.js";

// prettier-ignore
const NODE_TYPES = ["hidden", "array", "string", "object", "code", "closure", "regexp", "number", "native", "synthetic"] as const;
const EDGE_TYPES = ["context", "element", "property", "internal", "hidden", "shortcut", "weak"] as const;
const META = {
  node_fields: ["type", "name", "id", "self_size", "edge_count", "trace_node_id", "detachedness"],
  node_types: [NODE_TYPES, "string", "number", "number", "number", "number", "number"],
  edge_fields: ["type", "name_or_index", "to_node"],
  edge_types: [EDGE_TYPES, "string_or_number", "node"],
};
const FIRST_GROUP = 2;
/** Strings beyond this many are written again each time, since a Map has a limit and a heap's contents have none. */
const MAX_INTERNED = 1 << 22;

interface Node {
  readonly type: (typeof NODE_TYPES)[number];
  readonly name: string;
  readonly id: number;
  readonly size: number;
  readonly edges: readonly Edge[];
}

interface Edge {
  readonly type: (typeof EDGE_TYPES)[number];
  /** A number for an element, and text for any other. */
  readonly name: string | number;
  readonly to: number;
}

/** The file's text, in small pieces. Nodes are made anew for each section, so that none is kept. */
export function* serializeSnapshot(graph: ObjectGraph): Generator<string> {
  const reachable = findReachable(graph);
  const strings: string[] = [];
  const places = new Map<string, number>();
  const intern = (text: string): number => {
    const place = places.get(text) ?? strings.push(text) - 1;
    if (places.size < MAX_INTERNED) places.set(text, place);
    return place;
  };

  const snapshot = { meta: META, node_count: 0, edge_count: 0, trace_function_count: 0 };
  for (const { edges } of nodesOf(graph, reachable)) {
    snapshot.node_count++;
    snapshot.edge_count += edges.length;
  }
  yield `{"snapshot":${JSON.stringify(snapshot)},\n"nodes":[`;

  let comma = "";
  for (const { type, name, id, size, edges } of nodesOf(graph, reachable)) {
    yield `${comma}${NODE_TYPES.indexOf(type)},${intern(name)},${id},${size},${edges.length},0,0\n`;
    comma = ",";
  }
  yield `],\n"edges":[`;

  comma = "";
  for (const { edges } of nodesOf(graph, reachable)) {
    for (const { type, name, to } of edges) {
      const label = typeof name === "number" ? name : intern(name);
      yield `${comma}${EDGE_TYPES.indexOf(type)},${label},${to * META.node_fields.length}\n`;
      comma = ",";
    }
  }
  yield `],\n"strings":[`;
  for (const [index, text] of strings.entries()) yield `${index === 0 ? "" : ",\n"}${JSON.stringify(text)}`;
  yield "]}\n";
}

function* nodesOf(graph: ObjectGraph, reachable: Reachable): Generator<Node> {
  const groups = [...graph.roots];
  const edgesTo = (target: number, type: Edge["type"], name: Edge["name"], edges: Edge[]): void => {
    const rank = reachable.rankOf(target);
    if (rank !== ABSENT) edges.push({ type, name, to: FIRST_GROUP + groups.length + rank });
  };

  yield synthetic(0, "", [{ type: "element", name: 1, to: 1 }]);
  const toGroups = groups.map((_, i): Edge => ({ type: "element", name: i + 1, to: FIRST_GROUP + i }));
  yield synthetic(1, "(GC roots)", toGroups);
  for (const [group, [name, roots]] of groups.entries()) {
    const edges: Edge[] = [];
    roots.forEach(({ target, weak, name }, i) =>
      weak
        ? edgesTo(target, "weak", name ?? `${i}`, edges)
        : edgesTo(target, edgeType(name ?? i), name ?? i, edges),
    );
    yield synthetic(FIRST_GROUP + group, name, edges);
  }

  for (const object of reachable.objects) {
    const address = graph.addresses.items[object];
    const type = graph.types.get(graph.typeIds.items[object]);
    const edges: Edge[] = [];
    const end = graph.firstReference(object + 1);
    for (let i = graph.firstReference(object); i < end; i++) {
      const given = graph.nameOf(graph.referenceLabels.items[i]);
      const name = given === undefined || given === "" ? slotName(type, graph.offsets.items[i]) : given;
      if (given === "") edgesTo(graph.targets.items[i], "internal", String(name), edges);
      else edgesTo(graph.targets.items[i], edgeType(name), name, edges);
    }
    for (const entry of reachable.ephemerons.get(address) ?? []) {
      const isOwnKey = entry.key === entry.table;
      if (entry.table === address && !isOwnKey) edgesTo(entry.key, "weak", "key", edges);
      edgesTo(entry.value, "internal", isOwnKey ? "value" : ephemeronName(entry), edges);
    }
    const label = graph.objectLabels.items[object];
    const name = String(graph.nameOf(label) ?? (type ? qualifiedName(type) : "(unknown type)"));
    yield {
      type: (label & LABEL_MASK) === Label.text ? "string" : "object",
      name,
      id: address,
      size: graph.sizes.items[object],
      edges,
    };
  }
}

function edgeType(name: Edge["name"]): Edge["type"] {
  return typeof name === "number" ? "element" : "property";
}

/** Its id is odd, so it differs from every object's id, which is an aligned address. */
function synthetic(ordinal: number, name: string, edges: readonly Edge[]): Node {
  return { type: "synthetic", name, id: 2 * ordinal + 1, size: 0, edges };
}

/** A field's name or `+8`, an index for an element with one reference, and `[3].key` or `[3]+4` for one with several. */
function slotName(type: TypeShape | undefined, offset: number): string | number {
  if (offset === BY_VALUE) return "(traced)";
  if (type === undefined) return `+${offset}`;
  if (type.elementSize === 0 || offset < type.size) return fieldNameAt(type, offset) ?? `+${offset}`;
  const index = Math.floor((offset - type.size) / type.elementSize);
  if (type.fields?.filter((field) => field.offset >= type.size).length === 1) return index;
  const unnamed =
    type.elementRefs.length === 1 ? index : `[${index}]+${(offset - type.size) % type.elementSize}`;
  return fieldNameAt(type, offset) ?? unnamed;
}

/** DevTools knows a weak map's entry by this wording, and then charges the value to the key and not to the table. */
function ephemeronName({ table, key, value }: Ephemeron): string {
  return `1 / part of key (object @${key}) -> value (object @${value}) pair in WeakMap (table @${table})`;
}
