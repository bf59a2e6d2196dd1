import { MIB } from "../../abi/geometry.js";
import { Counters } from "../../abi/heap-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { Clocks } from "../../platform/clocks.js";
import type { Outcome } from "../../protocol/events.js";
import type { TypeTable } from "../types/type-table.js";
import type { Collector } from "./collector.js";
import type { Policy } from "./policy.js";
import type { Session } from "./session.js";

/** A smaller old generation has too little to give back. */
const MIN_OLD_BYTES = 64 * MIB;
const MIN_DELAY_MS = 5000;
/** This is about twenty times as long as it takes to mark a megabyte. */
const DELAY_MS_PER_MIB = 20;
/** The delay doubles with each quiet major in a row, up to this many times. */
const MAX_DOUBLINGS = 4;

/**
 * Majors come of growth, so a large heap that has stopped growing would never find out that its data has been dropped.
 * It gets a concurrent cycle some time after its last major, and more for as long as anything is allocated.
 */
export class QuietMajors {
  private readonly counters = this.memory.floats("counters");

  constructor(
    private readonly memory: LinearMemory,
    private readonly clocks: Clocks,
    private readonly types: TypeTable,
    private readonly policy: Policy,
    private readonly session: Session,
    private readonly collector: Collector,
  ) {}

  /** How long it is until one is due, if ever. */
  get delayMs(): number {
    const { policy, collector, streak } = this;
    const isUseful =
      policy.oldBytes >= MIN_OLD_BYTES &&
      policy.marksConcurrently &&
      !collector.isCycleRunning &&
      (streak === 0 || policy.allocatedSince(1) > 0);
    if (!isUseful || !collector.mayCollect || this.types.unsupported) return Infinity;
    const delay = Math.max(MIN_DELAY_MS, (policy.oldBytes / MIB) * DELAY_MS_PER_MIB);
    const lastMajorAt = this.counters[Counters.clockAtLast + 1];
    return lastMajorAt + delay * 2 ** Math.min(streak, MAX_DOUBLINGS) - this.clocks.client();
  }

  start(): void {
    const { collector, counters } = this;
    const work = (): Outcome => {
      if (collector.isCycleRunning) return "skipped";
      counters[Counters.quietStreak] = this.streak + 1;
      counters[Counters.quietMajor] = collector.majors + 1;
      return collector.collectConcurrently("idle");
    };
    this.session.run(() => collector.submit({ trigger: "idle", generation: 1, work }));
  }

  /** How many of the latest majors were quiet ones. */
  private get streak(): number {
    const { counters } = this;
    return counters[Counters.quietMajor] === this.collector.majors ? counters[Counters.quietStreak] : 0;
  }
}
