import { Delays } from "../abi/heap-records.js";
import type { LinearMemory } from "../memory/linear-memory.js";
import { readText, writeText } from "../platform/text.js";
import type { Registry } from "./registry.js";

/** A thread that kept pauses waiting. */
export interface LateThread {
  /** Its `heap.threadId`. */
  readonly thread: number;
  readonly name: string;
  readonly count: number;
  readonly totalMs: number;
  readonly maxMs: number;
  /** Where it finally stopped after its longest delay, one frame to a line. */
  readonly stack: string;
}

/** Remembers the threads that were slow to reach a safepoint. A record lasts until another late thread has its slot. */
export class Lateness {
  private readonly figures = this.memory.floats("lateness");

  constructor(
    private readonly memory: LinearMemory,
    private readonly registry: Registry,
  ) {}

  /** Records a delay of this thread's. */
  add(waitedMs: number, stack: string): void {
    const { slot, id } = this.registry;
    const figures = this.figuresOf(slot);
    if (figures[Delays.thread] !== id) figures.fill(0);
    figures[Delays.thread] = id;
    figures[Delays.count]++;
    figures[Delays.totalMs] += waitedMs;
    if (waitedMs <= figures[Delays.maxMs]) return;
    figures[Delays.maxMs] = waitedMs;
    writeText(this.textOf(slot, "name"), this.registry.nameOf(slot));
    writeText(this.textOf(slot, "stack"), stack);
  }

  /** The worst comes first. */
  list(): LateThread[] {
    const slots = Array.from({ length: this.registry.slotsUsed }, (_, slot) => slot);
    return slots
      .filter((slot) => this.figuresOf(slot)[Delays.count] > 0)
      .map((slot) => {
        const figures = this.figuresOf(slot);
        return {
          thread: figures[Delays.thread],
          name: readText(this.textOf(slot, "name")),
          count: figures[Delays.count],
          totalMs: figures[Delays.totalMs],
          maxMs: figures[Delays.maxMs],
          stack: readText(this.textOf(slot, "stack")),
        };
      })
      .sort((a, b) => b.totalMs - a.totalMs);
  }

  private figuresOf(slot: number): Float64Array {
    return this.figures.subarray((slot * Delays.BYTES) / 8, ((slot + 1) * Delays.BYTES) / 8);
  }

  private textOf(slot: number, field: "name" | "stack"): Uint16Array {
    const start = (slot * Delays.BYTES) / 2 + Delays[field];
    return this.memory.halves("lateness").subarray(start, start + Delays.FIELDS[field].count);
  }
}
