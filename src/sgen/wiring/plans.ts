import type { MinorKind } from "../api/options.js";
import { BARRIER_FREE_PLAN } from "../plan/barrier-free/plan.js";
import { COPYING_PLAN } from "../plan/copying/plan.js";
import type { PlanDefinition } from "../plan/plan.js";
import { STICKY_PLAN } from "../plan/sticky/plan.js";

/** The plan for each value of the `minor` option. */
export const PLANS: Readonly<Record<MinorKind, PlanDefinition>> = {
  simple: COPYING_PLAN,
  "simple-par": COPYING_PLAN,
  split: COPYING_PLAN,
  sticky: STICKY_PLAN,
  none: BARRIER_FREE_PLAN,
};
