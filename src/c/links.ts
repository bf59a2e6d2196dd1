// gc.h's disappearing links: words that are cleared when a block dies.

import { SLOT_SIZE } from "../abi/object.js";
import type { Handle, HandleKind, Heap } from "../index.js";

interface Link {
  /** Absent for a target outside the heap, which never dies. */
  readonly target: Handle | undefined;
  /** The object that the link lies in, if any. Once that is freed, the word is no longer the link's to clear. */
  readonly holder: Handle | undefined;
}

/** The links of one strength. */
export class Links {
  /** By address. */
  private readonly links = new Map<number, Link>();
  private isListening = false;

  constructor(
    private readonly heap: Heap,
    private readonly kind: HandleKind,
  ) {}

  /** Inside `run`. Returns false if the link was registered already, in which case it takes the new target. */
  add(address: number, target: number): boolean {
    if (!this.isListening) this.heap.probes.on("gc-end", () => this.clearDead());
    this.isListening = true;
    const handle = this.watch(target, this.kind);
    try {
      const holder = this.watch(address, "weak-track");
      const isNew = !this.remove(address);
      this.links.set(address, { target: handle, holder });
      return isNew;
    } catch (error) {
      if (handle !== undefined) this.heap.mutator.freeHandle(handle);
      throw error;
    }
  }

  remove(address: number): boolean {
    const { target, holder } = this.links.get(address) ?? {};
    for (const handle of [target, holder]) if (handle !== undefined) this.heap.mutator.freeHandle(handle);
    return this.links.delete(address);
  }

  private watch(address: number, kind: HandleKind): Handle | undefined {
    const m = this.heap.mutator;
    const ref = m.objectAt(address);
    return ref === 0 ? undefined : m.createHandle(ref, kind);
  }

  private clearDead(): void {
    const { mutator, memory } = this.heap;
    const isDead = (handle: Handle | undefined): boolean =>
      handle !== undefined && mutator.deref(handle) === 0;
    for (const [address, { target, holder }] of this.links) {
      if (!isDead(holder)) {
        if (!isDead(target)) continue;
        memory.u32[address / SLOT_SIZE] = 0;
      }
      this.remove(address);
    }
  }
}
