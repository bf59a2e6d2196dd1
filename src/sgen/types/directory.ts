import { DirectoryState } from "../../abi/table-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import { seam } from "../../platform/assert.js";
import { SgenError } from "../../platform/errors.js";
import { decodeText, encodeText } from "../../protocol/bytes.js";

/** A list of JSON records that every thread can read without a lock. */
export class Directory<Entry> {
  private readonly state = this.memory.words("directory");
  private readonly text = this.memory.bytes("directoryText");
  private generation = 0;
  private bytesRead = 0;

  constructor(
    private readonly memory: LinearMemory,
    /** If `isWhole` is set, these entries replace all earlier ones. */
    private readonly onEntries: (entries: Entry[], isWhole: boolean) => void,
  ) {}

  /** Whether entries have been removed since this thread last caught up. That happens only in a pause. */
  get hasShrunk(): boolean {
    return this.state[DirectoryState.generation] !== this.generation;
  }

  /** Passes on the entries that this thread has not seen. */
  catchUp(): void {
    const { state } = this;
    for (;;) {
      const generation = Atomics.load(state, DirectoryState.generation);
      const isWhole = generation !== this.generation;
      const start = isWhole ? 0 : this.bytesRead;
      const used = Atomics.load(state, DirectoryState.used + (generation & 1));
      if (!isWhole && used === start) return;
      const lines = this.halfOf(generation).slice(start, used);
      if (Atomics.load(state, DirectoryState.generation) !== generation) continue;
      this.onEntries(
        decodeText(lines)
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line) as Entry),
        isWhole,
      );
      this.generation = generation;
      this.bytesRead = used;
    }
  }

  /** The caller holds the tables lock. `prepare` runs once the entry is sure to fit, before anyone can see it. */
  append(entry: Entry, prepare?: () => void): void {
    this.catchUp();
    const used = this.write(this.generation, this.bytesRead, [entry]);
    prepare?.();
    Atomics.store(this.state, DirectoryState.used + (this.generation & 1), used);
    this.catchUp();
  }

  /** The world is stopped. */
  replace(entries: readonly Entry[]): void {
    const next = this.generation + 1;
    Atomics.store(this.state, DirectoryState.used + (next & 1), this.write(next, 0, entries));
    seam("about to replace the directory");
    Atomics.store(this.state, DirectoryState.generation, next);
    this.catchUp();
  }

  /** Returns where the entries end. */
  private write(generation: number, start: number, entries: readonly Entry[]): number {
    const lines = encodeText(entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
    const half = this.halfOf(generation);
    if (start + lines.length > half.length) {
      throw new SgenError("LIMIT_REACHED", "The heap has no room for more type layouts and handle names");
    }
    half.set(lines, start);
    return start + lines.length;
  }

  private halfOf(generation: number): Uint8Array {
    const size = this.text.length / 2;
    return this.text.subarray((generation & 1) * size, ((generation & 1) + 1) * size);
  }
}
