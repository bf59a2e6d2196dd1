// One large old array whose elements are replaced at random by new objects: the remembered set's worst case.

import type { Heap } from "sgen-gc";
import { mix, Random, type Outcome } from "./workload.js";

export function plain(slots: number, stores: number): Outcome {
  const random = new Random();
  const array = new Array<{ serial: number; index: number }>(slots);
  for (let serial = 0; serial < slots + stores; serial++) {
    const index = serial < slots ? serial : random.below(slots);
    array[index] = { serial, index };
  }
  let check = 0;
  for (let i = 0; i < slots; i++) check = mix(check, array[i].serial - array[i].index);
  return { check };
}

const SERIAL = 0;
const INDEX = 4;

export function managed(heap: Heap, slots: number, stores: number): Outcome {
  const Item = heap.defineType({ name: "Item", size: 8 });
  const Refs = heap.defineArrayType({ name: "Refs", elementSize: 4, refs: [0] });
  const { alloc, allocArray, getRef, setRef, getI32, setI32, push, getRoot } = heap.mutator;
  const random = new Random();
  const array = push(allocArray(Refs, slots));
  for (let serial = 0; serial < slots + stores; serial++) {
    const index = serial < slots ? serial : random.below(slots);
    const item = alloc(Item);
    setI32(item, SERIAL, serial);
    setI32(item, INDEX, index);
    setRef(getRoot(array), index * 4, item);
  }
  let check = 0;
  for (let i = 0; i < slots; i++) {
    const item = getRef(getRoot(array), i * 4);
    check = mix(check, getI32(item, SERIAL) - getI32(item, INDEX));
  }
  return { check };
}
