// The same programs over plain references, NaN-boxed values and tagged ones.

import { createHeap, type Heap, type HeapType, type Ref } from "sgen-gc";
import { median } from "../harness/measure.js";
import { timed, type Sample } from "../harness/suite.js";

/** `wide-refs` are plain references in 8-byte slots, so its objects are as big as NaN-boxed ones. */
export type Encoding = "refs" | "wide-refs" | "nan-box" | "tagged";

const BOX_TAG = 0xfffc0000;
const POINTER_TAG = 1;
const ELEMENTS = 1_000_000;
const MINORS = 3000;
const STORES = 8_000_000;
const TREES = 40;
const TREE_DEPTH = 18;

interface Machine {
  readonly heap: Heap;
  /** The bytes of a slot. */
  readonly width: number;
  /** An object with two slots, and an array of slots. */
  readonly Pair: HeapType;
  readonly Slots: HeapType;
  load(ref: Ref, offset: number): Ref;
  store(ref: Ref, offset: number, value: Ref): void;
}

function machineFor(encoding: Encoding): Machine {
  const values = {
    refs: undefined,
    "wide-refs": undefined,
    "nan-box": { kind: "nan-box", mask: 0xffff0000, tag: BOX_TAG },
    tagged: { kind: "tagged", pointerTags: [POINTER_TAG] },
  } as const;
  const heap = createHeap({ values: values[encoding] });
  const { getRef, setRef, getValueRef, setValue } = heap.mutator;
  const kind = values[encoding] ? "values" : "refs";
  const width = encoding === "nan-box" || encoding === "wide-refs" ? 8 : 4;
  const Pair = heap.defineType({ name: "Pair", size: 2 * width, [kind]: [0, width] });
  const Slots = heap.defineArrayType({ name: "Slots", elementSize: width, [kind]: [0] });
  const stores: Record<Encoding, Machine["store"]> = {
    refs: setRef,
    "wide-refs": setRef,
    "nan-box": (ref, offset, value) => setValue(ref, offset, value, BOX_TAG),
    tagged: (ref, offset, value) => setValue(ref, offset, value + POINTER_TAG),
  };
  const load = kind === "refs" ? getRef : getValueRef;
  return { heap, width, Pair, Slots, load, store: stores[encoding] };
}

/** Runs `work` on an old array, each of whose elements points to an object. */
function onOldArray({ heap, width, Pair, Slots, store }: Machine, work: (array: Ref) => Sample): Sample {
  const { run, push, alloc, allocPinned } = heap.mutator;
  return run(() => {
    const array = allocPinned(Slots, ELEMENTS);
    push(array);
    for (let i = 0; i < ELEMENTS; i++) store(array, i * width, alloc(Pair));
    heap.collect();
    return work(array);
  });
}

/** One store and then a minor, many times over. */
export function oneStore(encoding: Encoding): Sample {
  const machine = machineFor(encoding);
  const { heap, width, Pair, store } = machine;
  return onOldArray(machine, (array) => {
    const minors: number[] = [];
    const { check, metrics } = timed(() => {
      for (let i = 0; i < MINORS; i++) {
        store(array, ((i * 7919) % ELEMENTS) * width, heap.mutator.alloc(Pair));
        minors.push(timed(() => (heap.collect({ generation: 0 }), 0)).metrics.ms);
      }
      return minors.length;
    });
    return { check, metrics: { ...metrics, minorMs: median(minors) } };
  });
}

/** Stores of new objects all over the array, with whatever collections those cause. */
export function manyStores(encoding: Encoding): Sample {
  const machine = machineFor(encoding);
  const { heap, width, Pair, load, store } = machine;
  const { alloc } = heap.mutator;
  return onOldArray(machine, (array) =>
    timed(() => {
      let replaced = 0;
      for (let i = 0, index = 0; i < STORES; i++, index = (index + 7919) % ELEMENTS) {
        if (load(array, index * width) !== 0) replaced++;
        store(array, index * width, alloc(Pair));
      }
      return replaced;
    }),
  );
}

/** Trees that are big enough to be promoted, so that both minors and majors trace them. */
export function bigTrees(encoding: Encoding): Sample {
  const { heap, width, Pair, load, store } = machineFor(encoding);
  const { run, alloc, push, pop } = heap.mutator;

  function make(depth: number): Ref {
    if (depth === 0) return alloc(Pair);
    push(make(depth - 1));
    push(make(depth - 1));
    const node = alloc(Pair);
    store(node, width, pop());
    store(node, 0, pop());
    return node;
  }

  function count(tree: Ref): number {
    const left = load(tree, 0);
    return left === 0 ? 1 : 1 + count(left) + count(load(tree, width));
  }

  return run(() =>
    timed(() => {
      let nodes = 0;
      for (let i = 0; i < TREES; i++) nodes += count(make(TREE_DEPTH));
      return nodes;
    }),
  );
}
