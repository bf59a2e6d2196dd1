// An object's cell:   | the collector's header: 8 | class id: 4 | size: 4 | payload, in granules of 16 |
//                                                 ^ its Ref               ^ its address
//
// The memory:         | static data | shadow stack | the heads of the lists of new objects | the heap
//                                                  ^ __heap_base

import * as abi from "./abi";

export const ID_BACK: usize = <usize>abi.PREFIX_SIZE;
export const HEADER_SIZE: usize = <usize>abi.HEADER_SIZE + ID_BACK;
export const SIZE_BACK: usize = 4;
export const GRANULE_SHIFT: usize = <usize>abi.GRANULE_SHIFT;
export const GRANULE_MASK: usize = (1 << GRANULE_SHIFT) - 1;
export const MAX_SMALL_SIZE: usize = <usize>abi.MAX_SMALL_SIZE - HEADER_SIZE;

/** A class has a list for each number of granules. The transform reads this, to work out where the heap may begin. */
export const LIST_BYTES_PER_CLASS: usize = ((MAX_SMALL_SIZE >> GRANULE_SHIFT) + 1) * sizeof<usize>();
