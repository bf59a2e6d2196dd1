// The entry point of a collector worker. It holds no roots and starts no pause: it only does work that is waiting.

import type { Client } from "../client/client.js";
import { messageOf } from "../platform/errors.js";
import { onWorkerStart } from "../platform/workers.js";
import { attachLogs } from "../protocol/write/open.js";
import type { WorkerStart } from "./background.js";
import { Runtime } from "./runtime.js";

/** Blocks swept between looks for more urgent work. */
const SWEEP_STEP = 32;
const PAUSE_NAP_MS = 0.5;

onWorkerStart<WorkerStart>(async ({ shared, clientUrl }) => {
  const client =
    clientUrl === undefined
      ? undefined
      : ((await import(/* @vite-ignore */ clientUrl)) as { default?: Client }).default;
  if (clientUrl !== undefined && !client)
    throw new Error(`The client module ${clientUrl} has no default export`);
  const runtime = new Runtime(shared, { options: { client }, isCollector: true, openLog: attachLogs });
  runtime.arrive();
  try {
    runtime.workers.serve(() => work(runtime));
  } catch (error) {
    runtime.core.watchdog.breakHeap(`a collector worker failed: ${messageOf(error)}`);
  }
  runtime.depart();
});

function work({ core, collector, spaces, workers }: Runtime): boolean {
  const { parallel } = collector.phases;
  const { marking, compaction } = collector.cycle;
  const { sweeper } = spaces.major;
  if (parallel.help()) return true;
  const canHelp = !core.types.unsupported;
  if (marking.work(Infinity, true, () => workers.retired || (canHelp && parallel.wantsHelp))) return true;

  if (compaction.hasWork && core.world.tryEnter()) {
    compaction.step();
    core.events.log?.flush();
    core.world.leave();
    return true;
  }

  if (!sweeper.pending || !core.config.concurrentSweep) return false;
  // A pause needs the space lock for its copies.
  if (core.world.stopRequested) core.watchdog.nap(PAUSE_NAP_MS);
  else sweeper.advance(SWEEP_STEP);
  core.events.log?.flush();
  return true;
}
