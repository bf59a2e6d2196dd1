import { HEADER_SIZE } from "../../client/layout.js";
import { PAGE_SIZE, alignUp } from "../../memory/geometry.js";
import { Owner } from "../../memory/page-pool.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Flag } from "../counters.js";
import { liveCount } from "../marks.js";
import { POISON } from "../poison.js";

// Under the space lock.
const COUNT = 0;
const PAGES = 1;
/** Sticky heap: the objects from here on in the list are young. */
const FIRST_YOUNG = 2;
const YOUNG_PAGES = 3;
const QUARANTINED = 4;

/** The large object space. Each object has a run of pages to itself, and never moves. */
export class LargeSpace {
  private readonly state = this.core.memory.words(this.core.map.largeState);
  /** For each object its Ref and its pages. */
  private readonly list = this.core.memory.words(this.core.map.largeObjects);

  constructor(private readonly core: Core) {}

  get count(): number {
    return this.state[COUNT] - this.state[QUARANTINED];
  }

  get bytes(): number {
    return this.state[PAGES] * PAGE_SIZE;
  }

  /** Bytes allocated since the last sweep. */
  get youngBytes(): number {
    return this.state[YOUNG_PAGES] * PAGE_SIZE;
  }

  /** Returns the Ref of zeroed memory, or 0. It counts as an object once it has its bit in the marks. */
  allocate(size: number): number {
    const { pool, spaceLock } = this.core;
    const { state, list } = this;
    const bytes = alignUp(size, PAGE_SIZE);
    return spaceLock.run(() => {
      const start = pool.takePages(bytes, Owner.FREE);
      if (start === 0) return 0;
      pool.setOwner(start, bytes, start + HEADER_SIZE);
      list[2 * state[COUNT]] = start + HEADER_SIZE;
      list[2 * state[COUNT]++ + 1] = bytes / PAGE_SIZE;
      state[PAGES] += bytes / PAGE_SIZE;
      state[YOUNG_PAGES] += bytes / PAGE_SIZE;
      return start + HEADER_SIZE;
    });
  }

  /** The object that has this address's page, or 0. */
  objectAt(address: number): number {
    const owner = this.core.pool.ownerOf(address);
    return owner > Owner.FROZEN && this.core.marks.isAllocated(owner) ? owner : 0;
  }

  /** The end of the object's last page. Unlike its size, this needs no client callback. */
  endOf(ref: number): number {
    let end = ref - HEADER_SIZE;
    while (this.core.pool.ownerOf(end) === ref) end += PAGE_SIZE;
    return end;
  }

  forEachObject(visit: (ref: number, pageBytes: number) => void): void {
    const { list } = this;
    for (let i = 0; i < 2 * this.state[COUNT]; i += 2) {
      if (this.core.marks.isAllocated(list[i])) visit(list[i], list[i + 1] * PAGE_SIZE);
    }
  }

  whitenAll(): void {
    this.forEachObject((ref) => this.core.marks.whiten(ref - HEADER_SIZE, PAGE_SIZE));
  }

  /** Frees the white objects, in the pause. */
  sweep(youngOnly: boolean): void {
    const { state, list, core } = this;
    core.spaceLock.run(() => {
      let kept = youngOnly ? state[FIRST_YOUNG] : 0;
      if (!youngOnly) state[QUARANTINED] = 0;
      for (let i = kept; i < state[COUNT]; i++) {
        if (!this.sweepObject(list[2 * i], list[2 * i + 1] * PAGE_SIZE)) continue;
        list[2 * kept] = list[2 * i];
        list[2 * kept++ + 1] = list[2 * i + 1];
      }
      state[COUNT] = state[FIRST_YOUNG] = kept;
      state[YOUNG_PAGES] = 0;
    });
  }

  /** Returns whether it keeps its pages. */
  private sweepObject(ref: number, bytes: number): boolean {
    const { marks, config, memory, events, pool } = this.core;
    const start = ref - HEADER_SIZE;
    const wasObject = marks.isAllocated(ref);
    if (liveCount(marks.sweep(start, PAGE_SIZE)) > 0) return true;
    // A checked heap keeps a dead object's pages until the next major, so that a stale Ref finds nothing there.
    if (wasObject || !config.checked) this.state[PAGES] -= bytes / PAGE_SIZE;
    if (wasObject) {
      if (config.debug.poison) memory.kernels.fill(start, POISON, bytes);
      events.emit(Ev.majorSwept, start, bytes);
    }
    if (wasObject && this.core.flags[Flag.QUARANTINE] !== 0) {
      this.state[QUARANTINED]++;
      return true;
    }
    pool.release(start, bytes);
    return false;
  }
}
