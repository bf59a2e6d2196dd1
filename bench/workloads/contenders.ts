// The four ways to run a workload. Only a contender that uses sgen-gc loads it.

import type { Heap, HeapOptions } from "sgen-gc";
import type { NativeContender, Sample, ScriptContender } from "../harness/suite.js";
import { boehmPort, monoPort, type Port } from "../ports/build.js";
import type { Outcome, Workload } from "./workload.js";

/** A file in this folder, and its sizes. */
export type Job = readonly [workload: string, ...sizes: number[]];

export const BINARY_TREES: Job = ["binary-trees", 18];
export const SPLAY: Job = ["splay", 8000, 60_000];
export const LRU: Job = ["lru", 100_000, 1_500_000];

export async function loadWorkload(name: string): Promise<Workload> {
  return (await import(`./${name}.js`)) as Workload;
}

function timedOutcome(work: () => Outcome): Sample {
  const start = performance.now();
  const { check, metrics } = work();
  return { check, metrics: { ms: performance.now() - start, ...metrics } };
}

export interface HeapSetup {
  readonly name?: string;
  readonly options?: HeapOptions;
  /** Runs before the workload, and is not timed. */
  prepare?(heap: Heap): Promise<unknown>;
}

/** The time includes making the heap. */
export function onSgen([workload, ...sizes]: Job, setup: HeapSetup = {}): ScriptContender {
  async function run(): Promise<Sample> {
    const { createHeap } = await import("sgen-gc");
    const { managed } = await loadWorkload(workload);
    const start = performance.now();
    const heap = createHeap(setup.options);
    const createMs = performance.now() - start;
    await setup.prepare?.(heap);
    const { check, metrics } = timedOutcome(() => heap.mutator.run(() => managed(heap, ...sizes)));
    const { collections, pauses } = heap.stats();
    heap.close();
    const collector = { minors: collections.minor, majors: collections.major, pausedMs: pauses.totalMs };
    return { check, metrics: { ...metrics, ms: createMs + metrics.ms, ...collector } };
  }
  return { name: setup.name ?? "sgen-gc", run };
}

export function onV8([workload, ...sizes]: Job): ScriptContender {
  async function run(): Promise<Sample> {
    const { plain } = await loadWorkload(workload);
    return timedOutcome(() => plain(...sizes));
  }
  return { name: "v8", run };
}

function onPort(name: string, port: Port, job: Job): NativeContender {
  return { name, command: () => port()?.concat(job.map(String)) };
}

export function onMono(job: Job): NativeContender {
  return onPort("mono", monoPort, job);
}

export function onBoehm(job: Job): NativeContender {
  return onPort("boehm", boehmPort, job);
}
