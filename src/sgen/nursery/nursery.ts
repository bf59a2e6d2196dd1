// The nursery. Threads cut allocation buffers from its fragments: the gaps between the objects that stayed.
//
// It can always be walked. A buffer is zeroed when it is cut, a zero word is skipped, and every other gap has filler.

import { ALIGNMENT, FILLER, HEADER_SIZE, STAYS, SURVIVOR, TYPE_WORD } from "../../client/layout.js";
import { CARD_SIZE, GRANULE_SHIFT, KIB, alignDown, alignUp } from "../../memory/geometry.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { SCAN_START_SHIFT } from "../memory-map.js";
import { POISON } from "../poison.js";

/** A gap or a buffer's tail below this is given up. */
export const MAX_WASTE = 512;
const MAX_BUFFER_SIZE = 16 * KIB;

// Written in pauses, except as noted.
/** Allocation uses SIZE bytes from WINDOW. Only a checked heap moves the window. */
const WINDOW = 0;
const SIZE = 1;
/** Fragments below MUTATOR_FRAGMENTS serve allocation, and the rest a split nursery's survivors. */
const MUTATOR_FRAGMENTS = 2;
const FRAGMENTS = 3;
/** A hint that any thread writes: earlier fragments are used up. */
const FIRST_FRAGMENT = 4;
const FIRST_SURVIVOR_FRAGMENT = 5;
/** Atomic. */
const STAYERS = 6;
const STAYER_BYTES = 7;
/** No object lies outside these. */
const USED_START = 8;
const USED_END = 9;
/** Atomic: in degraded mode, 1 + the bytes allocated so far. */
const DEGRADED = 10;

export class Nursery {
  private readonly state = this.core.memory.words(this.core.map.nurseryState);
  /** For each fragment its next free address, which is atomic, and its end. */
  private readonly fragments = this.core.memory.words(this.core.map.fragments);
  /** For each 8 KiB, an address in it at which a walk can start, or 0. */
  private readonly scanStarts = this.core.memory.words(this.core.map.scanStarts);
  /** The objects that stay through this collection, or stayed through the last. */
  readonly stayers = this.core.memory.words(this.core.map.stayers);
  /** A split nursery's ages, by granule. */
  private readonly ages = this.core.memory.bytes(this.core.map.ages);
  private readonly u32 = this.core.memory.u32;
  private readonly start = this.core.map.nurseryStart;
  /** The end of the memory that `claim` last returned. */
  claimedEnd = 0;

  constructor(private readonly core: Core) {}

  /** The memory that it allocates from, and any beyond that in which objects are still pinned. */
  get extent(): { address: number; size: number } {
    const { state } = this;
    const address = Math.min(state[WINDOW], state[USED_START]);
    return { address, size: Math.max(state[WINDOW] + state[SIZE], state[USED_END]) - address };
  }

  get size(): number {
    return this.state[SIZE];
  }

  get bufferSize(): number {
    return Math.max(64, Math.min(this.size / 64, MAX_BUFFER_SIZE));
  }

  /** The most that one allocation can ever get. */
  get capacity(): number {
    const { minor, allocRatio } = this.core.config;
    return minor === "split" ? alignDown(Math.floor((this.size * allocRatio) / 100), ALIGNMENT) : this.size;
  }

  get stayerCount(): number {
    return Atomics.load(this.state, STAYERS);
  }

  get stayerBytes(): number {
    return this.state[STAYER_BYTES];
  }

  get degraded(): boolean {
    return this.state[DEGRADED] !== 0;
  }

  initialize(): void {
    if (this.core.sticky) return;
    this.state[WINDOW] = this.state[USED_START] = this.state[USED_END] = this.start;
    this.layOut(this.core.config.nurserySize);
  }

  /** Cuts from `minSize` to `maxSize` zeroed bytes. Returns their start, or 0. */
  claim(minSize: number, maxSize: number): number {
    const { fragments, state, u32 } = this;
    for (let index = state[FIRST_FRAGMENT]; index < state[MUTATOR_FRAGMENTS];) {
      // If this is stale, the exchange below fails.
      const start = fragments[2 * index];
      const room = fragments[2 * index + 1] - start;
      if (room < minSize) {
        if (room < MAX_WASTE / 8 && index === state[FIRST_FRAGMENT]) state[FIRST_FRAGMENT] = index + 1;
        index++;
        continue;
      }
      const size = Math.min(room, maxSize);
      if (Atomics.compareExchange(fragments, 2 * index, start, start + size) !== start) continue;
      // No call comes before this, so the nursery can be walked even if the stack overflows or the thread is killed.
      u32[start >>> 2] = FILLER;
      u32[(start >>> 2) + 1] = size;
      this.core.memory.kernels.fill(start, 0, size);
      this.noteScanStart(start);
      this.claimedEnd = start + size;
      return start;
    }
    return 0;
  }

  degrade(): void {
    this.state[DEGRADED] = 1;
    this.core.events.emit(Ev.degraded);
  }

  /** Counts an allocation in degraded mode. Returns false once they add up to a nursery's worth. */
  spendDegraded(size: number): boolean {
    return this.state[DEGRADED] <= this.size && Atomics.add(this.state, DEGRADED, size) <= this.size;
  }

  /** Puts filler in what is left of each fragment. The world is stopped. */
  makeWalkable(): void {
    const { fragments } = this;
    for (let i = 0; i < 2 * this.state[FRAGMENTS]; i += 2) this.fillGap(fragments[i], fragments[i + 1]);
  }

  beginCollection(): void {
    this.makeWalkable();
    const { chunkVisits } = this.core.map;
    this.state[STAYERS] = 0;
    this.core.memory.kernels.fill(chunkVisits.start, 0, chunkVisits.size);
  }

  /** Records an object that the caller has tagged `STAYS`. */
  addStayer(ref: number): void {
    this.stayers[Atomics.add(this.state, STAYERS, 1)] = ref;
  }

  /** Split nursery: finds room for a copy of `ref` if it is to stay young. Returns the copy's Ref, or 0. */
  placeSurvivor(ref: number, size: number): number {
    const { fragments, state, ages } = this;
    const isNew = ref < state[WINDOW] + this.capacity && ref >= state[WINDOW];
    const age = isNew ? 0 : ages[(ref - this.start) >>> GRANULE_SHIFT];
    if (age >= this.core.config.promotionAge) return 0;
    for (let index = state[FIRST_SURVIVOR_FRAGMENT]; index < state[FRAGMENTS]; index++) {
      const start = fragments[2 * index];
      const room = fragments[2 * index + 1] - start;
      if (room >= size) {
        fragments[2 * index] = start + size;
        ages[(start + HEADER_SIZE - this.start) >>> GRANULE_SHIFT] = age + 1;
        return start + HEADER_SIZE;
      }
      if (room < MAX_WASTE && index === state[FIRST_SURVIVOR_FRAGMENT]) state[FIRST_SURVIVOR_FRAGMENT]++;
    }
    return 0;
  }

  /** Visits each address with the object that it is in, if any. The addresses are sorted, and the nursery walkable. */
  resolveInterior(addresses: Iterable<number>, visit: (ref: number, address: number) => void): void {
    const { scanStarts, state } = this;
    const indexOf = (address: number): number => (address - this.start) >>> SCAN_START_SHIFT;
    // The object, filler or zero word that the walk is at.
    let start = state[USED_START];
    let end = start;
    for (const address of addresses) {
      if (address < start || address >= state[USED_END]) continue;
      for (let i = indexOf(address); i >= indexOf(end); i--) {
        if (scanStarts[i] === 0 || scanStarts[i] > address) continue;
        end = Math.max(end, scanStarts[i]);
        break;
      }
      while (end <= address) end = this.after((start = end));
      if (this.isObject(start)) visit(start + HEADER_SIZE, address);
    }
  }

  /** Visits every object, dead or alive, before looking at its size. The nursery is walkable. */
  forEachObject(visit: (ref: number) => void): void {
    for (let start = this.state[USED_START]; start < this.state[USED_END]; start = this.after(start)) {
      if (this.isObject(start)) visit(start + HEADER_SIZE);
    }
  }

  /** Frees all but the stayers, clears their tags, and makes fragments for a nursery of `size` bytes. */
  reclaim(size: number): void {
    const { core, state, u32 } = this;
    if (core.sticky) return;
    const { checked, debug } = core.config;
    const free = (start: number, end: number): void => {
      if (end <= start) return;
      if (debug.poison) core.memory.kernels.fill(start, POISON, end - start);
      core.events.emit(Ev.nurserySwept, start, end - start);
    };
    if (checked) {
      const first = alignDown(state[USED_START], CARD_SIZE);
      core.marks.clear(first, alignUp(state[USED_END], CARD_SIZE) - first);
    }

    const stayers = this.stayers.subarray(0, this.stayerCount).sort();
    const usedEnd = this.highWater();
    let cursor = state[USED_START];
    state[STAYER_BYTES] = 0;
    for (const ref of stayers) {
      u32[(ref >>> 2) + TYPE_WORD] &= ~(STAYS | SURVIVOR);
      if (checked) core.marks.addBlack(ref);
      free(cursor, ref - HEADER_SIZE);
      cursor = ref - HEADER_SIZE + core.objects.sizeOf(ref);
      state[STAYER_BYTES] += cursor - ref + HEADER_SIZE;
    }
    free(cursor, usedEnd);

    // Stayers that the window leaves behind are outside the heap's limit, so it waits while there are many.
    if (checked && state[STAYER_BYTES] < size / 8) {
      const next = state[WINDOW] + this.size;
      state[WINDOW] = next + size <= core.map.nurseryEnd ? next : this.start;
    }
    // A window that waits can still grow.
    state[WINDOW] = Math.min(state[WINDOW], core.map.nurseryEnd - size);
    this.layOut(size);
  }

  /** The end of the last thing that may have been an object, so that untouched pages are left so. */
  private highWater(): number {
    const { fragments, state } = this;
    const last = 2 * (state[FRAGMENTS] - 1);
    return last >= 0 && fragments[last + 1] === state[USED_END] ? fragments[last] : state[USED_END];
  }

  private layOut(size: number): void {
    const { state, fragments } = this;
    const stayers = this.stayers.subarray(0, this.stayerCount);
    const scanIndex = (address: number): number => (address - this.start) >>> SCAN_START_SHIFT;
    this.scanStarts.fill(0, scanIndex(state[USED_START]), scanIndex(state[USED_END]) + 1);
    state[SIZE] = size;
    const windowStart = state[WINDOW];
    const boundary = windowStart + this.capacity;
    const windowEnd = windowStart + size;
    const minFragment = Math.min(MAX_WASTE, Math.max(size / 8, 256));

    let count = 0;
    let mutatorCount = 0;
    /** Divides a gap where the window and its survivor area start and end. */
    const addGap = (start: number, end: number): void => {
      while (start < end) {
        const edge =
          start < windowStart
            ? windowStart
            : start < boundary
              ? boundary
              : start < windowEnd
                ? windowEnd
                : end;
        const stop = Math.min(end, edge);
        this.fillGap(start, stop);
        if (
          start >= windowStart &&
          start < windowEnd &&
          stop - start >= Math.min(minFragment, this.capacity)
        ) {
          fragments[2 * count] = start;
          fragments[2 * count++ + 1] = stop;
          if (start < boundary) mutatorCount = count;
        }
        start = stop;
      }
    };

    let cursor = stayers.length > 0 ? Math.min(windowStart, stayers[0] - HEADER_SIZE) : windowStart;
    state[USED_START] = cursor;
    for (const ref of stayers) {
      addGap(cursor, ref - HEADER_SIZE);
      this.noteScanStart(ref - HEADER_SIZE);
      cursor = ref - HEADER_SIZE + this.core.objects.sizeOf(ref);
    }
    addGap(cursor, windowEnd);
    state[USED_END] = Math.max(cursor, windowEnd);
    state[FRAGMENTS] = count;
    state[MUTATOR_FRAGMENTS] = state[FIRST_SURVIVOR_FRAGMENT] = mutatorCount;
    state[FIRST_FRAGMENT] = state[DEGRADED] = 0;
  }

  private noteScanStart(address: number): void {
    const index = (address - this.start) >>> SCAN_START_SHIFT;
    if (this.scanStarts[index] === 0) this.scanStarts[index] = address;
  }

  private fillGap(start: number, end: number): void {
    if (start === end) return;
    this.u32[start >>> 2] = FILLER;
    this.u32[(start >>> 2) + 1] = end - start;
  }

  private isObject(start: number): boolean {
    return this.u32[start >>> 2] !== 0 && this.u32[start >>> 2] !== FILLER;
  }

  /** The start of whatever follows the object, filler or zero word at `start`. */
  private after(start: number): number {
    const word = this.u32[start >>> 2];
    if (word === 0) return start + ALIGNMENT;
    if (word === FILLER) return start + Math.max(ALIGNMENT, this.u32[(start >>> 2) + 1]);
    return start + this.core.objects.sizeOf(start + HEADER_SIZE);
  }
}
