// Buffers pinned as if for I/O, amid short-lived garbage. Each request replaces a random one of those in flight,
// so every minor finds many pinned objects all over the nursery, and an old array pointing at them.
// V8 cannot pin and Boehm never moves, so on those the buffers are only kept.

import type { Handle, Heap, Ref } from "sgen-gc";
import { mix, Random, type Outcome } from "./workload.js";

const BUFFER_INTS = 16;
const GARBAGE_CELLS = 32;

interface Cell {
  next: Cell | null;
  value: number;
}

export function plain(inFlight: number, requests: number): Outcome {
  const random = new Random();
  const buffers = new Array<number[] | null>(inFlight).fill(null);

  function scratchWork(seed: number): number {
    let list: Cell | null = null;
    for (let i = 0; i < GARBAGE_CELLS; i++) list = { next: list, value: seed + i };
    let sum = 0;
    for (; list !== null; list = list.next) sum = mix(sum, list.value);
    return sum;
  }

  let check = 0;
  for (let request = 0; request < requests; request++) {
    const index = random.below(inFlight);
    const finished = buffers[index];
    if (finished !== null) check = mix(check, finished[BUFFER_INTS - 1]);
    const buffer = new Array<number>(BUFFER_INTS);
    buffers[index] = buffer;
    const result = scratchWork(request);
    for (let i = 0; i < BUFFER_INTS; i++) buffer[i] = result ^ i;
  }
  return { check };
}

const NEXT = 0;
const VALUE = 4;

export function managed(heap: Heap, inFlight: number, requests: number): Outcome {
  const Cell = heap.defineType({ name: "Cell", size: 8, refs: [NEXT] });
  const Refs = heap.defineArrayType({ name: "Refs", elementSize: 4, refs: [0] });
  const Ints = heap.defineArrayType({ name: "Ints", elementSize: 4 });
  const { alloc, allocArray, getRef, setRef, getI32, setI32 } = heap.mutator;
  const { push, pop, getRoot, setRoot, createHandle, freeHandle } = heap.mutator;
  const random = new Random();
  const buffers = push(allocArray(Refs, inFlight));
  const pins = new Array<Handle>(inFlight);

  function scratchWork(seed: number): number {
    const list = push(0);
    for (let i = 0; i < GARBAGE_CELLS; i++) {
      const cell = alloc(Cell);
      setRef(cell, NEXT, getRoot(list));
      setI32(cell, VALUE, seed + i);
      setRoot(list, cell);
    }
    let sum = 0;
    for (let cell: Ref = pop(); cell !== 0; cell = getRef(cell, NEXT)) sum = mix(sum, getI32(cell, VALUE));
    return sum;
  }

  let check = 0;
  for (let request = 0; request < requests; request++) {
    const index = random.below(inFlight);
    const finished = getRef(getRoot(buffers), index * 4);
    if (finished !== 0) {
      check = mix(check, getI32(finished, (BUFFER_INTS - 1) * 4));
      freeHandle(pins[index]);
    }
    const buffer = allocArray(Ints, BUFFER_INTS);
    pins[index] = createHandle(buffer, "pinned");
    setRef(getRoot(buffers), index * 4, buffer);
    // The pin is what keeps `buffer` good across these allocations.
    const result = scratchWork(request);
    for (let i = 0; i < BUFFER_INTS; i++) setI32(buffer, i * 4, result ^ i);
  }
  return { check };
}
