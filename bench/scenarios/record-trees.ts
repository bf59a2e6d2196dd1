// record-trees PATH ROUNDS: writes a full log of binary-trees, and prints what a round computes.

import { createHeap } from "sgen-gc";
import { managed } from "../workloads/binary-trees.js";

const DEPTH = 14;

const [path, rounds] = process.argv.slice(2);
const heap = createHeap({ log: path });
let check = 0;
for (let round = 0; round < Number(rounds); round++)
  check = heap.mutator.run(() => managed(heap, DEPTH)).check;
heap.close();
console.log(check);
