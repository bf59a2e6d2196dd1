// A major collection frees dead old objects, and empties the nursery on the way. It is mark and sweep; it moves old
// objects only out of sparse blocks. This is its work with the world stopped: all of a serial major, or the two ends
// of a concurrent one, whose middle is in `cycle.ts`.
//
// Begin:
// 1. Finish the last sweep, so that every old object is white. Choose the blocks to evacuate.
//
// Complete:
// 2. Release the cemented objects, except forced ones. Take all cards.
// 3. Pin, heap-wide. A block with a pin is not evacuated.
// 4. After concurrent marking: rescan the marked objects on the cards, the mod-union cards and the deferred cards.
// 5. Trace from the roots: mark old objects, and copy young and evacuating ones. Run the closing sequence.
// 6. Rebuild the nursery, sweep the LOS, and start the sweep of the blocks.

import { Ev, type Trigger } from "../../protocol/events.js";
import type { Core } from "../core.js";
import { Count, Flag } from "../counters.js";
import { Move } from "../major/evacuation.js";
import type { Spaces } from "../spaces.js";
import type { Phases } from "./phases.js";

export class MajorCollector {
  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly phases: Phases,
  ) {}

  /** Step 1. From here to the end of the major, new old objects are black. */
  begin(trigger: Trigger): void {
    const { core, spaces } = this;
    const { sweeper, evacuation } = spaces.major;
    sweeper.finish();
    this.phases.announceBegin(1, trigger);
    if (core.sticky) this.whitenAll();
    const urgent = trigger === "hard-limit" || trigger === "out-of-memory";
    if (urgent || core.config.compaction !== "concurrent") evacuation.select(Move.EVACUATE, urgent);
    core.flags[Flag.QUARANTINE] = Number(core.config.checked && !urgent && trigger !== "promotion-failed");
    core.flags[Flag.MARKING] = 1;
  }

  whitenAll(): void {
    this.spaces.major.whitenAll();
    this.spaces.large.whitenAll();
  }

  /** Steps 2 to 6. `resumes` says that the marks so far are a concurrent marker's. */
  complete(resumes: boolean, fullSweep: boolean): void {
    const { core, phases, spaces } = this;
    const { tracer, pinning } = phases;
    const { evacuation } = spaces.major;

    const dirtyRuns = this.withMarkersCards(phases.beginTracing(1));
    spaces.cementing.reset(resumes);
    if (resumes) evacuation.whitenEvacuating();
    phases.pinRoots();
    if (resumes) tracer.scanCards(dirtyRuns, true);
    phases.traceRoots();
    phases.finishTracing();
    if (core.config.debug.checkMarks) phases.verifier.checkMarks(!phases.overrides.skipConservativeRoots);

    for (const ref of pinning.forwarders) core.marks.blacken(ref, false);
    evacuation.finish(pinning.forwarders);
    core.flags[Flag.MARKING] = 0;
    core.flags[Flag.WATCH_OLD_STORES] = Number(core.sticky);
    phases.reclaim(spaces.nursery.size, () => this.sweep(fullSweep || core.sticky || !core.config.lazySweep));
    phases.announceEnd(1);
  }

  /** Takes the marker's cards too. They are merged, since a busy card tends to be in all three tables. */
  private withMarkersCards(dirtyRuns: readonly number[]): number[] {
    const { modUnionCards, deferredCards, pool } = this.core;
    for (const runs of [dirtyRuns, deferredCards.take(pool.top)]) {
      for (let i = 0; i < runs.length; i += 2) modUnionCards.dirtyRange(runs[i], runs[i + 1]);
    }
    return modUnionCards.take(pool.top);
  }

  private sweep(full: boolean): void {
    const { events, counters } = this.core;
    const { major, large } = this.spaces;
    events.emit(Ev.sweepBegin, 1, Number(full));
    large.sweep(false);
    counters[Count.largeSurvivors] = large.bytes;
    counters[Count.otherSurvivors] = large.bytes + counters[Count.external];
    major.resetAllocators();
    major.sweeper.begin();
    if (full) major.sweeper.finish();
    events.emit(Ev.sweepEnd, 1, Number(full));
  }
}
