import { POISON } from "../../../abi/object.js";
import type { LinearMemory } from "../../../memory/linear-memory.js";
import { SgenError } from "../../../platform/errors.js";
import type { Events } from "../../../probes/events.js";
import { Ev } from "../../../protocol/events.js";

/** What becomes of freed memory: it is reported, and under `debug.poison` overwritten. */
export class Disposal {
  constructor(
    private readonly memory: LinearMemory,
    private readonly events: Events,
    private readonly poisons: boolean,
  ) {}

  /** Whether anything is done at all for an old object, so that a sweep has to find each dead one. */
  get isWanted(): boolean {
    return this.poisons || this.events.wants(Ev.majorSwept);
  }

  dispose(start: number, end: number): void {
    if (end > start) this.poison(start, end - start);
    this.report(start, end);
  }

  report(start: number, end: number): void {
    const event = start < this.memory.map.nurseryEnd ? Ev.nurserySwept : Ev.majorSwept;
    if (end > start) this.events.emit(event, start, end - start);
  }

  poison(start: number, size: number): void {
    if (this.poisons) this.memory.kernels.fill(start, POISON, size);
  }
}

/** The verifier's failure. */
export function failVerification(problem: string): never {
  throw new SgenError("VERIFY_FAILED", `Heap verification failed: ${problem}`);
}
