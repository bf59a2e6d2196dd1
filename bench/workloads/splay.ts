// A splay tree of constant size, in which each step inserts a random key and removes the one before it.
// Every key has a payload of 96 objects, so nearly all that is allocated is promoted and later dies old.

import type { Heap, Ref } from "sgen-gc";
import { GapMeter, mix, Random, type Outcome } from "./workload.js";

const KEYS = 1 << 30;
const PAYLOAD_DEPTH = 5;
const NUMBERS = 10;

interface SplayTree {
  /** False if the key was there already. Either way it is now at the root. */
  insert(key: number): boolean;
  /** Removes the key before the root's, or the root's own if it is the least, and returns it. */
  removePrevious(): number;
  checksum(): number;
}

function drive(tree: SplayTree, size: number, steps: number): Outcome {
  const random = new Random();
  const gaps = new GapMeter();
  let check = 0;
  for (let i = 0; i < size + steps; i++) {
    while (!tree.insert(random.below(KEYS)));
    if (i >= size) check = mix(check, tree.removePrevious());
    if (i % 16 === 0) gaps.tick();
  }
  return { check: mix(check, tree.checksum()), metrics: { gapMs: gaps.longestMs } };
}

type Payload = { left: Payload; right: Payload } | { numbers: number[]; text: string };

interface Node {
  left: Node | null;
  right: Node | null;
  payload: Payload | null;
  key: number;
}

export function plain(size: number, steps: number): Outcome {
  const spine: Node = { left: null, right: null, payload: null, key: 0 };
  let root: Node | null = null;

  function makePayload(depth: number, key: number, text: string): Payload {
    if (depth > 0) {
      return { left: makePayload(depth - 1, key, text), right: makePayload(depth - 1, key, text) };
    }
    const numbers = new Array<number>(NUMBERS);
    for (let i = 0; i < NUMBERS; i++) numbers[i] = key + i;
    return { numbers, text };
  }

  function sumPayload(payload: Payload): number {
    if ("text" in payload) return mix(payload.numbers[NUMBERS - 1], payload.text.length);
    return mix(sumPayload(payload.left), sumPayload(payload.right));
  }

  /** Sleator and Tarjan's top-down splay. Returns the new top, which has `key` or a neighbour of it. */
  function splay(top: Node, key: number): Node {
    let less = spine;
    let greater = spine;
    spine.left = spine.right = null;
    while (key !== top.key) {
      if (key < top.key) {
        let child = top.left;
        if (child !== null && key < child.key) {
          top.left = child.right;
          child.right = top;
          top = child;
          child = top.left;
        }
        if (child === null) break;
        greater = greater.left = top;
        top = child;
      } else {
        let child = top.right;
        if (child !== null && key > child.key) {
          top.right = child.left;
          child.left = top;
          top = child;
          child = top.right;
        }
        if (child === null) break;
        less = less.right = top;
        top = child;
      }
    }
    less.right = top.left;
    greater.left = top.right;
    top.left = spine.right;
    top.right = spine.left;
    return top;
  }

  function insert(key: number): boolean {
    if (root !== null && (root = splay(root, key)).key === key) return false;
    const payload = makePayload(PAYLOAD_DEPTH, key, `payload of ${key}`);
    const node: Node = { left: null, right: null, payload, key };
    if (root !== null && key < root.key) {
      node.left = root.left;
      node.right = root;
      root.left = null;
    } else if (root !== null) {
      node.right = root.right;
      node.left = root;
      root.right = null;
    }
    root = node;
    return true;
  }

  function removePrevious(): number {
    const top = root as Node;
    if (top.left === null) {
      root = top.right;
      return top.key;
    }
    const previous = splay(top.left, top.key);
    top.left = previous.left;
    return previous.key;
  }

  function sum(node: Node | null): number {
    if (node === null) return 0;
    return mix(mix(sum(node.left), sumPayload(node.payload as Payload)), sum(node.right));
  }

  return drive({ insert, removePrevious, checksum: () => sum(root) }, size, steps);
}

const LEFT = 0;
const RIGHT = 4;
const PAYLOAD = 8;
const KEY = 12;
const LEAF_NUMBERS = 0;
const LEAF_TEXT = 4;

export function managed(heap: Heap, size: number, steps: number): Outcome {
  const Node = heap.defineType({ name: "SplayNode", size: 16, refs: [LEFT, RIGHT, PAYLOAD] });
  const Branch = heap.defineType({ name: "Branch", size: 8, refs: [LEFT, RIGHT] });
  const Leaf = heap.defineType({ name: "Leaf", size: 8, refs: [LEAF_NUMBERS, LEAF_TEXT] });
  const Ints = heap.defineArrayType({ name: "Ints", elementSize: 4 });
  const Text = heap.defineStringType({ name: "Text" });
  const { alloc, allocArray, allocString, length, getRef, setRef, getI32, setI32 } = heap.mutator;
  const { push, pop, getRoot, setRoot } = heap.mutator;
  const spineSlot = push(alloc(Node));
  const rootSlot = push(0);
  const textSlot = push(0);

  function makePayload(depth: number, key: number): Ref {
    if (depth > 0) {
      push(makePayload(depth - 1, key));
      push(makePayload(depth - 1, key));
      const branch = alloc(Branch);
      setRef(branch, RIGHT, pop());
      setRef(branch, LEFT, pop());
      return branch;
    }
    const numbers = allocArray(Ints, NUMBERS);
    for (let i = 0; i < NUMBERS; i++) setI32(numbers, i * 4, key + i);
    push(numbers);
    const leaf = alloc(Leaf);
    setRef(leaf, LEAF_NUMBERS, pop());
    setRef(leaf, LEAF_TEXT, getRoot(textSlot));
    return leaf;
  }

  function sumPayload(payload: Ref, depth: number): number {
    if (depth === 0) {
      return mix(
        getI32(getRef(payload, LEAF_NUMBERS), (NUMBERS - 1) * 4),
        length(getRef(payload, LEAF_TEXT)),
      );
    }
    return mix(sumPayload(getRef(payload, LEFT), depth - 1), sumPayload(getRef(payload, RIGHT), depth - 1));
  }

  function splay(top: Ref, key: number): Ref {
    const spine = getRoot(spineSlot);
    let less = spine;
    let greater = spine;
    setRef(spine, LEFT, 0);
    setRef(spine, RIGHT, 0);
    while (key !== getI32(top, KEY)) {
      if (key < getI32(top, KEY)) {
        let child = getRef(top, LEFT);
        if (child !== 0 && key < getI32(child, KEY)) {
          setRef(top, LEFT, getRef(child, RIGHT));
          setRef(child, RIGHT, top);
          top = child;
          child = getRef(top, LEFT);
        }
        if (child === 0) break;
        setRef(greater, LEFT, top);
        greater = top;
        top = child;
      } else {
        let child = getRef(top, RIGHT);
        if (child !== 0 && key > getI32(child, KEY)) {
          setRef(top, RIGHT, getRef(child, LEFT));
          setRef(child, LEFT, top);
          top = child;
          child = getRef(top, RIGHT);
        }
        if (child === 0) break;
        setRef(less, RIGHT, top);
        less = top;
        top = child;
      }
    }
    setRef(less, RIGHT, getRef(top, LEFT));
    setRef(greater, LEFT, getRef(top, RIGHT));
    setRef(top, LEFT, getRef(spine, RIGHT));
    setRef(top, RIGHT, getRef(spine, LEFT));
    return top;
  }

  function insert(key: number): boolean {
    if (getRoot(rootSlot) !== 0) {
      setRoot(rootSlot, splay(getRoot(rootSlot), key));
      if (getI32(getRoot(rootSlot), KEY) === key) return false;
    }
    setRoot(textSlot, allocString(Text, `payload of ${key}`));
    push(makePayload(PAYLOAD_DEPTH, key));
    const node = alloc(Node);
    setRef(node, PAYLOAD, pop());
    setI32(node, KEY, key);
    const root = getRoot(rootSlot);
    if (root !== 0 && key < getI32(root, KEY)) {
      setRef(node, LEFT, getRef(root, LEFT));
      setRef(node, RIGHT, root);
      setRef(root, LEFT, 0);
    } else if (root !== 0) {
      setRef(node, RIGHT, getRef(root, RIGHT));
      setRef(node, LEFT, root);
      setRef(root, RIGHT, 0);
    }
    setRoot(rootSlot, node);
    return true;
  }

  function removePrevious(): number {
    const top = getRoot(rootSlot);
    if (getRef(top, LEFT) === 0) {
      setRoot(rootSlot, getRef(top, RIGHT));
      return getI32(top, KEY);
    }
    const previous = splay(getRef(top, LEFT), getI32(top, KEY));
    setRef(top, LEFT, getRef(previous, LEFT));
    return getI32(previous, KEY);
  }

  function sum(node: Ref): number {
    if (node === 0) return 0;
    const own = sumPayload(getRef(node, PAYLOAD), PAYLOAD_DEPTH);
    return mix(mix(sum(getRef(node, LEFT)), own), sum(getRef(node, RIGHT)));
  }

  return drive({ insert, removePrevious, checksum: () => sum(getRoot(rootSlot)) }, size, steps);
}
