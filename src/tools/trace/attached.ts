// Runs a script over a process that is already running.

import { basename } from "node:path";
import { unpackFirings } from "../../attach/firing-batch.js";
import type { Firings } from "../../attach/messages.js";
import { COLLECTOR_PROBES, fullName } from "../../probes/catalog.js";
import { NS_PER_MS } from "../../protocol/time.js";
import { findHeaps, type FoundHeap } from "../attach/find.js";
import { Session } from "../attach/session.js";
import { THREADS_PER_HEAP, Tracer, type TraceOptions, type TraceResult } from "./tracer.js";

/** Firings take up to this long to arrive, so ticks are held back by as much. */
const LATENCY_MS = 200;

/** It runs until the script calls `exit`, `options.signal` aborts, or the process ends. The process goes on. */
export async function traceAttached(
  pid: number,
  script: string,
  options: TraceOptions & { signal?: AbortSignal; onAttach?: () => void } = {},
): Promise<TraceResult> {
  const tracer = new Tracer(script, options, true);
  const heaps = await findHeaps(pid);
  const wanted = [...COLLECTOR_PROBES, ...heaps.flatMap(({ status }) => status.probes)].filter((probe) =>
    tracer.wants(probe),
  );
  tracer.checkClientProbes();
  const startTime = Date.now();
  tracer.begin({ pid, name: basename(heaps[0].status.executable), startTime });

  // Only the thread that fires a probe can take its stack. Otherwise one thread listens to all, which keeps their order.
  const withStacks = wanted.filter((probe) => tracer.needsStack(probe)).map(fullName);
  const allThreads = withStacks.length === 0;
  const parameters = { probes: [...new Set(wanted.map(fullName))], withStacks, allThreads };
  const endpoints = allThreads ? heaps.map(({ endpoint }) => endpoint) : undefined;

  let lost = 0;
  const hear = ({ firings, dropped }: Firings, index: number, { status }: FoundHeap): void => {
    const offset = (status.wallTime - startTime) * NS_PER_MS - status.now;
    lost += dropped;
    for (const firing of unpackFirings(firings)) {
      const timestamp = Math.max(firing.timestamp + offset, 0);
      tracer.reach(timestamp);
      tracer.fire({ ...firing, thread: THREADS_PER_HEAP * index + firing.thread, timestamp });
    }
  };
  if (!tracer.done) {
    const warnings = await Session.run(pid, "trace", parameters, {
      endpoints,
      onStart: options.onAttach,
      onData(data, from) {
        const index = heaps.findIndex(({ endpoint }) => endpoint.heap === from.heap);
        if (index >= 0) hear(data, index, heaps[index]);
      },
      shouldStop() {
        tracer.reach((Date.now() - startTime - LATENCY_MS) * NS_PER_MS);
        return tracer.done || options.signal?.aborted === true;
      },
    });
    for (const warning of warnings) tracer.warn(warning);
  }
  if (lost > 0) tracer.warn(`${lost} events were dropped, because they came faster than the script ran`);
  return tracer.end();
}
