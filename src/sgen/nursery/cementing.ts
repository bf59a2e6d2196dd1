import { Ev } from "../../protocol/events.js";
import type { Core } from "../core.js";

const THRESHOLD = 1000;
const ENTRIES = 64;

// An entry's words. They are written in pauses, under the gray lock if those are parallel.
const OBJECT = 0;
const COUNT = 1;
/** It stays cemented through the running cycle's finishing pause, so slots that point to it need no card at all. */
const FORCED = 2;
const ENTRY_WORDS = 4;

/**
 * A pinned nursery object with many old referrers would have all their cards rescanned at every minor. Instead it
 * is cemented: kept and pinned until the next major, with its referrers forgotten.
 */
export class Cementing {
  private readonly table = this.core.memory.words(this.core.map.cementTable);

  constructor(private readonly core: Core) {}

  isCemented(ref: number): boolean {
    const entry = entryOf(ref);
    return this.table[entry + OBJECT] === ref && this.table[entry + COUNT] >= THRESHOLD;
  }

  /** Whether the finishing pause will release it, and so must find every slot that points to it. */
  isUnforced(ref: number): boolean {
    return this.isCemented(ref) && this.table[entryOf(ref) + FORCED] === 0;
  }

  /** Counts one more old slot that points to a pinned object. One that collides in the table goes uncounted. */
  count(ref: number, duringCycle: boolean): void {
    const { table, core } = this;
    const entry = entryOf(ref);
    if (!core.config.cementing) return;
    if (table[entry + OBJECT] === 0) {
      table[entry + OBJECT] = ref;
      // The marker may have passed slots that point to it, relying on cards that are now dropped.
      table[entry + FORCED] = Number(duringCycle);
    }
    if (table[entry + OBJECT] === ref && ++table[entry + COUNT] === THRESHOLD) this.announce(ref);
  }

  get cemented(): number[] {
    const refs: number[] = [];
    for (let entry = 0; entry < ENTRIES * ENTRY_WORDS; entry += ENTRY_WORDS) {
      if (this.table[entry + COUNT] >= THRESHOLD) refs.push(this.table[entry + OBJECT]);
    }
    return refs;
  }

  force(ref: number): void {
    if (this.isCemented(ref)) this.table[entryOf(ref) + FORCED] = 1;
  }

  /** Counts do not add up over collections. */
  dropBelowThreshold(): void {
    this.keepOnly((entry) => this.table[entry + COUNT] >= THRESHOLD);
  }

  reset(keepForced: boolean): void {
    this.keepOnly((entry) => keepForced && this.table[entry + FORCED] !== 0);
    this.core.events.emit(Ev.cementReset);
    for (const ref of this.cemented) {
      this.table[entryOf(ref) + FORCED] = 0;
      this.announce(ref);
    }
  }

  private keepOnly(keep: (entry: number) => boolean): void {
    for (let entry = 0; entry < ENTRIES * ENTRY_WORDS; entry += ENTRY_WORDS) {
      if (this.table[entry + OBJECT] !== 0 && !keep(entry)) this.table.fill(0, entry, entry + ENTRY_WORDS);
    }
  }

  private announce(ref: number): void {
    const { events, objects } = this.core;
    events.emit(Ev.cemented, ref, objects.sizeOf(ref), objects.typeOf(ref).id);
  }
}

function entryOf(ref: number): number {
  return (Math.imul(ref >>> 3, 0x9e3779b1) >>> 26) * ENTRY_WORDS;
}
