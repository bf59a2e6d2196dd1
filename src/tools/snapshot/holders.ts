// A spanning tree of a snapshot: each object hangs from its holder on a shortest path from a root.

import type { Snapshot } from "./parse.js";
import { NAMED_ROOTS } from "./sources.js";

const UNREACHED = -1;

/** An object, and how its holder refers to it. */
export interface Member {
  readonly node: number;
  /** A property's name or an element's index. */
  readonly label: string | number;
}

export class HolderTree {
  /** For each node, its own size and that of all below it. */
  readonly bytes: Float64Array;
  /** The groups of roots, such as `(Handles, normal)`. */
  readonly groups: number[];
  /** For each node, the edge that first reached it. */
  private readonly reachedBy: Int32Array;
  private readonly parents: Uint32Array;

  constructor(readonly snapshot: Snapshot) {
    const { nodeCount } = snapshot;
    this.reachedBy = new Int32Array(nodeCount).fill(UNREACHED);
    this.parents = new Uint32Array(nodeCount);
    this.bytes = new Float64Array(nodeCount);
    const synthetic = (node: number): boolean => snapshot.kindOf(node) === "synthetic";
    const below = (node: number): number[] => [...this.targets(node)].filter(synthetic);
    this.groups = nodeCount === 0 ? [] : below(0).flatMap(below);

    // A name says more than a slot of some thread's stack does, so whatever a named handle reaches goes under it.
    const isNamed = (group: number): boolean => snapshot.classOf(group) === NAMED_ROOTS;
    const order = new Uint32Array(nodeCount + this.groups.length);
    let [count, next] = [0, 0];
    const claim = (holder: number, isInternal: boolean): void => {
      for (let edge = snapshot.firstEdge(holder); edge < snapshot.firstEdge(holder + 1); edge++) {
        const { type, to } = snapshot.edgeAt(edge);
        if (type === "weak" || (type === "internal") !== isInternal) continue;
        if (this.reachedBy[to] !== UNREACHED || synthetic(to)) continue;
        this.reachedBy[to] = edge;
        this.parents[to] = holder;
        order[count++] = to;
      }
    };
    for (const tier of [this.groups.filter(isNamed), this.groups.filter((group) => !isNamed(group))]) {
      for (const group of tier) order[count++] = group;
      for (; next < count; next++) {
        // An internal edge is no step of a path, so a node's internal parts claim their members in the node's own turn.
        // They go first, so that a cache's entry is found by its key, and not through the cache's eviction order.
        const firstPart = count;
        claim(order[next], true);
        for (let part = firstPart; part < count; part++) claim(order[part], true);
        for (let part = firstPart, end = count; part < end; part++) claim(order[part], false);
        claim(order[next], false);
      }
    }
    for (const node of order.subarray(0, count).reverse()) {
      this.bytes[node] += snapshot.sizeOf(node);
      this.bytes[this.parents[node]] += this.bytes[node];
    }
  }

  /** What hangs from a node. An object behind an internal edge, such as a map's table, counts as part of the node. */
  *members(node: number): Generator<Member> {
    const { snapshot } = this;
    const parts = [node];
    for (const part of parts) {
      for (let edge = snapshot.firstEdge(part); edge < snapshot.firstEdge(part + 1); edge++) {
        const { type, name, to } = snapshot.edgeAt(edge);
        if (this.reachedBy[to] !== edge) continue;
        if (type === "internal") parts.push(to);
        else yield { node: to, label: name };
      }
    }
  }

  /** The members that lead from a group of roots to this node. */
  pathTo(node: number): Member[] {
    const path: Member[] = [];
    for (; this.reachedBy[node] !== UNREACHED; node = this.parents[node]) {
      const { type, name } = this.snapshot.edgeAt(this.reachedBy[node]);
      if (type !== "internal") path.push({ node, label: name });
    }
    return path.reverse();
  }

  private *targets(node: number): Generator<number> {
    const { snapshot } = this;
    for (let edge = snapshot.firstEdge(node); edge < snapshot.firstEdge(node + 1); edge++)
      yield snapshot.edgeAt(edge).to;
  }
}
