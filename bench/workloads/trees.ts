// Complete binary trees of nodes with two references, built from the leaves up.

import type { Heap, Ref } from "sgen-gc";

export interface Trees<Tree> {
  make(depth: number): Tree;
  count(tree: Tree): number;
}

/** A class: V8 would pretenure a literal after the first big tree, and take four times as long on binary-trees. */
export class PlainTree {
  constructor(
    readonly left: PlainTree | null,
    readonly right: PlainTree | null,
  ) {}
}

export function plainTrees(): Trees<PlainTree> {
  function make(depth: number): PlainTree {
    if (depth === 0) return new PlainTree(null, null);
    return new PlainTree(make(depth - 1), make(depth - 1));
  }

  function count({ left, right }: PlainTree): number {
    return left === null ? 1 : 1 + count(left) + count(right as PlainTree);
  }

  return { make, count };
}

const LEFT = 0;
const RIGHT = 4;

export function managedTrees(heap: Heap): Trees<Ref> {
  const Node = heap.defineType({ name: "TreeNode", size: 8, refs: [LEFT, RIGHT] });
  const { alloc, getRef, setRef, push, pop } = heap.mutator;

  function make(depth: number): Ref {
    if (depth === 0) return alloc(Node);
    push(make(depth - 1));
    push(make(depth - 1));
    const node = alloc(Node);
    setRef(node, RIGHT, pop());
    setRef(node, LEFT, pop());
    return node;
  }

  function count(tree: Ref): number {
    const left = getRef(tree, LEFT);
    return left === 0 ? 1 : 1 + count(left) + count(getRef(tree, RIGHT));
  }

  return { make, count };
}
