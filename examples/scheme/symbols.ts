// The symbol table. It holds each symbol by a weak handle, so one that the program has forgotten is collected.

import type { Handle } from "sgen-gc";
import type { Objects } from "./objects.js";
import type { Value } from "./values.js";

const FIRST_PRUNE = 1024;

export class Symbols {
  private readonly handles = new Map<string, Handle>();
  private pruneAt = FIRST_PRUNE;

  constructor(private readonly objects: Objects) {}

  /** Counts dead symbols too, until they are pruned. */
  get size(): number {
    return this.handles.size;
  }

  intern(name: string): Value {
    const { m, types } = this.objects;
    const handle = this.handles.get(name);
    if (handle !== undefined) {
      const known = m.deref(handle);
      if (known !== 0) return known;
      this.forget(name, handle);
    }
    if (this.handles.size >= this.pruneAt) this.prune();
    const symbol = this.objects.wrap(types.Symbol, types.Symbol.set.name, this.objects.string(name));
    this.handles.set(name, m.createHandle(symbol, "weak"));
    return symbol;
  }

  /** The collector clears a dead symbol's handle, but freeing it is the client's job. */
  prune(): void {
    for (const [name, handle] of this.handles) {
      if (this.objects.m.deref(handle) === 0) this.forget(name, handle);
    }
    this.pruneAt = Math.max(FIRST_PRUNE, 2 * this.handles.size);
  }

  private forget(name: string, handle: Handle): void {
    this.handles.delete(name);
    this.objects.m.freeHandle(handle);
  }
}
