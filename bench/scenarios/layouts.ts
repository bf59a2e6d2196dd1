// The same programs, written once with named fields and once with literal offsets.

import { createHeap, type Heap, type Ref } from "sgen-gc";
import { timed, type Sample } from "../harness/suite.js";
import { managedTrees, type Trees } from "../workloads/trees.js";

export type Style = "fields" | "offsets";

const TREES = 8000;
const TREE_DEPTH = 12;
const BODIES = 2000;
const STEPS = 30_000;

function treesByFields(heap: Heap): Trees<Ref> {
  const Node = heap.defineType({ name: "TreeNode", fields: { left: "ref", right: "ref" } });
  const { alloc, push, pop } = heap.mutator;

  function make(depth: number): Ref {
    if (depth === 0) return alloc(Node);
    push(make(depth - 1));
    push(make(depth - 1));
    const node = alloc(Node);
    Node.set.right(node, pop());
    Node.set.left(node, pop());
    return node;
  }

  function count(tree: Ref): number {
    const left = Node.get.left(tree as Ref<"TreeNode">);
    return left === 0 ? 1 : 1 + count(left) + count(Node.get.right(tree as Ref<"TreeNode">));
  }

  return { make, count };
}

export function trees(style: Style): Sample {
  const heap = createHeap();
  const { make, count } = style === "fields" ? treesByFields(heap) : managedTrees(heap);
  return heap.mutator.run(() =>
    timed(() => {
      let nodes = 0;
      for (let i = 0; i < TREES; i++) nodes += count(make(TREE_DEPTH));
      return nodes;
    }),
  );
}

/** Moves each body of an array, and counts its bounces. It allocates nothing, so the accessors are all that it does. */
export function bodies(style: Style): Sample {
  const heap = createHeap();
  const Body = heap.defineType({ name: "Body", fields: { place: "f64", speed: "f64", bounces: "i32" } });
  const Bodies = heap.defineArrayType({ name: "Bodies", elements: { body: { ref: "Body" } } });
  const { run, alloc, allocArray, push, getRoot, getRef, getF64, setF64, getI32, setI32 } = heap.mutator;

  function stepByFields(all: Ref<"Bodies">): number {
    let bounces = 0;
    for (let i = 0; i < BODIES; i++) {
      const body = Bodies.get.body(all, i);
      const place = Body.get.place(body) + Body.get.speed(body);
      Body.set.place(body, place > 100 ? place - 100 : place);
      Body.set.bounces(body, Body.get.bounces(body) + (place > 100 ? 1 : 0));
      bounces += Body.get.bounces(body);
    }
    return bounces;
  }

  function stepByOffsets(all: Ref): number {
    let bounces = 0;
    for (let i = 0; i < BODIES; i++) {
      const body = getRef(all, 4 * i);
      const place = getF64(body, 0) + getF64(body, 8);
      setF64(body, 0, place > 100 ? place - 100 : place);
      setI32(body, 16, getI32(body, 16) + (place > 100 ? 1 : 0));
      bounces += getI32(body, 16);
    }
    return bounces;
  }

  const step = style === "fields" ? stepByFields : stepByOffsets;
  return run(() => {
    const all = push(allocArray(Bodies, BODIES));
    for (let i = 0; i < BODIES; i++) {
      const body = alloc(Body);
      Body.set.speed(body, 0.1 + i / BODIES);
      Bodies.set.body(getRoot(all), i, body);
    }
    return timed(() => {
      let bounces = 0;
      for (let i = 0; i < STEPS; i++) bounces = step(getRoot(all));
      return bounces;
    });
  });
}
