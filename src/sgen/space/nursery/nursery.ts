// The nursery. Threads cut allocation buffers from its fragments: the gaps between the objects that were retained.
//
// It can always be walked. A buffer is zeroed when it is cut, a zero word is skipped, and every other gap has filler.

import { alignDown, alignUp, CARD_SIZE, KIB } from "../../../abi/geometry.js";
import { ALIGNMENT, FILLER, HEADER_SIZE, RETAINED, SURVIVOR, TYPE_WORD } from "../../../abi/object.js";
import { Fragment, MIN_FRAGMENT_SIZE, NurseryState, SCAN_START_SHIFT } from "../../../abi/space-records.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import { assert } from "../../../platform/assert.js";
import type { Config } from "../../options/config.js";
import type { ObjectModel } from "../../types/object-model.js";
import type { Disposal } from "../common/disposal.js";
import type { Marks } from "../common/marks.js";

/** A gap or a buffer's tail below this is given up. */
export const MAX_WASTE = 512;
const MAX_BUFFER_SIZE = 64 * KIB;
const FRAGMENT_WORDS = Fragment.BYTES / 4;

export class Nursery {
  /** The end of the memory that `claim` last returned. */
  claimedEnd = 0;
  private readonly state = this.memory.words("nursery");
  private readonly fragments = this.memory.words("fragments");
  private readonly scanStarts = this.memory.words("scanStarts");
  private readonly retainedObjects = this.memory.words("retainedObjects");
  private readonly u32 = this.memory.u32;
  private readonly start = this.memory.map.nurseryStart;

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly objects: ObjectModel,
    private readonly marks: Marks,
    private readonly disposal: Disposal,
  ) {}

  /** The memory that it allocates from, and any beyond that in which objects are still pinned. */
  get extent(): { address: number; size: number } {
    const { state } = this;
    const address = Math.min(state[NurseryState.window], state[NurseryState.usedStart]);
    return {
      address,
      size: Math.max(state[NurseryState.window] + this.size, state[NurseryState.usedEnd]) - address,
    };
  }

  /** 0 under a plan that has no nursery. */
  get size(): number {
    return this.state[NurseryState.size];
  }

  get bufferSize(): number {
    return this.config.hunts ? 0 : Math.max(64, Math.min(this.size / 64, MAX_BUFFER_SIZE));
  }

  /** The most that one allocation can ever get. */
  get capacity(): number {
    const { minor, allocRatio } = this.config;
    return minor === "split" ? alignDown(Math.floor((this.size * allocRatio) / 100), ALIGNMENT) : this.size;
  }

  /** False under a plan that keeps its young objects among the old. */
  get exists(): boolean {
    return this.size > 0;
  }

  get retainedCount(): number {
    return Atomics.load(this.state, NurseryState.retained);
  }

  /** The objects that remain through this collection, or remained through the last. */
  get retained(): Uint32Array {
    return this.retainedObjects.subarray(0, this.retainedCount);
  }

  get retainedBytes(): number {
    return this.state[NurseryState.retainedBytes];
  }

  get degraded(): boolean {
    return this.state[NurseryState.degraded] !== 0;
  }

  get pretenureBudget(): number {
    return this.state[NurseryState.pretenureBudget];
  }

  get survivalStreak(): number {
    return this.state[NurseryState.survivalStreak];
  }

  retainedAt(index: number): number {
    return this.retainedObjects[index];
  }

  initialize(): void {
    const { state } = this;
    state[NurseryState.window] = state[NurseryState.usedStart] = state[NurseryState.usedEnd] = this.start;
    state[NurseryState.promotionAge] = this.config.promotionAge;
    const { nurserySizing, lowPause, minNurserySize, nurserySize } = this.config;
    // Nothing is known of survival yet, and the first minor runs code that is still cold.
    this.layOut(nurserySizing === "survival" || lowPause ? minNurserySize : nurserySize);
  }

  /** Cuts from `minSize` to `maxSize` zeroed bytes. Returns their start, or 0. */
  claim(minSize: number, maxSize: number): number {
    const { fragments, state, u32 } = this;
    for (let index = state[NurseryState.firstFragment]; index < state[NurseryState.mutatorFragments];) {
      const fragment = index * FRAGMENT_WORDS;
      // If this is stale, the exchange below fails.
      const start = fragments[fragment + Fragment.next];
      const room = fragments[fragment + Fragment.end] - start;
      if (room < minSize) {
        if (room < MAX_WASTE / 8 && index === state[NurseryState.firstFragment])
          state[NurseryState.firstFragment] = index + 1;
        index++;
        continue;
      }
      const size = Math.min(room, maxSize);
      if (Atomics.compareExchange(fragments, fragment + Fragment.next, start, start + size) !== start)
        continue;
      // No call comes before the filler, so the nursery can be walked wherever this thread is cut short.
      u32[start >>> 2] = FILLER;
      u32[(start >>> 2) + 1] = size;
      assert(
        start >= this.start && start + size <= this.memory.map.nurseryEnd,
        "a buffer lies in the nursery",
      );
      this.memory.kernels.fill(start, 0, size);
      this.noteScanStart(start);
      this.claimedEnd = start + size;
      return start;
    }
    return 0;
  }

  degrade(): void {
    this.state[NurseryState.degraded] = 1;
  }

  /** Counts an allocation in degraded mode. Returns false once they add up to a nursery's worth. */
  spendDegraded(size: number): boolean {
    return (
      this.state[NurseryState.degraded] <= this.size &&
      Atomics.add(this.state, NurseryState.degraded, size) <= this.size
    );
  }

  /** Returns false if there is not that much left. Threads that race here only pretenure a little more. */
  spendPretenureBudget(size: number): boolean {
    const left = this.pretenureBudget - size;
    if (left >= 0) this.state[NurseryState.pretenureBudget] = left;
    return left >= 0;
  }

  // The world is stopped for each of the rest.

  pretenure(budget: number, survivalStreak: number): void {
    this.state[NurseryState.pretenureBudget] = budget;
    this.state[NurseryState.survivalStreak] = survivalStreak;
  }

  /** Puts filler in what is left of each fragment. */
  makeWalkable(): void {
    const { fragments } = this;
    for (let at = 0; at < this.state[NurseryState.fragments] * FRAGMENT_WORDS; at += FRAGMENT_WORDS) {
      this.fillGap(fragments[at + Fragment.next], fragments[at + Fragment.end]);
    }
  }

  /** A split nursery keeps its survivors, unless `promotesAll` is set. */
  beginCollection(promotesAll: boolean): void {
    const { state, memory } = this;
    const { chunkVisits, fragments } = memory.map;
    const keepsSurvivors = this.config.minor === "split" && !promotesAll;
    this.makeWalkable();
    state[NurseryState.retained] = 0;
    state[NurseryState.survivorFragment] = keepsSurvivors
      ? fragments.start + state[NurseryState.mutatorFragments] * Fragment.BYTES
      : 0;
    memory.kernels.fill(chunkVisits.start, 0, chunkVisits.size);
  }

  /** Records an object that the caller has tagged as retained. */
  addRetained(ref: number): void {
    assert(this.objects.isYoung(ref), "only young objects are retained");
    this.retainedObjects[Atomics.add(this.state, NurseryState.retained, 1)] = ref;
  }

  /** Takes the tags of an interrupted collection off the objects. Its forwarding words stay. */
  untagAll(): void {
    this.makeWalkable();
    this.forEachObject((ref) => this.objects.isForwarded(ref) || this.untag(ref));
  }

  /** Visits each address with the object that it is in, if any. The addresses are sorted, and the nursery walkable. */
  resolveInterior(addresses: Iterable<number>, visit: (ref: number, address: number) => void): void {
    const { scanStarts, state } = this;
    // The object, filler or zero word that the walk is at.
    let start = state[NurseryState.usedStart];
    let end = start;
    for (const address of addresses) {
      if (address < start || address >= state[NurseryState.usedEnd]) continue;
      for (let i = this.scanIndexOf(address); i >= this.scanIndexOf(end); i--) {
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
    const { state } = this;
    for (
      let start = state[NurseryState.usedStart];
      start < state[NurseryState.usedEnd];
      start = this.after(start)
    ) {
      if (this.isObject(start)) visit(start + HEADER_SIZE);
    }
  }

  /**
   * Frees all but the retained objects, and makes fragments for a nursery of `size` bytes. It reads nothing but those
   * objects and their list, so it can be done again if it is cut short.
   */
  reclaim(size: number): void {
    const { state, marks, disposal } = this;
    const { checked } = this.config;
    const usedEnd = this.highWater();
    let cursor = state[NurseryState.usedStart];
    if (checked)
      marks.clear(
        alignDown(cursor, CARD_SIZE),
        alignUp(Math.max(cursor, state[NurseryState.usedEnd]), CARD_SIZE) - alignDown(cursor, CARD_SIZE),
      );
    state[NurseryState.retainedBytes] = 0;
    for (const ref of this.retained.sort()) {
      this.untag(ref);
      if (checked) marks.addBlack(ref);
      disposal.dispose(cursor, ref - HEADER_SIZE);
      cursor = ref - HEADER_SIZE + this.objects.sizeOf(ref);
      state[NurseryState.retainedBytes] += cursor - ref + HEADER_SIZE;
    }
    disposal.dispose(cursor, usedEnd);
    this.moveWindow(size, usedEnd);
    this.layOut(size);
  }

  /** A checked heap allocates at new addresses after each collection, so that a stale Ref finds nothing. */
  private moveWindow(size: number, usedEnd: number): void {
    const { state } = this;
    const last = this.memory.map.nurseryEnd - size;
    // The objects that it leaves behind are outside the heap's limit, so it waits while there are many.
    if (this.config.checked && this.retainedBytes < size / 8) {
      const next = this.config.hunts
        ? alignUp(usedEnd, 2 * ALIGNMENT)
        : state[NurseryState.window] + this.size;
      state[NurseryState.window] = next <= last ? next : this.start;
    }
    // A larger size has to fit even if the window has not moved.
    state[NurseryState.window] = Math.min(state[NurseryState.window], last);
  }

  /** The end of the last thing that may have been an object, so that untouched pages are left so. */
  private highWater(): number {
    const { fragments, state } = this;
    const last = (state[NurseryState.fragments] - 1) * FRAGMENT_WORDS;
    const usedEnd = state[NurseryState.usedEnd];
    return last >= 0 && fragments[last + Fragment.end] === usedEnd
      ? fragments[last + Fragment.next]
      : usedEnd;
  }

  private layOut(size: number): void {
    const { state, fragments, retained } = this;
    state[NurseryState.fragments] = state[NurseryState.mutatorFragments] = 0;
    state[NurseryState.size] = size;
    this.scanStarts.fill(0);
    const windowStart = state[NurseryState.window];
    const windowEnd = windowStart + size;
    const edges = [windowStart, (state[NurseryState.allocationEnd] = windowStart + this.capacity), windowEnd];
    const minFragment = Math.min(MAX_WASTE, Math.max(size / 8, MIN_FRAGMENT_SIZE), this.capacity);

    /** Divides a gap where the window and its survivor area start and end. */
    const addGap = (start: number, end: number): void => {
      for (let stop; start < end; start = stop) {
        stop = end;
        for (const edge of edges) if (edge > start && edge < stop) stop = edge;
        this.fillGap(start, stop);
        if (start < windowStart || start >= windowEnd || stop - start < minFragment) continue;
        const fragment = state[NurseryState.fragments]++ * FRAGMENT_WORDS;
        fragments[fragment + Fragment.next] = start;
        fragments[fragment + Fragment.end] = stop;
        if (start < edges[1]) state[NurseryState.mutatorFragments]++;
      }
    };

    let cursor = retained.length > 0 ? Math.min(windowStart, retained[0] - HEADER_SIZE) : windowStart;
    state[NurseryState.usedStart] = cursor;
    for (const ref of retained) {
      addGap(cursor, ref - HEADER_SIZE);
      this.noteScanStart(ref - HEADER_SIZE);
      cursor = ref - HEADER_SIZE + this.objects.sizeOf(ref);
    }
    addGap(cursor, windowEnd);
    fragments[state[NurseryState.fragments] * FRAGMENT_WORDS + Fragment.end] = 0;
    state[NurseryState.usedEnd] = Math.max(cursor, windowEnd);
    state[NurseryState.firstFragment] = state[NurseryState.degraded] = 0;
  }

  private untag(ref: number): void {
    this.u32[(ref >>> 2) + TYPE_WORD] &= ~(RETAINED | SURVIVOR);
  }

  private scanIndexOf(address: number): number {
    return (address - this.start) >>> SCAN_START_SHIFT;
  }

  private noteScanStart(address: number): void {
    const index = this.scanIndexOf(address);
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
    return start + this.objects.sizeOf(start + HEADER_SIZE);
  }
}
