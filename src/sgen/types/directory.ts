import type { Region } from "../../memory/geometry.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { SgenError } from "../../platform/errors.js";
import { decodeUnits } from "../../platform/text.js";

/** Atomic: the bytes of records so far. */
const USED = 0;
const FIRST_RECORD = 8;

/**
 * An append-only list of JSON records that every thread can read without a lock: types and named handles.
 * A record is its length in code units, then the text.
 */
export class Directory<Entry> {
  private read = 0;
  private readonly used = this.memory.ints(this.region);

  constructor(
    private readonly memory: LinearMemory,
    private readonly region: Region,
    private readonly onEntry: (entry: Entry) => void,
  ) {}

  /** Hands the records that this thread has not seen to `onEntry`. */
  catchUp(): void {
    const { u16, u32 } = this.memory;
    while (this.read < Atomics.load(this.used, USED)) {
      const record = this.region.start + FIRST_RECORD + this.read;
      const length = u32[record / 4];
      this.onEntry(JSON.parse(decodeUnits(u16, (record + 4) / 2, length)) as Entry);
      this.read += recordSize(length);
    }
  }

  /** The caller holds the tables lock. `prepare` runs once the record is sure to fit, before anyone can see it. */
  append(entry: Entry, prepare?: () => void): void {
    const { u16, u32 } = this.memory;
    const text = JSON.stringify(entry);
    const used = Atomics.load(this.used, USED);
    if (FIRST_RECORD + used + recordSize(text.length) > this.region.size) {
      throw new SgenError("LIMIT_REACHED", "The heap has no room for more type layouts and handle names");
    }
    const record = this.region.start + FIRST_RECORD + used;
    u32[record / 4] = text.length;
    for (let i = 0; i < text.length; i++) u16[(record + 4) / 2 + i] = text.charCodeAt(i);
    prepare?.();
    Atomics.store(this.used, USED, used + recordSize(text.length));
    this.catchUp();
  }
}

function recordSize(length: number): number {
  return 4 + 4 * Math.ceil(length / 2);
}
