// Mark and sweep of the whole heap, with the world stopped. Nothing moves and no store is watched, so compiled code
// may keep references anywhere that is scanned conservatively, and write them as it likes.

import type { PlanDefinition } from "../plan.js";

/** The heap may grow by this share of its live data between collections, and by `nurserySize` in any case. */
const GROWTH = 1;

export const BARRIER_FREE_PLAN: PlanDefinition = {
  moves: false,
  generational: false,
  keepsMarks: false,
  create: ({ config, spaces, steps }) => {
    const reclaim = (): void => steps.sweepOld();
    return {
      major(trigger) {
        steps.beginMajor(trigger);
        spaces.large.whitenAll();
        steps.beginTracing(1);
        steps.pinRoots();
        steps.traceRoots();
        steps.finishTracing();
        steps.reclaim({ fullSweep: true }, reclaim);
      },
      reclaim,
      youngBudget: () => Math.max(config.nurserySize, GROWTH * steps.ledger.survivingBytes),
    };
  },
};
