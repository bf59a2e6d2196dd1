// While nearly all that is allocated survives, copying it out of the nursery is wasted work, and makes the pauses long.
// A minor that finds this grants a budget of bytes that are allocated straight into the major heap. Once that is spent
// the nursery is used again, and the next minor measures survival afresh.
//
// A thread takes credit from the budget, and spends it in its open runs. This is specialised by hand, as the inline
// paths are: with a call into Wasm for each object, pretenuring was no faster than copying.

import { CARD_SHIFT, GRANULE_SHIFT } from "../../abi/geometry.js";
import { Thread } from "../../abi/heap-records.js";
import { ALIGNMENT, HAS_REFS, LENGTH_WORD, MAX_SMALL_SIZE, TYPE_WORD } from "../../abi/object.js";
import { CLASS_BY_SIZE, LEAF_KIND } from "../../abi/size-classes.js";
import { Run } from "../../abi/space-records.js";
import type { Ref } from "../../client/types.js";
import type { VTable } from "../../client/vtable.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { ThreadState } from "../roots/thread-state.js";
import type { CellAllocator } from "../space/major/cell-allocator.js";
import type { SlowPaths } from "./inline.js";

/** Puts pretenuring between the inline paths and the general ones. */
export function pretenuringPaths(
  memory: LinearMemory,
  owner: symbol,
  thread: ThreadState,
  cells: CellAllocator,
  slow: SlowPaths,
): SlowPaths {
  /* eslint-disable no-var -- each use of a const in a closure costs bytecode, to check that it is initialised */
  var { i32, u32 } = memory;
  var { alloc, allocArray } = slow;
  var allocated = memory.ints("allocatedBits");
  var classes = CLASS_BY_SIZE;
  var allocLimit = thread.record + Thread.allocLimit;
  var credit = thread.record + Thread.pretenureCredit;
  var runs = cells.address / 4;
  var { cursor, limit, cellSize, unrecorded } = Run;
  var runWords = Run.BYTES / 4;

  /** Returns 0 if the thread has no credit, or no open run with a free cell of this size. */
  var place = (type: VTable, size: number, length: number): number => {
    if (size > i32[credit] || i32[allocLimit] === 0) return 0;
    const run = runs + (classes[size >>> 3] + (type.scan.flags & HAS_REFS ? 0 : LEAF_KIND)) * runWords;
    if (i32[run + unrecorded] === 0) return 0;
    const step = i32[run + cellSize];
    for (let ref = u32[run + cursor]; ref < u32[run + limit]; ref = (ref + step) >>> 0) {
      if (allocated[ref >>> CARD_SHIFT] & (1 << (ref >>> GRANULE_SHIFT))) continue;
      u32[(ref >>> 2) + LENGTH_WORD] = length | 0;
      u32[(ref >>> 2) + TYPE_WORD] = type.address;
      u32[run + cursor] = (ref + step) | 0;
      i32[credit] -= size;
      return ref;
    }
    return 0;
  };

  return {
    ...slow,
    alloc: (type) =>
      ((type as VTable)?.owner === owner && (place(type as VTable, type.inlineSize, 0) as Ref)) ||
      alloc(type),
    allocArray: (type, length) => {
      if ((type as VTable)?.owner === owner && typeof length === "number" && length >>> 0 === length) {
        const size = (type as VTable).inlineArraySize + length * type.elementSize;
        const ref =
          size <= MAX_SMALL_SIZE ? place(type as VTable, (size + ALIGNMENT - 1) & -ALIGNMENT, length) : 0;
        if (ref !== 0) return ref as Ref;
      }
      return allocArray(type, length);
    },
  };
}
