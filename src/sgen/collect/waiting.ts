import { SgenError, show } from "../../platform/errors.js";
import type { Awaitable } from "../api/heap.js";
import { Count } from "../counters.js";
import { checkTimeout } from "../mutator/synchronization.js";
import type { Runtime } from "../runtime.js";

/** How long a promised wait works at a cycle before it lets the event loop run. */
const TURN_MS = 2;

/** Returns false on a timeout. */
export function waitFor(runtime: Runtime, what: Awaitable, timeoutMs = Infinity): boolean {
  const { session, core } = runtime;
  session.requireMayBlock("wait");
  const deadline = performance.now() + checkTimeout(timeoutMs);
  const isOver = progress(runtime, what);
  while (!isOver(deadline - performance.now())) {
    if (performance.now() >= deadline) return false;
    session.blocking(() => core.watchdog.nap());
  }
  return true;
}

export async function waitForAsync(
  runtime: Runtime,
  what: Awaitable,
  timeoutMs = Infinity,
): Promise<boolean> {
  const deadline = performance.now() + checkTimeout(timeoutMs);
  const isOver = progress(runtime, what);
  // The caller may be inside `run`, holding Refs that it does not expect to move.
  await Promise.resolve();
  while (!isOver(Math.min(TURN_MS, deadline - performance.now()))) {
    if (performance.now() >= deadline) return false;
    await new Promise((resolve) => setTimeout(resolve, 1));
  }
  return true;
}

/** Returns a function that does what this thread can, for about so many milliseconds, and says whether it is over. */
function progress(
  { core, session, collector, requests, finalizers }: Runtime,
  what: Awaitable,
): (ms: number) => boolean {
  const { counters, world, watchdog, collectorLock } = core;
  session.requireOpen();
  const pauses = counters[Count.pauses];
  const majors = counters[Count.collections + 1];
  const steps: Record<Awaitable, (ms: number) => boolean> = {
    collection: () => {
      collectorLock.requireWorkingHolder();
      return !world.stopRequested || counters[Count.pauses] > pauses + 1;
    },
    // The count moves on before the finishing pause is over, so it is read from inside the heap.
    cycle: (ms) => collector.cycle.isOver || session.run(() => requests.awaitCycle(ms, majors)),
    finalizers: () => finalizers.settle(),
  };
  if (!Object.hasOwn(steps, what)) {
    throw new SgenError(
      "BAD_ARGUMENT",
      `What to wait for is one of ${Object.keys(steps).join(", ")}; not ${show(what)}`,
    );
  }
  return (ms) => {
    session.requireOpen();
    watchdog.throwIfBroken();
    return steps[what](ms);
  };
}
