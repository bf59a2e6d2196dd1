// The barriers of concurrent compaction. A Ref may name a cell that forwards, so every access follows that, and a
// write first makes sure that the object will not be copied from under it. No other mode has any of this.

import { COPYING, FORWARDED, TYPE_WORD } from "../../client/layout.js";
import type { Ref } from "../../client/types.js";
import type { Accessors } from "../api/mutator.js";
import type { Core } from "../core.js";
import { wrapNumeric } from "./accessors.js";

export function forwardingAccessors(inner: Accessors, core: Core): Accessors {
  const { objects } = core;
  const { u32 } = core.memory;
  const { getRef, setRef, getI32, setI32, getF64, setF64 } = inner;

  const read = (ref: Ref): Ref =>
    u32[(ref >>> 2) + TYPE_WORD] & FORWARDED ? (objects.resolve(ref) as Ref) : ref;
  const write = (ref: Ref): Ref =>
    u32[(ref >>> 2) + TYPE_WORD] & (FORWARDED | COPYING) ? (objects.resolveForWrite(ref) as Ref) : ref;
  /** Storing the present address leaves less to fix up, and never spreads one that only a conservative word keeps. */
  const present = (value: Ref): Ref => (objects.isRef(value) ? read(value) : value);

  const same = (a: Ref, b: Ref): boolean => {
    for (;;) {
      const first = present(a);
      if (first === present(b)) return true;
      // Unless the first moved between the two looks, they differ.
      if (first === present(a)) return false;
    }
  };

  return {
    ...wrapNumeric(inner, (ref, _, { writes }) => (writes ? write(ref) : read(ref))),
    // The commonest are written out, so that V8 can inline them.
    getRef: (ref, offset) => getRef(read(ref), offset),
    setRef: (ref, offset, value) => setRef(write(ref), offset, present(value)),
    getI32: (ref, offset) => getI32(read(ref), offset),
    setI32: (ref, offset, value) => setI32(write(ref), offset, value),
    getF64: (ref, offset) => getF64(read(ref), offset),
    setF64: (ref, offset, value) => setF64(write(ref), offset, value),

    loadRef: (ref, offset) => inner.loadRef(read(ref), offset),
    storeRef: (ref, offset, value) => inner.storeRef(write(ref), offset, present(value)),
    exchangeRef: (ref, offset, value) => inner.exchangeRef(write(ref), offset, present(value)),
    compareExchangeRef: (ref, offset, expected, value) => {
      const holder = write(ref);
      for (;;) {
        const held = inner.loadRef(holder, offset);
        if (!same(held, (expected >>> 0) as Ref)) return held;
        if (inner.compareExchangeRef(holder, offset, held, present(value)) === held) return expected;
      }
    },
    writeBarrier: (ref, offset) => inner.writeBarrier(write(ref), offset),
    rememberObject: (ref) => inner.rememberObject(write(ref)),
    same,
  };
}
