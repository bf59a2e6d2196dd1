// Managed allocation: a bump through a batch of ready-made objects, one batch for each class and size class.

import { OBJECT_MAXSIZE } from "rt/common";
import { E_ALLOCATION_TOO_LARGE } from "util/error";
import { exempt } from "./barrier";
import { ID_BACK, MAX_SMALL_SIZE, SIZE_BACK, cellSizeOf, cursorAddress, sizeClassOf } from "./layout";
import * as host from "./sgen";

/** More than any block holds. */
const MAX_BATCH: u32 = 1024;

/** The host fills in the first three fields. */
@unmanaged
class Cursor {
  next: usize;
  end: usize;
  stride: usize;
  /** The size of the last batch asked for, or 0 if there was none since the last collection. */
  asked: u32;
  /** Links the cursors whose `asked` is not 0. */
  previous: Cursor | null;
}

let lastUsed: Cursor | null = null;

export function __new(size: usize, id: u32): usize {
  // The host refuses a class id that has no cursors.
  if (size > MAX_SMALL_SIZE || id >= load<u32>(__rtti_base)) return newLarge(size, id);
  const sizeClass = sizeClassOf(size);
  const cursor = changetype<Cursor>(cursorAddress(id, sizeClass));
  if (cursor.next == cursor.end) refill(cursor, id, sizeClass);
  const ptr = cursor.next;
  cursor.next = ptr + cursor.stride;
  return initialize(ptr, size, id);
}

function newLarge(size: usize, id: u32): usize {
  if (size >= OBJECT_MAXSIZE) throw new Error(E_ALLOCATION_TOO_LARGE);
  return initialize(host.allocateLarge(id, size), size, id);
}

function initialize(ptr: usize, size: usize, id: u32): usize {
  store<u32>(ptr - ID_BACK, id);
  store<u32>(ptr - SIZE_BACK, size);
  exempt(ptr);
  return ptr;
}

/** Batches start small after each collection and double, so that at most half of what is taken goes unused. */
function refill(cursor: Cursor, id: u32, sizeClass: usize): void {
  const count = min(max(cursor.asked << 1, 1), MAX_BATCH);
  host.refill(changetype<usize>(cursor), id, cellSizeOf(sizeClass), count);
  if (cursor.asked == 0) {
    cursor.previous = lastUsed;
    lastUsed = cursor;
  }
  cursor.asked = count;
}

/** A collection frees what is left of every batch. */
export function dropCursors(): void {
  while (lastUsed) {
    const cursor = changetype<Cursor>(lastUsed);
    cursor.end = cursor.next;
    cursor.asked = 0;
    lastUsed = cursor.previous;
  }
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
