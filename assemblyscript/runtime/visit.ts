// Finds references for the host, with the visitors that the compiler generates. They are handed over in a buffer,
// so that most objects cost one call from the host and none back.

import { visitorStackTop } from "./layout";
import * as host from "./sgen";

const FOUND_ENTRIES: u32 = 512;
const FOUND = memory.data(<i32>(FOUND_ENTRIES * sizeof<usize>()), 4);
let found: u32 = 0;

export function foundAddress(): usize {
  return FOUND;
}

/** Null and static objects lie below the heap. The barrier tells the host of the static ones that matter. */
// eslint-disable-next-line @typescript-eslint/no-unused-vars -- the compiler passes it
export function __visit(ptr: usize, cookie: u32): void {
  if (ptr < __heap_base) return;
  store<usize>(FOUND + found * sizeof<usize>(), ptr);
  if (++found < FOUND_ENTRIES) return;
  found = 0;
  host.report(FOUND_ENTRIES);
}

/** Visitors have frames too. They get a stack of their own, as the program may have all but filled its own. */
export function findMembers(ptr: usize): u32 {
  const stackPointer = __stack_pointer;
  __stack_pointer = visitorStackTop();
  found = 0;
  __visit_members(ptr, 0);
  __stack_pointer = stackPointer;
  return found;
}

export function findRoots(): u32 {
  found = 0;
  __visit_globals(0);
  for (let slot = __stack_pointer; slot < __heap_base; slot += sizeof<usize>()) __visit(load<usize>(slot), 0);
  return found;
}
