// Finds references for the host, with the visitors that the compiler generates. They are handed over in a buffer,
// so that most objects cost one call from the host and none back.

import { ID_BACK } from "./layout";
import * as host from "./sgen";

const FOUND_ENTRIES: u32 = 512;
const FOUND = memory.data(<i32>(FOUND_ENTRIES * sizeof<usize>()), 4);
let found: u32 = 0;

export function foundAddress(): usize {
  return FOUND;
}

/** Null and static objects lie below the heap. The host visits the static ones that matter as roots. */
// eslint-disable-next-line @typescript-eslint/no-unused-vars -- the compiler passes it
export function __visit(ptr: usize, cookie: u32): void {
  if (ptr < __heap_base) return;
  store<usize>(FOUND + found * sizeof<usize>(), ptr);
  if (++found < FOUND_ENTRIES) return;
  found = 0;
  host.report(FOUND_ENTRIES);
}

/** A dangling reference can lead here to an object that is still on its list, and so has a link for its class id. */
export function findMembers(ptr: usize): u32 {
  found = 0;
  if (load<u32>(ptr - ID_BACK) < load<u32>(__rtti_base)) __visit_members(ptr, 0);
  return found;
}

export function findRoots(): u32 {
  found = 0;
  __visit_globals(0);
  for (let slot = __stack_pointer; slot < __heap_base; slot += sizeof<usize>()) __visit(load<usize>(slot), 0);
  return found;
}
