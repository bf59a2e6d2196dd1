import { HEADER_SIZE } from "../../client/layout.js";
import { PAGE_SIZE, alignUp } from "../../memory/geometry.js";
import { Owner } from "../../memory/page-pool.js";
import { SgenError } from "../../platform/errors.js";
import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { POISON } from "../poison.js";

// Under the space lock. Each segment's id, address and size follow.
const COUNT = 0;
const LAST_ID = 1;
const BYTES = 2;
const FIRST_SEGMENT = 3;
const SEGMENT_WORDS = 3;

export interface SegmentRecord {
  readonly id: number;
  readonly address: number;
  /** Its objects lie side by side and fill this much. */
  readonly size: number;
}

/** The frozen segments. Their objects are never white, so no tracer enters them and no sweep frees them. */
export class FrozenSpace {
  private readonly table = this.core.memory.words(this.core.map.frozenSegments);

  constructor(private readonly core: Core) {}

  /** Of whole pages. */
  get bytes(): number {
    return this.table[BYTES];
  }

  get segments(): SegmentRecord[] {
    return Array.from({ length: this.table[COUNT] }, (_, index) => {
      const [id, address, size] = this.table.subarray(FIRST_SEGMENT + index * SEGMENT_WORDS);
      return { id, address, size };
    });
  }

  contains(address: number): boolean {
    return this.core.pool.ownerOf(address) === Owner.FROZEN;
  }

  /** Registers zeroed memory, which the caller fills with objects before its next safepoint. */
  add(size: number): SegmentRecord | undefined {
    const { table, core } = this;
    return core.spaceLock.run(() => {
      const record = FIRST_SEGMENT + table[COUNT] * SEGMENT_WORDS;
      if (record + SEGMENT_WORDS > table.length) {
        throw new SgenError("LIMIT_REACHED", `A heap can have at most ${table[COUNT]} frozen segments`);
      }
      const address = core.pool.takePages(alignUp(size, PAGE_SIZE), Owner.FROZEN);
      if (address === 0) return undefined;
      table.set([++table[LAST_ID], address, size], record);
      table[COUNT]++;
      table[BYTES] += alignUp(size, PAGE_SIZE);
      return { id: table[LAST_ID], address, size };
    });
  }

  /** The world is stopped. */
  remove({ id, address, size }: SegmentRecord): void {
    const { table, core } = this;
    const bytes = alignUp(size, PAGE_SIZE);
    core.marks.clear(address, bytes);
    if (core.config.debug.poison) core.memory.kernels.fill(address, POISON, bytes);
    core.events.emit(Ev.majorSwept, address, bytes);
    core.spaceLock.run(() => {
      const record = FIRST_SEGMENT + this.segments.findIndex((each) => each.id === id) * SEGMENT_WORDS;
      table.copyWithin(record, record + SEGMENT_WORDS, FIRST_SEGMENT + table[COUNT]-- * SEGMENT_WORDS);
      table[BYTES] -= bytes;
      core.pool.release(address, bytes);
    });
  }

  forEachObject(visit: (ref: number) => void): void {
    const { objects, marks, registry } = this.core;
    for (const { address, size } of this.segments) {
      // A thread that died while freezing left a segment that ends early.
      for (
        let ref = address + HEADER_SIZE;
        ref < address + size && marks.isAllocated(ref);
        ref += objects.sizeOf(ref)
      ) {
        visit(ref);
        registry.beat();
      }
    }
  }
}
