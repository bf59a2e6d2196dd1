// One run of one candidate. It has a thread to itself, so that no run inherits another's heap or compiled code.

import { parentPort, workerData } from "node:worker_threads";
import { createHeap } from "../../index.js";
import { messageOf } from "../../platform/errors.js";
import { Interpreter } from "./interpreter.js";
import type { Measurement, RunOrder, RunReport } from "./run.js";

function measure({ program, params }: RunOrder): Measurement {
  const heap = createHeap({ params });
  try {
    let peakCommittedBytes = 0;
    heap.probes.on("gc-heap-stats", (_generation, _nurserySize, _nursery, _major, _large, committedBytes) => {
      peakCommittedBytes = Math.max(peakCommittedBytes, committedBytes);
    });
    const interpreter = new Interpreter(heap, program);
    const start = performance.now();
    interpreter.run();
    const timeMs = performance.now() - start;
    const { collections, pauses, committedBytes } = heap.stats();
    return {
      timeMs,
      maxPauseMs: pauses.maxMs,
      totalPauseMs: pauses.totalMs,
      peakCommittedBytes: Math.max(peakCommittedBytes, committedBytes),
      collections,
      trackingHandles: interpreter.peakTrackers,
    };
  } finally {
    heap.close();
  }
}

function report(): RunReport {
  try {
    return measure(workerData as RunOrder);
  } catch (error) {
    return { error: messageOf(error) };
  }
}

parentPort?.postMessage(report());
