import { SgenError, messageOf, show } from "../../platform/errors.js";
import { later } from "../../platform/node.js";
import { checkOptions } from "../../platform/options.js";
import type { IdleOptions } from "../api/collect.js";
import { Flag } from "../counters.js";
import type { Runtime } from "../runtime.js";

const DEFAULT_QUIET_MS = 1000;
const MAX_CHECK_INTERVAL_MS = 250;
/** A timer that fires later than this found the event loop busy. */
const BUSY_LATENESS_MS = 50;

/** Collects once each time the heap, having been allocated in, and the event loop have both gone quiet. */
export function collectWhenIdle(
  { core, roots, collector, requests, session }: Runtime,
  options: IdleOptions = {},
): () => void {
  checkOptions("collectWhenIdle", options, ["quietMs"]);
  const { quietMs = DEFAULT_QUIET_MS } = options;
  if (typeof quietMs !== "number" || !(quietMs >= 0)) {
    throw new SgenError("BAD_ARGUMENT", `quietMs is milliseconds from 0 up, not ${show(quietMs)}`);
  }
  const interval = Math.max(1, Math.min(quietMs / 4, MAX_CHECK_INTERVAL_MS));
  let allocated = roots.threads.allocatedBytes;
  let quietSince = core.clock();
  let lastCheck = performance.now();

  const check = (): void => {
    if (session.closed || core.watchdog.broken) return;
    const busy =
      performance.now() - lastCheck > interval + BUSY_LATENESS_MS ||
      roots.threads.allocatedBytes !== allocated;
    allocated = roots.threads.allocatedBytes;
    if (busy) quietSince = core.clock();
    const due = core.clock() - quietSince >= quietMs && collector.policy.allocatedSince(1) > 0;
    cancel = later(check, interval);
    try {
      if (due && !(collector.cycle.isRunning && requests.askedForCycle) && core.flags[Flag.SUSPENDED] === 0)
        requests.collect({ preset: "idle" });
    } catch (cause) {
      cancel();
      core.report(
        new SgenError("CALLBACK_FAILED", `The idle collector has stopped: ${messageOf(cause)}`, { cause }),
      );
    }
    lastCheck = performance.now();
  };
  let cancel = later(check, interval);
  return () => cancel();
}
