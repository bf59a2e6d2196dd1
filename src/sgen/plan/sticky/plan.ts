// Generations without moving anything. Survivors stay marked, so the young objects are the white ones. A minor traces
// from the roots and from the marked objects on dirty cards, and sweeps the blocks that have been allocated from. A
// major makes everything white first.

import type { PlanDefinition } from "../plan.js";

export const STICKY_PLAN: PlanDefinition = {
  moves: false,
  generational: true,
  keepsMarks: true,
  create: ({ config, spaces, steps }) => {
    const reclaim = (generation: number): void => (generation === 0 ? steps.sweepYoung() : steps.sweepOld());
    return {
      minor(trigger) {
        steps.beginMinor(trigger);
        const dirtyRuns = steps.beginTracing(0);
        steps.pinRoots();
        steps.scanMarkedOnCards(dirtyRuns);
        steps.traceRoots(dirtyRuns);
        steps.finishTracing();
        steps.reclaim({}, reclaim);
      },
      major(trigger) {
        steps.beginMajor(trigger);
        spaces.whitenAll();
        steps.beginTracing(1);
        steps.pinRoots();
        steps.traceRoots();
        steps.finishTracing();
        steps.reclaim({ fullSweep: true }, reclaim);
      },
      reclaim,
      // There is no nursery to fill, so it collects after as many bytes. A dynamic one follows the old heap's size.
      youngBudget: (youngBytes) =>
        Math.max(config.nurserySize, Math.min(spaces.oldBytes - youngBytes, config.maxNurserySize)),
    };
  },
};
