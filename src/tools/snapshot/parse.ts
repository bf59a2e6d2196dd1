// Reads a `.heapsnapshot`. Its lists of numbers are parsed from bytes, because the file can exceed the longest string.

import { readFile } from "node:fs/promises";
import { gunzipSync } from "node:zlib";
import { SgenError } from "../../platform/errors.js";
import { systemMessageOf } from "../../protocol/errors.js";
import { isGzipped } from "../input/sources.js";

const [DIGIT_0, DIGIT_9] = Buffer.from("09");

interface Meta {
  readonly node_fields: string[];
  readonly node_types: [string[]];
  readonly edge_fields: string[];
  readonly edge_types: [string[]];
}

export interface SnapshotEdge {
  readonly type: string;
  /** This is a number if the edge leads to an element. */
  readonly name: string | number;
  readonly to: number;
}

/** Nodes are numbered from 0, which is the root. */
export class Snapshot {
  readonly nodeCount: number;
  private readonly node: Record<string, number>;
  private readonly edge: Record<string, number>;
  private readonly firstEdges: Uint32Array;

  private constructor(
    private readonly meta: Meta,
    private readonly nodes: Uint32Array,
    private readonly edges: Uint32Array,
    private readonly strings: readonly string[],
  ) {
    const places = (fields: string[]): Record<string, number> =>
      Object.fromEntries(fields.map((name, i) => [name, i]));
    this.node = places(meta.node_fields);
    this.edge = places(meta.edge_fields);
    this.nodeCount = nodes.length / meta.node_fields.length;
    this.firstEdges = new Uint32Array(this.nodeCount + 1);
    for (let i = 0; i < this.nodeCount; i++)
      this.firstEdges[i + 1] = this.firstEdges[i] + this.field(i, "edge_count");
  }

  static async read(path: string): Promise<Snapshot> {
    const stored = await readFile(path).catch((cause: unknown) => {
      throw new SgenError("BAD_ARGUMENT", `Cannot read ${path}: ${systemMessageOf(cause)}`, { cause });
    });
    try {
      const bytes = isGzipped(stored) ? gunzipSync(stored) : stored;
      const [nodesAt, edgesAt, stringsAt] = ["nodes", "edges", "strings"].map((key) =>
        bytes.indexOf(`"${key}":`),
      );
      const json = (start: number, end: number, before: string, after: string): unknown =>
        JSON.parse(before + new TextDecoder().decode(bytes.subarray(start, end)) + after);
      const { snapshot } = json(0, nodesAt, "", '"nodes":0}') as {
        snapshot: { meta: Meta; node_count: number; edge_count: number };
      };
      const { strings } = json(stringsAt, bytes.length, "{", "") as { strings: string[] };
      const { meta } = snapshot;
      const nodes = numbersAt(bytes, nodesAt, snapshot.node_count * meta.node_fields.length);
      const edges = numbersAt(bytes, edgesAt, snapshot.edge_count * meta.edge_fields.length);
      const result = new Snapshot(meta, nodes, edges, strings);
      if (result.firstEdges[result.nodeCount] !== snapshot.edge_count)
        throw new Error("its edges do not add up");
      return result;
    } catch (cause) {
      throw new SgenError("BAD_ARGUMENT", `${path} is not a whole heap snapshot`, { cause });
    }
  }

  sizeOf(node: number): number {
    return this.field(node, "self_size");
  }

  /** The name of its type, or of its group of roots. */
  classOf(node: number): string {
    return this.kindOf(node) === "string" ? "(string)" : this.strings[this.field(node, "name")];
  }

  kindOf(node: number): string {
    return this.meta.node_types[0][this.field(node, "type")];
  }

  /** A node's edges run from this index up to the next node's first edge. */
  firstEdge(node: number): number {
    return this.firstEdges[node];
  }

  edgeAt(index: number): SnapshotEdge {
    const { meta, edges, edge } = this;
    const at = index * meta.edge_fields.length;
    const type = meta.edge_types[0][edges[at + edge.type]];
    const label = edges[at + edge.name_or_index];
    const name = type === "element" || type === "hidden" ? label : this.strings[label];
    return { type, name, to: edges[at + edge.to_node] / meta.node_fields.length };
  }

  private field(node: number, name: string): number {
    return this.nodes[node * this.meta.node_fields.length + this.node[name]];
  }
}

/** The list of whole numbers that follows `start`. Throws unless it has `count` of them. */
function numbersAt(bytes: Buffer, start: number, count: number): Uint32Array {
  const end = bytes.indexOf("]", start);
  if (start < 0 || !(count <= end - start)) throw new Error("a list is missing or cut short");
  const numbers = new Uint32Array(count);
  let [found, value] = [0, -1];
  for (let at = start; at <= end; at++) {
    const byte = bytes[at];
    if (byte >= DIGIT_0 && byte <= DIGIT_9) value = Math.max(value, 0) * 10 + byte - DIGIT_0;
    else if (value >= 0) {
      numbers[found++] = value;
      value = -1;
    }
  }
  if (found !== count) throw new Error("a list has the wrong length");
  return numbers;
}
