// Managed allocation. Each class and size has a list of zeroed objects, chained through the word where the class id
// will go. The host refills a list that is empty, and empties them all in each collection.

import { OBJECT_MAXSIZE } from "rt/common";
import { E_ALLOCATION_TOO_LARGE } from "util/error";
import { barrierEnabled, exempt } from "./barrier";
import {
  GRANULE_MASK,
  GRANULE_SHIFT,
  ID_BACK,
  LIST_BYTES_PER_CLASS,
  MAX_SMALL_SIZE,
  SIZE_BACK,
} from "./layout";
import * as host from "./sgen";

/** The transform inlines this. For a class, the size and id are constants, and so is the list's address. */
export function __new(size: usize, id: u32): usize {
  const head = inline.always(listOf(size, id));
  let ref = size <= MAX_SMALL_SIZE ? load<usize>(head) : 0;
  if (ref) store<usize>(head, load<usize>(ref));
  else ref = newSlowly(size, id);
  store<u32>(ref, id);
  store<u32>(ref, size, ID_BACK - SIZE_BACK);
  if (barrierEnabled) exempt(ref + ID_BACK);
  return ref + ID_BACK;
}

function granulesIn(size: usize): usize {
  return (size + GRANULE_MASK) >> GRANULE_SHIFT;
}

function listOf(size: usize, id: u32): usize {
  return __heap_base + <usize>id * LIST_BYTES_PER_CLASS + inline.always(granulesIn(size)) * sizeof<usize>();
}

/** Returns a new object's Ref. The transform knows this function by its name. */
function newSlowly(size: usize, id: u32): usize {
  if (size >= OBJECT_MAXSIZE) throw new Error(E_ALLOCATION_TOO_LARGE);
  if (size > MAX_SMALL_SIZE) return host.allocateLarge(id, size);
  const head = listOf(size, id);
  const ref = host.refill(head, id, granulesIn(size));
  store<usize>(head, load<usize>(ref));
  return ref;
}

export function __renew(ptr: usize, size: usize): usize {
  const oldSize = <usize>load<u32>(ptr - SIZE_BACK);
  if (size <= oldSize) {
    store<u32>(ptr - SIZE_BACK, size);
    return ptr;
  }
  // Some callers hold only the address. A managed local keeps the object on the shadow stack.
  const old = changetype<ArrayBuffer>(ptr);
  const grown = __new(size, load<u32>(ptr - ID_BACK));
  memory.copy(grown, changetype<usize>(old), oldSize);
  return grown;
}

/** A managed copy of a run of references, which keeps them alive for as long as the caller holds it. */
export function __copyReferences<T>(start: usize, count: i32): StaticArray<T> | null {
  if (!isManaged<T>() || count < 2) return null;
  return changetype<StaticArray<T>>(__newBuffer(<usize>count * sizeof<T>(), idof<StaticArray<T>>(), start));
}
