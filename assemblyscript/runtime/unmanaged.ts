// Unmanaged memory. A large block is a heap object that the host holds until it is freed. Small blocks are cut from
// slabs, which are such blocks, and are reused through one free list for each capacity.
//
// A block's header has its state where an object has its class id, and its capacity where an object has its size.

import { BLOCK_MAXSIZE } from "rt/common";
import { E_ALLOCATION_TOO_LARGE } from "util/error";
import { GRANULE_MASK, GRANULE_SHIFT, HEADER_SIZE, ID_BACK, MAX_SMALL_SIZE, SIZE_BACK } from "./layout";
import * as host from "./sgen";

/** No free block has this for its state, which is the next free block's address. */
const IN_USE: usize = 0xa110ca7d;
/** With its headers, a slab fills whole pages. */
const SLAB_SIZE: usize = 65536 - 2 * HEADER_SIZE;

const FREE_LISTS = memory.data(<i32>(((MAX_SMALL_SIZE >> GRANULE_SHIFT) + 1) * sizeof<usize>()));
let slabNext: usize = 0;
let slabLeft: usize = 0;

function freeList(capacity: usize): usize {
  return FREE_LISTS + (capacity >> GRANULE_SHIFT) * sizeof<usize>();
}

/** Rounds a small size up to whole granules, and to one of four steps between powers of two. */
function capacityFor(size: usize): usize {
  const slack = max(GRANULE_MASK, (<usize>-1) >> (clz(size | GRANULE_MASK) + 3));
  return min((size + slack) & ~slack, MAX_SMALL_SIZE);
}

export function __alloc(size: usize): usize {
  if (size > BLOCK_MAXSIZE) throw new Error(E_ALLOCATION_TOO_LARGE);
  if (size > MAX_SMALL_SIZE) return claim(host.allocateUnmanaged(size), size);
  const capacity = capacityFor(size);
  let ptr = load<usize>(freeList(capacity));
  if (ptr) store<usize>(freeList(capacity), load<usize>(ptr - ID_BACK));
  else ptr = cut(HEADER_SIZE + capacity) + HEADER_SIZE;
  return claim(ptr, capacity);
}

function cut(cellSize: usize): usize {
  if (slabLeft < cellSize) {
    slabNext = host.allocateUnmanaged(SLAB_SIZE);
    slabLeft = SLAB_SIZE;
  }
  slabLeft -= cellSize;
  slabNext += cellSize;
  return slabNext - cellSize;
}

function claim(ptr: usize, capacity: usize): usize {
  store<usize>(ptr - ID_BACK, IN_USE);
  store<usize>(ptr - SIZE_BACK, capacity);
  return ptr;
}

function capacityOf(ptr: usize): usize {
  if (load<usize>(ptr - ID_BACK) != IN_USE) throw new Error("Not an allocated block, or freed already");
  return load<usize>(ptr - SIZE_BACK);
}

export function __free(ptr: usize): void {
  if (ptr < __heap_base) return;
  const capacity = capacityOf(ptr);
  if (capacity > MAX_SMALL_SIZE) {
    store<usize>(ptr - ID_BACK, 0);
    host.freeUnmanaged(ptr);
  } else {
    const list = freeList(capacity);
    store<usize>(ptr - ID_BACK, load<usize>(list));
    store<usize>(list, ptr);
  }
}

export function __realloc(ptr: usize, size: usize): usize {
  if (!ptr) return __alloc(size);
  const capacity = capacityOf(ptr);
  if (size <= capacity) return ptr;
  // Room to spare keeps a block that grows by small steps from being copied at each.
  const grown = __alloc(max(size, min(capacity + (capacity >> 2), BLOCK_MAXSIZE)));
  memory.copy(grown, ptr, capacity);
  __free(ptr);
  return grown;
}
