import { MIB } from "../../abi/geometry.js";
import { ARENA_UNIT } from "../../abi/regions.js";
import type { PagePool } from "../../memory/page-pool.js";
import { canDecommit } from "../../platform/decommit.js";
import type { Lock } from "../../threads/lock.js";
import type { Sweeper } from "../space/major/sweeper.js";
import type { Policy } from "./policy.js";

/** Less than this is not worth the page faults of taking it back, nor the loading of the library that gives it. */
const MIN_SPARE = 16 * MIB;
/** Memory has to stay spare this long before it goes back unasked. */
export const SPARE_FOR_MS = 1000;
/** The most that is given back under one hold of the space lock, which takes a few milliseconds. */
const STEP = 32 * MIB;

/** Gives free pages back to the system. It runs outside pauses, on a thread that is inside the heap. */
export class Trimmer {
  private spareSince: number | undefined;

  constructor(
    private readonly spaceLock: Lock,
    private readonly pool: PagePool,
    private readonly sweeper: Sweeper,
    private readonly policy: Policy,
  ) {}

  /** Whether the system holds well over what the next cycle needs, or may once the sweep is over. */
  get hasWork(): boolean {
    return (
      this.pool.residentBytes >= MIN_SPARE &&
      (this.sweeper.pending || (this.spareBytes >= MIN_SPARE && canDecommit()))
    );
  }

  /** Gives back a step's worth of what has been spare for long enough. Returns the milliseconds until it is next due. */
  trimUnasked(): number {
    const spare = this.sweeper.pending ? 0 : this.spareBytes;
    const now = performance.now();
    if (spare < MIN_SPARE) this.spareSince = undefined;
    else if (now - (this.spareSince ??= now) < SPARE_FOR_MS) return this.spareSince + SPARE_FOR_MS - now;
    else if (this.giveBack(Math.min(spare, STEP)) > 0) return 0;
    return Infinity;
  }

  trimAll(): void {
    this.sweeper.finish();
    if (this.pool.residentBytes - this.pool.usedBytes > ARENA_UNIT) while (this.giveBack(STEP) > 0);
  }

  private get spareBytes(): number {
    return this.pool.residentBytes - this.policy.expectedPeak;
  }

  private giveBack(maxBytes: number): number {
    return canDecommit() ? this.spaceLock.run(() => this.pool.decommit(maxBytes)) : 0;
  }
}
