// The life of a collector worker. It holds no roots and starts no pause: it only does work that is waiting.

import type { Client } from "../../client/client.js";
import { attachLogs } from "../../protocol/write/open.js";
import { arrive, depart } from "./membership.js";
import { buildParts, type Parts } from "../wiring/parts.js";
import type { SharedHeap } from "../wiring/shared-heap.js";

/** Blocks swept between looks for more urgent work. */
const SWEEP_STEP = 32;
const PAUSE_NAP_MS = 0.5;

export function serve(shared: SharedHeap, client: Client | undefined): void {
  const parts = buildParts(shared, { options: { client }, isCollector: true, openLog: attachLogs });
  arrive(parts);
  try {
    parts.workers.serve(() => work(parts));
  } catch (cause) {
    // Unless that breaks the heap, the worker ends here, and the others recover as they would from its death.
    const error = parts.recovery.escalate(cause, true);
    if (!parts.watchdog.broken) throw error;
  }
  depart(parts);
}

function work({
  config,
  types,
  events,
  world,
  watchdog,
  workers,
  spaces,
  spaceLock,
  parallel,
  plan,
}: Parts): boolean {
  const { sweeper } = spaces.major;
  const canHelp = !types.unsupported;
  if (canHelp && parallel.help()) return true;
  if (plan.cycle?.serve(() => workers.retired || (canHelp && parallel.wantsHelp))) return true;
  if (!sweeper.pending || !config.concurrentSweep) return false;
  // Other threads need the space lock more, above all for the copies of a pause.
  if (world.stopRequested || spaceLock.isContended) watchdog.nap(PAUSE_NAP_MS);
  else sweeper.advance(SWEEP_STEP);
  events.logs.flush();
  return true;
}
