// Global variables, in a root range. It is barriered, so a minor looks only at the parts that were written to. A major
// scans all of it, so it starts small and doubles.

import type { Heap, RootRange } from "sgen-gc";
import type { Value } from "./values.js";

const FIRST_SLOTS = 128;

export class Globals {
  private readonly indices = new Map<string, number>();
  private range: RootRange;

  constructor(private readonly heap: Heap) {
    this.range = heap.addRootRange({ kind: "barriered", slots: FIRST_SLOTS });
  }

  /** A new name may cause a collection. */
  indexOf(name: string): number {
    const index = this.indices.get(name) ?? this.indices.size;
    if (index === this.range.slots) this.grow();
    this.indices.set(name, index);
    return index;
  }

  /** 0 until it is defined. */
  get(index: number): Value {
    return this.heap.mutator.getRangeRoot(this.range, index);
  }

  set(index: number, value: Value): void {
    this.heap.mutator.setRangeRoot(this.range, index, value);
  }

  private grow(): void {
    const { heap, range: old } = this;
    this.range = heap.addRootRange({ kind: "barriered", slots: 2 * old.slots });
    for (let index = 0; index < old.slots; index++) this.set(index, heap.mutator.getRangeRoot(old, index));
    heap.removeRootRange(old);
  }
}
