import { BLOCK_SIZE } from "../../memory/geometry.js";
import type { Core } from "../core.js";
import { Count } from "../counters.js";
import type { ThreadStates } from "../roots/thread-state.js";
import type { Spaces } from "../spaces.js";

/** The old generation may grow by this share of what survived the last major. */
const ALLOWANCE_RATIO = 0.33;

/** Decides when a collection is due, and of what kind. It only reads. */
export class Policy {
  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly threads: ThreadStates,
  ) {}

  /** What counts toward a major. */
  get oldBytes(): number {
    return this.spaces.oldBytes + this.core.counters[Count.external];
  }

  /** Whether collector workers would pay for themselves. */
  get isBig(): boolean {
    return this.spaces.oldBytes >= this.core.config.concurrentThreshold;
  }

  get marksConcurrently(): boolean {
    const { major, softHeapLimit } = this.core.config;
    return major !== "marksweep" && this.isBig && (softHeapLimit === 0 || this.oldBytes <= softHeapLimit);
  }

  /** What survived is not known until the sweep is over. */
  majorDue(requested: number): boolean {
    // A sticky heap keeps its young objects among the old.
    const young = this.core.sticky ? this.allocatedSince(0) : 0;
    return !this.spaces.major.sweeper.pending && this.oldBytes - young + requested > this.majorThreshold;
  }

  /** A sticky heap has no nursery to fill, so it collects after as many bytes. A dynamic one follows the old heap. */
  get stickyMinorDue(): boolean {
    const { sticky, config } = this.core;
    if (!sticky) return false;
    const young = this.allocatedSince(0);
    return (
      young >= Math.max(config.nurserySize, Math.min(this.spaces.oldBytes - young, config.maxNurserySize))
    );
  }

  allocatedSince(generation: number): number {
    return this.threads.allocatedBytes - this.core.counters[Count.allocatedAtLast + generation];
  }

  /** How much of its slack the heap has grown by since the cycle began. Past 1 mutators help; past 2 it must end. */
  cycleLag(requested: number): number {
    const start = this.core.counters[Count.oldBytesAtCycleStart];
    const room = this.core.map.poolLimit - start;
    const slack = Math.min(Math.max(start / 3, this.minAllowance), Math.max(room / 3, BLOCK_SIZE));
    return (this.oldBytes + requested - start) / slack;
  }

  private get minAllowance(): number {
    const { defaultAllowanceRatio, nurserySize, softHeapLimit } = this.core.config;
    const allowance = defaultAllowanceRatio * nurserySize;
    return softHeapLimit === 0 ? allowance : Math.min(allowance, ALLOWANCE_RATIO * softHeapLimit);
  }

  private get majorThreshold(): number {
    const { counters, config, map } = this.core;
    const survivors = this.spaces.major.sweeper.survivingBlocks * BLOCK_SIZE + counters[Count.otherSurvivors];
    let allowance = ALLOWANCE_RATIO * survivors - counters[Count.growthWhileMarking];
    if (config.softHeapLimit > 0) allowance = Math.min(allowance, config.softHeapLimit - survivors);
    allowance = Math.max(allowance, this.minAllowance);
    // A concurrent cycle has to start while there is still room to run in.
    const room = map.poolLimit + counters[Count.external] - survivors;
    return survivors + (this.marksConcurrently ? Math.min(allowance, room / 2) : allowance);
  }
}
