// Slots in the client's own encoding: NaN-boxed, or with tag bits. The pointer is always in the first word.

import * as A from "../../../../assemblyscript/runtime/abi";
import * as env from "./env";

/** The address in the encoded value at `slot`, or 0 if it does not point below the heap's end. */
export function decode(slot: u32): u32 {
  // It is one load, since a mutator may be storing a number there. After a tagged value, the mask ignores the rest.
  const value = load<u64>(slot);
  const isPointer =
    ((<u32>(value >> 32)) & env.boxMask) == env.boxTag &&
    (env.pointerTags >> ((<u32>value) & A.IMMEDIATE_BITS)) & 1 &&
    <u32>value < env.heapEnd;
  return isPointer ? (<u32>value) & ~A.IMMEDIATE_BITS : 0;
}

/** Whether the lowest of `bits` is among `encoded`. */
export function isLowestEncoded(bits: u32, encoded: u32): bool {
  return (bits & -bits & encoded) != 0;
}

/** Points a slot that holds a reference at another address. An encoded one keeps its tag. */
export function redirect(slot: u32, ref: u32): void {
  store<u32>(slot, ref | (load<u32>(slot) & A.IMMEDIATE_BITS));
}
