// Run from a bundle, far from the package's files.

import { createHeap } from "../../dist/index.js";
import { openStore } from "../../dist/objects/bundle.js";
import { buildList } from "./lists.js";

async function main() {
  const onError = (error) => {
    throw error;
  };
  const heap = createHeap({ concurrentThreshold: 0, onError });
  openStore(heap).set("answer", { value: 42 });
  buildList(heap, 200_000);
  while (heap.stats().marking.workerObjects === 0) {
    heap.collect({ concurrent: true });
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  console.log(openStore(heap).read("answer", "value") === 42 ? "ok" : "the store is damaged");
  heap.close();
}

void main();
