// A forest of small trees, replaced at random. The program reads the clock after each tree, which takes some
// microseconds to make: `buildGapMs` is the longest gap while the forest grows, and `gapMs` the longest after.

import type { Heap } from "sgen-gc";
import { managedTrees, plainTrees, type PlainTree } from "./trees.js";
import { longestGap, mix, Random, type Outcome } from "./workload.js";

/** 1,023 nodes. */
const DEPTH = 9;

interface Forest {
  plant(index: number): void;
  count(index: number): number;
}

function drive({ plant, count }: Forest, trees: number, replacements: number): Outcome {
  const random = new Random();
  const buildGapMs = longestGap(trees, plant);
  const gapMs = longestGap(replacements, () => plant(random.below(trees)));
  let check = 0;
  for (let index = 0; index < trees; index++) check = mix(check, count(index));
  return { check, metrics: { gapMs, buildGapMs } };
}

export function plain(trees: number, replacements: number): Outcome {
  const { make, count } = plainTrees();
  const forest = new Array<PlainTree>(trees);
  function plant(index: number): void {
    forest[index] = make(DEPTH);
  }
  return drive({ plant, count: (index) => count(forest[index]) }, trees, replacements);
}

export function managed(heap: Heap, trees: number, replacements: number): Outcome {
  const Refs = heap.defineArrayType({ name: "Refs", elementSize: 4, refs: [0] });
  const { allocArray, getRef, setRef, push, getRoot } = heap.mutator;
  const { make, count } = managedTrees(heap);
  const forest = push(allocArray(Refs, trees));
  function plant(index: number): void {
    const tree = make(DEPTH);
    setRef(getRoot(forest), index * 4, tree);
  }
  return drive({ plant, count: (index) => count(getRef(getRoot(forest), index * 4)) }, trees, replacements);
}
