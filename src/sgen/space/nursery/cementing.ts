import { CEMENT_ENTRIES, CementEntry } from "../../../abi/space-records.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import type { Events } from "../../../probes/events.js";
import { Ev } from "../../../protocol/events.js";
import type { ObjectModel } from "../../types/object-model.js";

const THRESHOLD = 1000;
const ENTRY_WORDS = CementEntry.BYTES / 4;

/**
 * A pinned nursery object with many old referrers would have all their cards rescanned at every minor. Instead it
 * is cemented: kept and pinned until the next major, with its referrers forgotten.
 */
export class Cementing {
  private readonly table = this.memory.words("cementTable");

  constructor(
    private readonly memory: LinearMemory,
    private readonly objects: ObjectModel,
    private readonly events: Events,
    private readonly isEnabled: boolean,
  ) {}

  isCemented(ref: number): boolean {
    const entry = entryOf(ref);
    return (
      this.table[entry + CementEntry.object] === ref && this.table[entry + CementEntry.count] >= THRESHOLD
    );
  }

  /** Whether the finishing pause will release it, and so must find every slot that points to it. */
  isUnforced(ref: number): boolean {
    return this.isCemented(ref) && this.table[entryOf(ref) + CementEntry.forced] === 0;
  }

  /** Counts one more old slot that points to a pinned object. One that collides in the table goes uncounted. */
  count(ref: number, duringCycle: boolean): void {
    const { table } = this;
    const entry = entryOf(ref);
    if (!this.isEnabled) return;
    if (table[entry + CementEntry.object] === 0) {
      table[entry + CementEntry.object] = ref;
      // The marker may have passed slots that point to it, relying on cards that are now dropped.
      table[entry + CementEntry.forced] = Number(duringCycle);
    }
    if (table[entry + CementEntry.object] === ref && ++table[entry + CementEntry.count] === THRESHOLD)
      this.announce(ref);
  }

  get cemented(): number[] {
    const refs: number[] = [];
    for (let entry = 0; entry < this.table.length; entry += ENTRY_WORDS) {
      if (this.table[entry + CementEntry.count] >= THRESHOLD)
        refs.push(this.table[entry + CementEntry.object]);
    }
    return refs;
  }

  force(ref: number): void {
    if (this.isCemented(ref)) this.table[entryOf(ref) + CementEntry.forced] = 1;
  }

  /** Counts do not add up over collections. */
  dropBelowThreshold(): void {
    this.keepOnly((entry) => this.table[entry + CementEntry.count] >= THRESHOLD);
  }

  reset(keepForced: boolean): void {
    this.keepOnly((entry) => keepForced && this.table[entry + CementEntry.forced] !== 0);
    this.events.emit(Ev.cementReset);
    for (const ref of this.cemented) {
      this.table[entryOf(ref) + CementEntry.forced] = 0;
      this.announce(ref);
    }
  }

  private keepOnly(keep: (entry: number) => boolean): void {
    const { table } = this;
    for (let entry = 0; entry < table.length; entry += ENTRY_WORDS) {
      if (table[entry + CementEntry.object] !== 0 && !keep(entry)) table.fill(0, entry, entry + ENTRY_WORDS);
    }
  }

  private announce(ref: number): void {
    this.events.emit(Ev.cemented, ref, this.objects.sizeOf(ref), this.objects.typeOf(ref).id);
  }
}

function entryOf(ref: number): number {
  return (Math.imul(ref >>> 3, 0x9e3779b1) >>> (Math.clz32(CEMENT_ENTRIES) + 1)) * ENTRY_WORDS;
}
