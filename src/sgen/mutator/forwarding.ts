import { COPYING, FORWARDED, HEADER_SIZE, TYPE_WORD } from "../../abi/object.js";
import type { Ref } from "../../client/types.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { ObjectModel } from "../types/object-model.js";

/**
 * The barriers of concurrent compaction. A Ref may name a cell that forwards, so every access follows that, and a
 * write first makes sure that the object will not be copied from under it. No other mode has any of this.
 */
export interface Forwarding {
  read(ref: Ref): Ref;
  /** For a sequentially consistent load, which must not miss a copy to which another thread has written. */
  load(ref: Ref): Ref;
  write(ref: Ref): Ref;
  /** Storing the present address leaves less to fix up, and never spreads one that only a conservative word keeps. */
  present(value: Ref): Ref;
  same(a: Ref, b: Ref): boolean;
}

export function forwardingOver({ u32, kernels }: LinearMemory, objects: ObjectModel): Forwarding {
  const read = (ref: Ref): Ref =>
    u32[(ref >>> 2) + TYPE_WORD] & FORWARDED ? (objects.resolve(ref) as Ref) : ref;
  const load = (ref: Ref): Ref => {
    for (let word; (word = kernels.atomicLoad(ref - HEADER_SIZE) >>> 0) & FORWARDED;)
      ref = (word - FORWARDED) as Ref;
    return ref;
  };
  const present = (value: Ref): Ref => (objects.isRef(value) ? read(value) : value);
  const settled = (value: Ref): Ref => (objects.isRef(value) ? load(value) : value);
  return {
    read,
    load,
    present,
    write: (ref) =>
      u32[(ref >>> 2) + TYPE_WORD] & (FORWARDED | COPYING) ? (objects.resolveForWrite(ref) as Ref) : ref,
    same: (a, b) => {
      for (;;) {
        const first = settled(a);
        if (first === settled(b)) return true;
        // Unless the first moved between the two looks, they differ.
        if (first === settled(a)) return false;
      }
    },
  };
}
