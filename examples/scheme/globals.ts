// Global variables, in a root range. It is barriered, so a minor looks only at the parts that were written to.

import type { Heap, RootRange } from "sgen-gc";
import { SchemeError, type Value } from "./values.js";

const MAX_GLOBALS = 16_384;

export class Globals {
  private readonly indices = new Map<string, number>();
  private readonly range: RootRange;

  constructor(private readonly heap: Heap) {
    this.range = heap.addRootRange({ kind: "barriered", slots: MAX_GLOBALS });
  }

  indexOf(name: string): number {
    const index = this.indices.get(name) ?? this.indices.size;
    if (index === MAX_GLOBALS) throw new SchemeError(`more than ${MAX_GLOBALS} global variables`);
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
}
