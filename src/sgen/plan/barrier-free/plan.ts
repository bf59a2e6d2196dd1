// Mark and sweep of the whole heap, with the world stopped. Nothing moves and no store is watched, so compiled code
// may keep references anywhere that is scanned conservatively, and write them as it likes.

import type { PlanDefinition } from "../plan.js";
import { Budget } from "./budget.js";

export const BARRIER_FREE_PLAN: PlanDefinition = {
  moves: false,
  generational: false,
  keepsMarks: false,
  create: ({ config, spaces, steps }) => {
    const budget = new Budget(config.nurserySize, spaces.pool.limit, spaces.major.blocks, steps.ledger);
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
      youngBudget: () => budget.bytes,
    };
  },
};
