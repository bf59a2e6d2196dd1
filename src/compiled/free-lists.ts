// The host's side of inline allocation.
//
// A module keeps one list of ready-made objects for each kind and size, chained through their first word, and pops
// from it in Wasm. It calls out when a list is empty. Nothing refers to the objects that are still on a list, so a
// collection frees them, and every list must be emptied before the module runs again.

import type { Heap, HeapType, Ref } from "../index.js";

/** More than any block holds. */
const MAX_BATCH = 1024;

interface List {
  readonly type: HeapType;
  /** How many objects the last refill asked for, or 0 if there was none since the last collection. */
  asked: number;
}

export class FreeLists {
  /** By the address of the list's head. */
  private readonly lists = new Map<number, List>();

  constructor(private readonly heap: Heap) {}

  /**
   * Returns the first of some new objects, for the module to store at `head`. Inside `run`. Batches start small after
   * each collection and double, so that at most half of what is taken goes unused.
   */
  refill(head: number, defineType: () => HeapType): Ref {
    let list = this.lists.get(head);
    if (!list) this.lists.set(head, (list = { type: defineType(), asked: 0 }));
    const count = Math.min(2 * list.asked || 1, MAX_BATCH);
    const first = this.heap.mutator.allocList(list.type, count);
    list.asked = count;
    return first;
  }

  /** Called in every collection. A list that was not refilled since the last may hold blocks from `GC_free`. */
  empty(): void {
    const { u32 } = this.heap.memory;
    for (const [head, list] of this.lists) u32[head >>> 2] = list.asked = 0;
  }
}
