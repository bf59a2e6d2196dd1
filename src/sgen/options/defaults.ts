// Fills in the defaults that depend on other options, and refuses options that contradict each other.

import { GIB, KIB, MIB } from "../../abi/geometry.js";
import { coreCount } from "../../platform/threads.js";
import { type Config, movesNothing } from "./config.js";
import { collectorsFor, PAUSE_TARGETS } from "./mode.js";
import type { Settings } from "./settings.js";
import { FALLBACKS, type Given, type OptionName } from "./table.js";
import { badOption, floorPowerOfTwo, formatSize } from "./values.js";

export type CollectorConfig = Omit<Config, "debug" | "values" | "hunts">;
type NurserySizes = Pick<Config, "nurserySizing" | "nurserySize" | "minNurserySize" | "maxNurserySize">;

export function withDefaults(given: Given): CollectorConfig {
  const { mode, dynamicNursery, ...values } = { ...FALLBACKS, ...given };
  const lowPause = mode?.name === "pause";
  const minor = values.minor ?? collectorsFor(mode).minor;
  const major = values.major ?? (movesNothing(minor) ? "marksweep" : collectorsFor(mode).major);
  // In a small heap collector workers cost memory and save no time, so unasked they start late.
  const asksForThreads =
    lowPause ||
    values.compaction === "concurrent" ||
    values.minor === "simple-par" ||
    values.major?.includes("conc");
  const wantsWorker = !lowPause && (asksForThreads || values.concurrentThreshold !== undefined);
  const unsized = minor !== "split" && values.nurserySize === undefined && dynamicNursery === undefined;
  const isDynamic = dynamicNursery || (unsized && (movesNothing(minor) || mode !== undefined));
  const sizing = isDynamic ? "dynamic" : unsized ? "survival" : "fixed";
  return {
    evacuationThreshold: movesNothing(minor) ? 0 : 66,
    evacuationMaxBytes: lowPause && values.compaction === "stop-the-world" ? 256 * KIB : 4 * GIB,
    concurrentThreshold: (asksForThreads ? 4 : 96) * MIB,
    rootStackSize: 0,
    grayQueueSize: Math.min(Math.max(floorPowerOfTwo(values.maxHeapSize / 256), 64 * KIB), MIB),
    ...values,
    ...nurserySizes(sizing, values.nurserySize, values.maxHeapSize, lowPause),
    major,
    minor,
    lowPause,
    pauseTarget: mode?.pauseTarget ?? PAUSE_TARGETS.balanced,
    workers: values.workers ?? (values.sharedMemory ? defaultWorkers({ major, minor }, wantsWorker) : 0),
  };
}

export function isParallel({ major, minor }: Pick<Config, "major" | "minor">): boolean {
  return major === "marksweep-conc-par" || minor === "simple-par";
}

function defaultWorkers(collectors: Pick<Config, "major" | "minor">, isAskedFor: boolean): number {
  if (isParallel(collectors)) return Math.min(Math.max(coreCount() - 1, 1), 7);
  // With no core left for V8's compiler, that takes the program's or the worker's, for milliseconds at a time.
  return isAskedFor || coreCount() > 2 ? 1 : 0;
}

function nurserySizes(
  sizing: Config["nurserySizing"],
  given: number | undefined,
  maxHeapSize: number,
  lowPause: boolean,
): NurserySizes {
  const clip = (bytes: number, share = 4): number => Math.min(bytes, floorPowerOfTwo(maxHeapSize / share));
  const start =
    given ?? clip(sizing === "dynamic" && lowPause ? MIB : 4 * MIB, sizing === "survival" ? 16 : 4);
  const ranges = {
    fixed: [start, start],
    // The old generation never gets what the nursery may grow into, so unasked that is a small share of the heap.
    survival: [MIB, clip(8 * MIB, 32)],
    dynamic: [clip((lowPause ? 256 : 512) * KIB), clip(32 * MIB)],
  };
  const minNurserySize = Math.min(start, ranges[sizing][0]);
  const maxNurserySize = Math.max(start, ranges[sizing][1]);
  const nurserySizing = minNurserySize === maxNurserySize ? "fixed" : sizing;
  return { nurserySizing, nurserySize: start, minNurserySize, maxNurserySize };
}

export function refuseConflicts(config: CollectorConfig, { given, labels }: Settings): void {
  const refuse = (name: OptionName, problem: string): never => {
    throw badOption(`${labels[name]} ${problem}`);
  };
  const limit = `${labels.maxHeapSize ?? "the default maxHeapSize"} (${formatSize(config.maxHeapSize)})`;
  if (config.nurserySize > config.maxHeapSize / 2) {
    refuse("nurserySize", `is ${formatSize(config.nurserySize)}, more than half of ${limit}`);
  }
  if (config.softHeapLimit > config.maxHeapSize) {
    refuse("softHeapLimit", `is ${formatSize(config.softHeapLimit)}, more than ${limit}`);
  }
  if (given.dynamicNursery && config.minor === "split") {
    refuse("dynamicNursery", `needs a simple nursery, but ${labels.minor} is ${config.minor}`);
  }
  if (!config.sharedMemory && config.workers > 0)
    refuse("workers", `must be 0 because ${labels.sharedMemory} is off`);
  if (movesNothing(config.minor)) {
    const because = `because ${labels.minor} is ${config.minor}, which never moves objects or marks concurrently`;
    if (config.major !== "marksweep") refuse("major", `must be marksweep ${because}`);
    if (config.compaction === "concurrent") refuse("compaction", `cannot be concurrent ${because}`);
    if (config.evacuationThreshold > 0) refuse("evacuationThreshold", `must be 0 ${because}`);
  }
  if (config.compaction === "concurrent" && config.major === "marksweep") {
    refuse("compaction", `is concurrent, which needs a concurrent major, but ${labels.major} is marksweep`);
  }
}
