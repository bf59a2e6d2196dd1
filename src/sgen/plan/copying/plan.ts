// SGen's own plan: a copying nursery over a mark-sweep major heap, which moves old objects only out of sparse blocks.

import { Move } from "../../../abi/space-records.js";
import { bytesOf } from "../../../memory/card-table.js";
import type { Trigger } from "../../../protocol/events.js";
import type { Config } from "../../options/config.js";
import type { Spaces } from "../../space/spaces.js";
import type { ConcurrentCycle, MajorSteps, Plan, PlanDefinition, PlanParts } from "../plan.js";
import { isUrgent, type Steps } from "../steps.js";
import { nextNurserySize, planPretenuring } from "./nursery-sizing.js";

class CopyingPlan implements Plan, MajorSteps {
  readonly cycle: ConcurrentCycle;
  private readonly config: Config;
  private readonly spaces: Spaces;
  private readonly steps: Steps;

  constructor({ config, spaces, steps, makeCycle }: PlanParts) {
    this.config = config;
    this.spaces = spaces;
    this.steps = steps;
    this.cycle = makeCycle(this);
  }

  /**
   * Empties the nursery, and treats every old object as alive. During concurrent marking, copies are black, and a slot
   * that is seen to hold a white object gets a mod-union card.
   */
  minor(trigger: Trigger): void {
    const { steps, spaces } = this;
    steps.beginMinor(trigger);
    const startTime = performance.now();
    // 1. Take the dirty cards: they hold every old slot that may point at a young object, except at a cemented one.
    const dirtyRuns = steps.beginTracing(0);
    // 2. Pin what conservative words and pinned handles point at, and what is cemented. Nothing has moved yet.
    steps.pinRoots();
    // 3. Copy each young object that the cards and the exact roots reach. One that finds no room is pinned instead.
    steps.scanDirtyCards(dirtyRuns);
    steps.traceRoots(dirtyRuns);
    // 4. Trace from the copies and the pins. An old slot that still points into the nursery has its card dirtied again.
    const promotedBytes = steps.finishTracing();
    // 5. Make fragments of the gaps between the retained objects. Only a nursery that filled up says anything of its size.
    const minor = { pauseMs: performance.now() - startTime, promotedBytes, dirtyBytes: bytesOf(dirtyRuns) };
    const wasFull = trigger === "nursery-full";
    if (wasFull) planPretenuring(this.config, spaces, minor);
    const nurserySize = wasFull ? nextNurserySize(this.config, spaces, minor) : spaces.nursery.size;
    steps.reclaim({ nurserySize }, () => this.reclaim(0));
  }

  major(trigger: Trigger, fullSweep: boolean): void {
    this.beginMajor(trigger);
    this.completeMajor(false, fullSweep);
  }

  beginMajor(trigger: Trigger): void {
    const { config, spaces } = this;
    // 1. Finish the last sweep, and make every old object white. From here on, new old objects are black.
    this.steps.beginMajor(trigger);
    spaces.large.whitenAll();
    // 2. Choose the blocks to evacuate. Concurrent compaction has chosen its own, unless room is needed at once.
    if (trigger === "thread-died") return;
    if (isUrgent(trigger)) spaces.major.evacuation.select(Move.EVACUATE, "urgent");
    else if (config.hunts && trigger === "stress") spaces.major.evacuation.select(Move.EVACUATE, "all");
    else if (config.compaction !== "concurrent") spaces.major.evacuation.select(Move.EVACUATE, "worthwhile");
  }

  completeMajor(resumes: boolean, fullSweep: boolean): void {
    const { steps, spaces } = this;
    // 3. Take all three kinds of card. Release the cemented objects, except those that the marker relied on.
    const dirtyRuns = steps.withMarkersCards(steps.beginTracing(1));
    steps.releaseCemented(resumes);
    if (resumes) spaces.major.evacuation.whitenEvacuating();
    // 4. Pin, heap-wide. A block with a pin is not evacuated.
    steps.pinRoots();
    // 5. After concurrent marking, scan again the marked objects on those cards.
    if (resumes) steps.scanMarkedOnCards(dirtyRuns);
    // 6. Trace from the roots: mark old objects, and copy young and evacuating ones.
    steps.traceRoots();
    steps.finishTracing();
    // 7. Rebuild the nursery, sweep the large objects, and start the sweep of the blocks.
    steps.reclaim({ nurserySize: spaces.nursery.size, fullSweep: fullSweep || !this.config.lazySweep }, () =>
      this.reclaim(1),
    );
  }

  reclaim(generation: number): void {
    this.steps.reclaimNursery();
    if (generation === 0) return;
    this.spaces.major.evacuation.finish();
    this.steps.sweepOld();
  }

  youngBudget(): number {
    return Infinity;
  }
}

export const COPYING_PLAN: PlanDefinition = {
  moves: true,
  generational: true,
  keepsMarks: false,
  create: (parts) => new CopyingPlan(parts),
};
