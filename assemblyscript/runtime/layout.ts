// An object's cell:   | the collector's header: 8 | class id: 4 | size: 4 | payload, 16-aligned |
//
// The memory:         | static data | shadow stack | visitors' stack | cursors | the heap
//                                                  ^ __heap_base

export const HEADER_SIZE: usize = 16;
export const ID_BACK: usize = 8;
export const SIZE_BACK: usize = 4;
export const GRANULE_SHIFT: usize = 4;

/** The collector's cell sizes that keep a payload 16-aligned. */
const CELL_SIZES = memory.data<u16>([
  16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 400, 512, 672, 848, 1088, 1360, 1808, 2336, 2720,
  3264, 4096, 5456, 8000,
]);
export const SIZE_CLASSES: usize = 26;
export const MAX_SMALL_SIZE: usize = 8000 - HEADER_SIZE;
/** Up to this payload size, each further granule is the next size class. */
const MAX_LINEAR_SIZE: usize = 128 - HEADER_SIZE;

export function cellSizeOf(sizeClass: usize): usize {
  return load<u16>(CELL_SIZES + (sizeClass << 1));
}

/** `size` is a payload's, and at most `MAX_SMALL_SIZE`. */
export function sizeClassOf(size: usize): usize {
  return size <= MAX_LINEAR_SIZE ? (size + 15) >> GRANULE_SHIFT : searchSizeClass(size);
}

function searchSizeClass(size: usize): usize {
  let sizeClass = MAX_LINEAR_SIZE >> GRANULE_SHIFT;
  while (cellSizeOf(sizeClass) < size + HEADER_SIZE) sizeClass++;
  return sizeClass;
}

const VISITOR_STACK_SIZE: usize = 1024;
export const CURSOR_SIZE: usize = 20;

// The transform reads these two, to work out where the heap may begin.
export const RESERVED_BYTES: usize = VISITOR_STACK_SIZE;
export const RESERVED_BYTES_PER_CLASS: usize = SIZE_CLASSES * CURSOR_SIZE;

export function visitorStackTop(): usize {
  return __heap_base + VISITOR_STACK_SIZE;
}

export function cursorAddress(id: u32, sizeClass: usize): usize {
  return __heap_base + RESERVED_BYTES + <usize>id * RESERVED_BYTES_PER_CLASS + sizeClass * CURSOR_SIZE;
}
