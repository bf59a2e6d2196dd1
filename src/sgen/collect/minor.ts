// A minor collection empties the nursery. It stops the world, and treats every old object as alive.
//
// 1. Take the dirty cards: they hold every old slot that may point at a young object, except at a cemented one.
// 2. Pin what conservative words and pinned handles point at, and what is cemented. Nothing has moved yet.
// 3. Scan the cards, then the exact roots, copying each young object that they reach to the major heap. An object
//    that finds no room there is pinned instead.
// 4. Trace from the copies and the pins, and run the closing sequence. An old slot that still points into the
//    nursery has its card dirtied again.
// 5. Make fragments of the gaps between the objects that stayed.
//
// During concurrent marking, copies are black, and a slot that is seen to hold a white object gets a mod-union card.
// In a sticky heap nothing is copied: young objects are the white ones, and step 5 sweeps the blocks that had any.

import { bytesOf } from "../../memory/card-table.js";
import type { Trigger } from "../../protocol/events.js";
import type { Core } from "../core.js";
import type { Spaces } from "../spaces.js";
import { nextNurserySize } from "./nursery-sizing.js";
import type { Phases } from "./phases.js";

export class MinorCollector {
  constructor(
    private readonly core: Core,
    private readonly spaces: Spaces,
    private readonly phases: Phases,
  ) {}

  collect(trigger: Trigger): void {
    const { phases, core } = this;
    const { debug } = core.config;
    if (debug.verify) phases.verifier.verify();
    else if (debug.checkRemset) phases.verifier.checkRememberedSet();
    phases.announceBegin(0, trigger);
    const startTime = core.now();

    const dirtyRuns = phases.beginTracing(0);
    phases.pinRoots();
    phases.scanDirtyCards(dirtyRuns);
    phases.traceRoots(dirtyRuns);
    const promotedBytes = phases.finishTracing();

    // Only a nursery that had filled up says anything about its size.
    const minor = { pauseMs: core.now() - startTime, promotedBytes, dirtyBytes: bytesOf(dirtyRuns) };
    const size =
      trigger === "nursery-full"
        ? nextNurserySize(core.config, this.spaces, minor)
        : this.spaces.nursery.size;
    phases.reclaim(size, () => core.sticky && this.sweepYoung());
    phases.announceEnd(0);
  }

  private sweepYoung(): void {
    const { major, large } = this.spaces;
    major.resetAllocators();
    major.sweeper.sweepYoung();
    large.sweep(true);
  }
}
