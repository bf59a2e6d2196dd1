// Which objects exist, by address. An object occupies [ref - 8, ref - 8 + size).

import { nextPage, PAGE_COUNT, PAGE_SHIFT, PAGE_SIZE, Words } from "./words.js";

export const HEADER = 8;
/** No object is smaller, so each has a cell of this many bytes to itself, in which its record fits. */
export const CELL = 16;

// A record's words, as byte offsets.
const FLAGS = 0;
const TYPE = 4;
const SIZE = 8;
const FORWARD = 12;

export const Flag = {
  exists: 1,
  /** The object was copied in this pause, and nothing may refer to it afterwards. */
  moved: 2,
  /** The object was copied while the program ran, and forwards to its copy until it is swept. */
  forwards: 4,
  /** The ref is in the upper half of its cell. The flag has the value of that address bit, so the two compare directly. */
  upper: 8,
  /** The current trace has reached the object. */
  marked: 16,
  /** The object may not move in this pause. */
  pinned: 32,
  /** The object may never move. */
  fixed: 64,
  /** The object is a copy that this pause made. */
  fresh: 128,
  /** The object is in a sticky heap, and has not yet survived a collection. */
  young: 256,
  /** The object is registered for finalization, so its finalizer may be queued. */
  armed: 512,
  /** The object has been on a finalizer queue. */
  finalized: 1024,
} as const;

export const COPIED = Flag.moved | Flag.forwards;

export class ObjectTable {
  private readonly records = new Words();
  /** For each page, the last object that reached into it from an earlier one. It may be gone. */
  private readonly intruders = new Uint32Array(PAGE_COUNT);

  /** Returns 0 unless `ref` is exactly an object's address. */
  flags(ref: number): number {
    const flags = this.records.get(cellOf(ref) + FLAGS);
    return (flags & Flag.upper) === (ref & (CELL - 1)) ? flags : 0;
  }

  type(ref: number): number {
    return this.records.get(cellOf(ref) + TYPE);
  }

  size(ref: number): number {
    return this.records.get(cellOf(ref) + SIZE);
  }

  end(ref: number): number {
    return ref - HEADER + this.size(ref);
  }

  set(ref: number, flags: number): void {
    const old = this.flags(ref);
    if (old !== 0) this.records.set(cellOf(ref) + FLAGS, old | flags);
  }

  unset(ref: number, flags: number): void {
    const old = this.flags(ref);
    if (old !== 0) this.records.set(cellOf(ref) + FLAGS, old & ~flags);
  }

  add(ref: number, size: number, type: number, flags: number): void {
    const cell = cellOf(ref);
    this.records.set(cell + FLAGS, flags | Flag.exists | (ref & Flag.upper));
    this.records.set(cell + TYPE, type);
    this.records.set(cell + SIZE, size);
    for (let at = nextPage(ref); at < ref + size; at += PAGE_SIZE) this.intruders[at >>> PAGE_SHIFT] = ref;
  }

  remove(ref: number): void {
    this.records.set(cellOf(ref) + FLAGS, 0);
  }

  forward(source: number, destination: number, how: number): void {
    this.set(source, how);
    this.records.set(cellOf(source) + FORWARD, destination);
  }

  /** Where the object is now. An address that was not copied is returned unchanged. */
  resolve(ref: number): number {
    // A destination is always a new object that does not forward yet, so forwarding chains have no cycles.
    while (this.flags(ref) & COPIED) ref = this.records.get(cellOf(ref) + FORWARD);
    return ref;
  }

  /** The object that occupies this address, or 0. */
  containing(address: number): number {
    const top = address + HEADER;
    const floor = nextPage(top) - PAGE_SIZE;
    let ref = 0;
    if (this.records.hasPage(top)) {
      for (let cell = cellOf(top); cell >= floor && (ref === 0 || ref > top); cell -= CELL)
        ref = this.refIn(cell);
    }
    if (ref === 0 || ref > top) ref = this.intruders[top >>> PAGE_SHIFT];
    return this.flags(ref) !== 0 && address < this.end(ref) ? ref : 0;
  }

  /** The lowest object that has a byte in [start, end), or 0. */
  firstIn(start: number, end: number): number {
    return start < end ? this.containing(start) || this.firstFrom(start, end) : 0;
  }

  /** The lowest object that begins in [start, end), or 0. */
  firstFrom(start: number, end: number): number {
    const limit = Math.min(end + HEADER, 2 ** 32);
    for (let cell = cellOf(start); (cell = this.records.next(cell, limit, CELL)) < limit; cell += CELL) {
      const ref = this.refIn(cell);
      if (ref - HEADER >= start) return ref < limit ? ref : 0;
    }
    return 0;
  }

  private refIn(cell: number): number {
    const flags = this.records.get(cell + FLAGS);
    return flags === 0 ? 0 : cell + (flags & Flag.upper);
  }
}

function cellOf(address: number): number {
  return (address & -CELL) >>> 0;
}
