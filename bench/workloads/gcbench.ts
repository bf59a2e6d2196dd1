// After the benchmark of Ellis, Kovac and Boehm: trees built from the root down, which stores young nodes into
// older ones, and from the leaves up, beside a long-lived tree and an array of doubles.
// Its usual depth is 16. It is short for today's machines, so the middle part can be repeated.

import type { Heap, Ref } from "sgen-gc";
import { mix, type Outcome } from "./workload.js";

const MIN_DEPTH = 4;
const STRETCH = 2;
const DOUBLES = 500_000;

interface Builders<Tree> {
  topDown(depth: number): Tree;
  bottomUp(depth: number): Tree;
  count(tree: Tree): number;
}

/** Makes about as many nodes at each depth, and counts only the last tree of each kind. */
function churn<Tree>({ topDown, bottomUp, count }: Builders<Tree>, maxDepth: number): number {
  const treeSize = (depth: number): number => (2 << depth) - 1;
  let check = 0;
  for (let depth = MIN_DEPTH; depth <= maxDepth; depth += 2) {
    const trees = Math.floor((2 * treeSize(maxDepth + STRETCH)) / treeSize(depth));
    for (let i = 1; i < trees; i++) topDown(depth);
    check = mix(check, count(topDown(depth)));
    for (let i = 1; i < trees; i++) bottomUp(depth);
    check = mix(check, count(bottomUp(depth)));
  }
  return check;
}

/** A class, for the reason given in trees.ts. */
class Node {
  i = 0;
  j = 0;

  constructor(
    public left: Node | null,
    public right: Node | null,
  ) {}
}

export function plain(maxDepth: number, rounds: number): Outcome {
  function populate(depth: number, node: Node): Node {
    if (depth === 0) return node;
    node.left = new Node(null, null);
    node.right = new Node(null, null);
    populate(depth - 1, node.left);
    populate(depth - 1, node.right);
    return node;
  }

  function topDown(depth: number): Node {
    return populate(depth, new Node(null, null));
  }

  function bottomUp(depth: number): Node {
    if (depth === 0) return new Node(null, null);
    return new Node(bottomUp(depth - 1), bottomUp(depth - 1));
  }

  function count(node: Node | null): number {
    return node === null ? 0 : 1 + count(node.left) + count(node.right);
  }

  bottomUp(maxDepth + STRETCH);
  const longLived = topDown(maxDepth);
  const array = new Float64Array(DOUBLES);
  for (let i = 0; i < DOUBLES / 2; i++) array[i] = 1 / (i + 1);
  let check = 0;
  for (let i = 0; i < rounds; i++) check = mix(check, churn({ topDown, bottomUp, count }, maxDepth));
  return { check: mix(mix(check, count(longLived)), Math.round(1 / array[DOUBLES >> 2])) };
}

const LEFT = 0;
const RIGHT = 4;

export function managed(heap: Heap, maxDepth: number, rounds: number): Outcome {
  const Node = heap.defineType({ name: "GcBenchNode", size: 16, refs: [LEFT, RIGHT] });
  const Doubles = heap.defineArrayType({ name: "Doubles", elementSize: 8 });
  const { alloc, allocArray, getRef, setRef, getF64, setF64, push, pop, getRoot } = heap.mutator;

  function populate(depth: number, node: Ref): Ref {
    if (depth === 0) return node;
    const slot = push(node);
    const left = alloc(Node);
    setRef(getRoot(slot), LEFT, left);
    const right = alloc(Node);
    setRef(getRoot(slot), RIGHT, right);
    populate(depth - 1, getRef(getRoot(slot), LEFT));
    populate(depth - 1, getRef(getRoot(slot), RIGHT));
    return pop();
  }

  function topDown(depth: number): Ref {
    return populate(depth, alloc(Node));
  }

  function bottomUp(depth: number): Ref {
    if (depth === 0) return alloc(Node);
    push(bottomUp(depth - 1));
    push(bottomUp(depth - 1));
    const node = alloc(Node);
    setRef(node, RIGHT, pop());
    setRef(node, LEFT, pop());
    return node;
  }

  function count(node: Ref): number {
    return node === 0 ? 0 : 1 + count(getRef(node, LEFT)) + count(getRef(node, RIGHT));
  }

  bottomUp(maxDepth + STRETCH);
  const longLived = push(topDown(maxDepth));
  const array = push(allocArray(Doubles, DOUBLES));
  for (let i = 0; i < DOUBLES / 2; i++) setF64(getRoot(array), i * 8, 1 / (i + 1));
  let check = 0;
  for (let i = 0; i < rounds; i++) check = mix(check, churn({ topDown, bottomUp, count }, maxDepth));
  const sample = getF64(getRoot(array), (DOUBLES >> 2) * 8);
  return { check: mix(mix(check, count(getRoot(longLived))), Math.round(1 / sample)) };
}
