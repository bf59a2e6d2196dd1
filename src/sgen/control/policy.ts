import { BLOCK_SIZE, MIB } from "../../abi/geometry.js";
import { Counters } from "../../abi/heap-records.js";
import type { LinearMemory } from "../../memory/linear-memory.js";
import type { Config } from "../options/config.js";
import { PAUSE_TARGETS } from "../options/mode.js";
import type { Plan } from "../plan/plan.js";
import type { ThreadStates } from "../roots/thread-state.js";
import type { Spaces } from "../space/spaces.js";

/** The old generation may grow by this share of what survived the last major. */
const ALLOWANCE_RATIO = 0.33;
/** During a cycle it may grow by this share of the live data before mutators have to help, and by twice that in all. */
const SLACK_RATIO = 0.25;
/** A larger old generation is marked in slices by the mutators, until it is worth a worker. */
const MAX_MARKED_IN_ONE_PAUSE = 4 * MIB;

/** Decides when a collection is due, and of what kind. It only reads. */
export class Policy {
  private readonly counters = this.memory.floats("counters");

  constructor(
    private readonly memory: LinearMemory,
    private readonly config: Config,
    private readonly spaces: Spaces,
    private readonly threads: ThreadStates,
    private readonly plan: Plan,
  ) {}

  /** What counts toward a major. */
  get oldBytes(): number {
    return this.spaces.oldBytes + this.counters[Counters.external];
  }

  /** Whether collector workers would pay for themselves. */
  get isBig(): boolean {
    return this.spaces.oldBytes >= this.config.concurrentThreshold;
  }

  get marksConcurrently(): boolean {
    const { major, softHeapLimit, pauseTarget } = this.config;
    const isWorthIt =
      this.isBig ||
      (pauseTarget < PAUSE_TARGETS.throughput && this.spaces.oldBytes >= MAX_MARKED_IN_ONE_PAUSE);
    return major !== "marksweep" && isWorthIt && (softHeapLimit === 0 || this.oldBytes <= softHeapLimit);
  }

  /** What survived is not known until the sweep is over. */
  isMajorDue(requested: number): boolean {
    return (
      !this.spaces.major.sweeper.pending &&
      this.oldBytes - this.youngAmongOld + requested > this.majorThreshold
    );
  }

  /** Under a plan with no nursery to fill. */
  get isYoungBudgetSpent(): boolean {
    const young = this.youngAmongOld;
    return young > 0 && young >= this.plan.youngBudget(young);
  }

  /** Whether a cycle needs a minor to hand its marker the dirty cards. Pretenured objects do not fill the nursery. */
  get areCardsDue(): boolean {
    return this.allocatedSince(0) > 2 * this.spaces.nursery.size;
  }

  allocatedSince(generation: number): number {
    return this.threads.allocatedBytes - this.counters[Counters.allocatedAtLast + generation];
  }

  /** How much of its slack the heap has grown by since the cycle began. Past 1 mutators help; past 2 it must end. */
  cycleLag(requested: number): number {
    return (this.oldBytes + requested - this.counters[Counters.oldBytesAtCycleStart]) / this.cycleSlack;
  }

  /** What was born during the last cycle survived it whether or not it was alive, so it earns no slack. */
  get cycleSlack(): number {
    const start = this.counters[Counters.oldBytesAtCycleStart];
    const live = start - this.counters[Counters.growthWhileMarking];
    const room = this.spaces.pool.limit - start;
    return Math.min(Math.max(live * SLACK_RATIO, this.minAllowance), Math.max(room / 3, BLOCK_SIZE));
  }

  /** The pages that the heap is likely to use before its next major has ended. */
  get expectedPeak(): number {
    const threshold = this.majorThreshold + (this.spaces.nursery.exists ? 0 : this.plan.youngBudget(0));
    return Math.max(this.spaces.pool.usedBytes, threshold * (1 + 2 * SLACK_RATIO));
  }

  private get youngAmongOld(): number {
    return this.spaces.nursery.exists ? 0 : this.allocatedSince(0);
  }

  private get minAllowance(): number {
    const { defaultAllowanceRatio, nurserySize, softHeapLimit } = this.config;
    const allowance = defaultAllowanceRatio * nurserySize;
    return softHeapLimit === 0 ? allowance : Math.min(allowance, ALLOWANCE_RATIO * softHeapLimit);
  }

  private get majorThreshold(): number {
    const { counters, config } = this;
    const survivors =
      this.spaces.major.sweeper.survivingBlocks * BLOCK_SIZE + counters[Counters.otherSurvivors];
    let allowance = ALLOWANCE_RATIO * survivors - counters[Counters.growthWhileMarking];
    if (config.softHeapLimit > 0) allowance = Math.min(allowance, config.softHeapLimit - survivors);
    allowance = Math.max(allowance, this.minAllowance);
    // A concurrent cycle has to start while there is still room to run in.
    const room = this.spaces.pool.limit + counters[Counters.external] - survivors;
    return survivors + (this.marksConcurrently ? Math.min(allowance, room / 2) : allowance);
  }
}
