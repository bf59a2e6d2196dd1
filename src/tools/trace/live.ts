// Runs a script over a heap that this thread has open.

import { basename } from "node:path";
import { programStack } from "../../attach/call-stack.js";
import { checkOptions } from "../../platform/options.js";
import { fullName } from "../../probes/catalog.js";
import { NS_PER_MS } from "../../protocol/time.js";
import type { Heap } from "../../sgen/api/heap.js";
import { checkArgument } from "../common/arguments.js";
import { TRACE_OPTIONS, Tracer, type TraceOptions, type TraceResult } from "./tracer.js";

const TICK_POLL_MS = 10;

export interface HeapTrace {
  /** Delivers what other threads have queued, detaches, and runs `END`. A second call returns the same. */
  stop(): TraceResult;
}

/** Runs `BEGIN` now. The script hears every thread, and runs on this one. */
export function traceHeap(heap: Heap, script: string, options?: TraceOptions): HeapTrace {
  checkOptions("traceHeap", options, TRACE_OPTIONS);
  checkArgument(heap?.probes !== undefined, "traceHeap takes a heap", heap);
  const { probes, threadId } = heap;
  const tracer = new Tracer(script, options, true);
  const names = probes.list().flatMap((probe) => (tracer.wants(probe) ? fullName(probe) : []));
  tracer.checkClientProbes();

  const lostBefore = probes.lost;
  let detach = (): void => {};
  if (names.length > 0) {
    detach = probes.on(
      names,
      (firing) => {
        const hasStack = firing.thread === threadId && tracer.needsStack(firing);
        tracer.reach(firing.timestamp);
        tracer.fire(hasStack ? { ...firing, stack: programStack() } : firing);
        if (tracer.done) detach();
      },
      { allThreads: true },
    );
  }
  tracer.reach(probes.now());
  const startTime = Date.now() - probes.now() / NS_PER_MS;
  tracer.begin({ pid: process.pid, name: basename(process.argv0), startTime }, threadId);
  const timer = tracer.hasTicks ? setInterval(() => tracer.reach(probes.now()), TICK_POLL_MS) : undefined;
  // A browser's timer is a number, and keeps nothing alive.
  timer?.unref?.();

  let result: TraceResult | undefined;
  return {
    stop() {
      if (result) return result;
      detach();
      clearInterval(timer);
      if (probes.lost > lostBefore)
        tracer.warn(`${probes.lost - lostBefore} events of other threads were lost`);
      tracer.reach(probes.now());
      return (result = tracer.end(0, threadId));
    },
  };
}
