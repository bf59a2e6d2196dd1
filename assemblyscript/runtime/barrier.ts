// The write barrier, which is off unless the heap has minors. It lists each object that is given a reference, and the
// host has the collector remember them. Static objects are roots, and need no listing.
//
// The compiler reads both words of an object's header whole, so there is no room there for a "young" or
// "remembered" bit. A direct-mapped filter stands in: an object found in it is new or listed since the last
// collection. Losing an entry costs only a second listing.

import { GRANULE_SHIFT } from "./layout";
import * as host from "./sgen";

const FILTER_ENTRIES: usize = 2048;
const FILTER = memory.data(<i32>(FILTER_ENTRIES * sizeof<usize>()));

const LIST_ENTRIES: u32 = 256;
const LIST = memory.data(<i32>(LIST_ENTRIES * sizeof<usize>()));
let listed: u32 = 0;

export let barrierEnabled = false;

export function enableBarrier(): void {
  barrierEnabled = true;
}

function filterEntry(ptr: usize): usize {
  return FILTER + ((ptr >> GRANULE_SHIFT) & (FILTER_ENTRIES - 1)) * sizeof<usize>();
}

/** Until the next collection, stores into this object need no barrier. */
export function exempt(ptr: usize): void {
  store<usize>(filterEntry(ptr), ptr);
}

export function clearFilter(): void {
  memory.fill(FILTER, 0, FILTER_ENTRIES * sizeof<usize>());
}

// eslint-disable-next-line @typescript-eslint/no-unused-vars -- the compiler passes it
export function __link(parent: usize, child: usize, expectMultiple: bool): void {
  if (barrierEnabled) list(parent, child);
}

function list(parent: usize, child: usize): void {
  if (min(parent, child) < __heap_base || load<usize>(filterEntry(parent)) == parent) return;
  if (listed == LIST_ENTRIES) flushRemembered();
  store<usize>(LIST + listed * sizeof<usize>(), parent);
  listed++;
  exempt(parent);
}

export function flushRemembered(): void {
  if (listed == 0) return;
  host.remember(LIST, listed);
  listed = 0;
}
