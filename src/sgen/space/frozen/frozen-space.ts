import { alignDown, alignUp, PAGE_SIZE } from "../../../abi/geometry.js";
import { HEADER_SIZE } from "../../../abi/object.js";
import { FrozenEntry, FrozenState, MAX_FROZEN_SEGMENTS, Owner } from "../../../abi/space-records.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import type { PagePool } from "../../../memory/page-pool.js";
import { SgenError } from "../../../platform/errors.js";
import type { Lock } from "../../../threads/lock.js";
import type { ObjectModel } from "../../types/object-model.js";
import type { Disposal } from "../common/disposal.js";
import type { Marks } from "../common/marks.js";

const ENTRY_WORDS = FrozenEntry.BYTES / 4;

export interface SegmentRecord {
  readonly id: number;
  readonly address: number;
  /** Its objects lie side by side and fill this much. */
  readonly size: number;
}

/** The frozen segments. Their objects are never white, so no tracer enters them and no sweep frees them. */
export class FrozenSpace {
  private readonly state = this.memory.words("frozen");
  private readonly table = this.memory.words("frozenSegments");

  constructor(
    private readonly memory: LinearMemory,
    private readonly lock: Lock,
    private readonly pool: PagePool,
    private readonly marks: Marks,
    private readonly objects: ObjectModel,
    private readonly disposal: Disposal,
  ) {}

  /** Of whole pages. */
  get bytes(): number {
    return this.segments.reduce((sum, { size }) => sum + alignUp(size, PAGE_SIZE), 0);
  }

  /** Those that hold all their objects. */
  get segments(): SegmentRecord[] {
    return this.entries.filter(({ id }) => id !== 0).sort((a, b) => a.id - b.id);
  }

  contains(address: number): boolean {
    return this.pool.ownerOf(address) === Owner.FROZEN;
  }

  limitOf(ref: number): number {
    let end = alignDown(ref, PAGE_SIZE);
    const objectEnd = ref - HEADER_SIZE + this.objects.sizeOf(ref);
    while (end < objectEnd && this.contains(end)) end += PAGE_SIZE;
    return end;
  }

  /** Returns the address of zeroed memory, which the caller fills and completes before its next safepoint, or 0. */
  reserve(size: number): number {
    const { table, state, pool } = this;
    const address = this.lock.run(() => {
      const entry = state[FrozenState.count] * ENTRY_WORDS;
      if (state[FrozenState.count] === MAX_FROZEN_SEGMENTS) return -1;
      const bytes = alignUp(size, PAGE_SIZE);
      const start = pool.findPages(bytes);
      if (start === 0) return 0;
      pool.takePages(start, bytes, Owner.FROZEN);
      table[entry + FrozenEntry.id] = 0;
      table[entry + FrozenEntry.address] = start;
      table[entry + FrozenEntry.size] = size;
      state[FrozenState.count]++;
      pool.announce(start, bytes, true);
      return start;
    });
    if (address >= 0) return address;
    throw new SgenError("LIMIT_REACHED", `A heap can have at most ${MAX_FROZEN_SEGMENTS} frozen segments`);
  }

  /** Returns the segment's id. */
  complete(address: number): number {
    return this.lock.run(
      () => (this.table[this.entryOf(address) + FrozenEntry.id] = ++this.state[FrozenState.lastId]),
    );
  }

  /** The world is stopped. */
  remove({ address, size }: SegmentRecord): void {
    const { table, state } = this;
    const bytes = alignUp(size, PAGE_SIZE);
    // Recovery takes up the removal of a segment that has no id.
    table[this.entryOf(address) + FrozenEntry.id] = 0;
    this.marks.clear(address, bytes);
    this.disposal.dispose(address, address + bytes);
    this.lock.run(() => {
      const entry = this.entryOf(address);
      const last = (state[FrozenState.count] - 1) * ENTRY_WORDS;
      table.copyWithin(entry, last, last + ENTRY_WORDS);
      state[FrozenState.count]--;
      this.pool.release(address, bytes);
    });
  }

  /** Removes what threads that were cut short left half made. The world is stopped. */
  removeIncomplete(): void {
    for (const entry of this.entries) if (entry.id === 0) this.remove(entry);
  }

  forEachObject(visit: (ref: number) => void): void {
    for (const { address, size } of this.segments) {
      for (let ref = address + HEADER_SIZE; ref < address + size; ref += this.objects.sizeOf(ref)) visit(ref);
    }
  }

  private get entries(): SegmentRecord[] {
    return Array.from({ length: this.state[FrozenState.count] }, (_, index) => {
      const entry = this.table.subarray(index * ENTRY_WORDS);
      return {
        id: entry[FrozenEntry.id],
        address: entry[FrozenEntry.address],
        size: entry[FrozenEntry.size],
      };
    });
  }

  /** The newest entries are the likeliest. */
  private entryOf(address: number): number {
    let entry = (this.state[FrozenState.count] - 1) * ENTRY_WORDS;
    while (entry > 0 && this.table[entry + FrozenEntry.address] !== address) entry -= ENTRY_WORDS;
    return entry;
  }
}
