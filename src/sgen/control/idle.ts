import type { Clocks } from "../../platform/clocks.js";
import { type ErrorReporter, messageOf, SgenError, show } from "../../platform/errors.js";
import { later } from "../../platform/node.js";
import { checkOptions } from "../../platform/options.js";
import type { Watchdog } from "../../threads/watchdog.js";
import type { IdleOptions } from "../api/collect.js";
import type { ThreadStates } from "../roots/thread-state.js";
import type { Requests } from "./requests.js";

const DEFAULT_QUIET_MS = 1000;
const MAX_CHECK_INTERVAL_MS = 250;
/** A timer that fires later than this found the event loop busy. */
const BUSY_LATENESS_MS = 50;

/** Collects once each time the heap, having been allocated in, and the event loop have both gone quiet. */
export function collectWhenIdle(
  clocks: Clocks,
  report: ErrorReporter,
  watchdog: Watchdog,
  threads: ThreadStates,
  requests: Requests,
  options: IdleOptions = {},
): () => void {
  checkOptions("collectWhenIdle", options, ["quietMs"]);
  const { quietMs = DEFAULT_QUIET_MS } = options;
  if (typeof quietMs !== "number" || !(quietMs >= 0)) {
    throw new SgenError("BAD_ARGUMENT", `quietMs is milliseconds from 0 up, not ${show(quietMs)}`);
  }
  const interval = Math.max(1, Math.min(quietMs / 4, MAX_CHECK_INTERVAL_MS));
  let allocated = threads.allocatedBytes;
  let quietSince = clocks.client();
  let lastCheck = performance.now();

  const check = (): void => {
    if (watchdog.broken) return;
    const busy =
      performance.now() - lastCheck > interval + BUSY_LATENESS_MS || threads.allocatedBytes !== allocated;
    allocated = threads.allocatedBytes;
    if (busy) quietSince = clocks.client();
    const due = clocks.client() - quietSince >= quietMs;
    cancel = later(check, interval);
    try {
      if (due && requests.isIdleCollectionUseful) requests.collect({ preset: "idle" });
    } catch (cause) {
      cancel();
      report(
        new SgenError("CALLBACK_FAILED", `The idle collector has stopped: ${messageOf(cause)}`, { cause }),
      );
    }
    lastCheck = performance.now();
  };
  let cancel = later(check, interval);
  return () => cancel();
}
