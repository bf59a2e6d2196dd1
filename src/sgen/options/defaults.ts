// Fills in the defaults that depend on other options, and refuses options that contradict each other.

import { GIB, KIB, MIB } from "../../memory/geometry.js";
import { coreCount } from "../../platform/threads.js";
import type { Config } from "./config.js";
import { collectorsFor, PAUSE_TARGETS } from "./mode.js";
import type { Settings } from "./settings.js";
import { FALLBACKS, type Given, type OptionName } from "./table.js";
import { badOption, floorPowerOfTwo, formatSize } from "./values.js";

export type CollectorConfig = Omit<Config, "debug">;
type NurserySizes = Pick<Config, "nurserySize" | "minNurserySize" | "maxNurserySize">;

export function withDefaults(given: Given): CollectorConfig {
  const { mode, dynamicNursery, ...values } = { ...FALLBACKS, ...given };
  const lowPause = mode?.name === "pause";
  const minor = values.minor ?? collectorsFor(mode).minor;
  const major = values.major ?? (minor === "sticky" ? "marksweep" : collectorsFor(mode).major);
  // In a small heap collector workers cost memory and save no time, so unasked they start late.
  const asksForThreads =
    lowPause ||
    values.compaction === "concurrent" ||
    values.minor === "simple-par" ||
    values.major?.includes("conc");
  const resizable = minor === "sticky" || (minor !== "split" && mode !== undefined);
  const dynamic = dynamicNursery ?? (resizable && values.nurserySize === undefined);
  return {
    evacuationThreshold: minor === "sticky" ? 0 : 66,
    evacuationMaxBytes: lowPause && values.compaction === "stop-the-world" ? 256 * KIB : 4 * GIB,
    concurrentThreshold: (asksForThreads ? 4 : 96) * MIB,
    ...values,
    ...nurserySizes(values.nurserySize, values.maxHeapSize, dynamic, lowPause),
    major,
    minor,
    lowPause,
    pauseTarget: mode?.pauseTarget ?? PAUSE_TARGETS.balanced,
    workers: values.workers ?? (isParallel({ major, minor }) ? spareCores() : 1),
  };
}

export function isParallel({ major, minor }: Pick<Config, "major" | "minor">): boolean {
  return major === "marksweep-conc-par" || minor === "simple-par";
}

function spareCores(): number {
  const cores = coreCount();
  return Math.min(Math.max(cores - 1, 1), 7);
}

function nurserySizes(
  given: number | undefined,
  maxHeapSize: number,
  dynamic: boolean,
  lowPause: boolean,
): NurserySizes {
  const clip = (bytes: number): number => Math.min(bytes, floorPowerOfTwo(maxHeapSize / 4));
  const start = given ?? clip(dynamic && lowPause ? MIB : 4 * MIB);
  return {
    nurserySize: start,
    minNurserySize: dynamic ? Math.min(start, clip((lowPause ? 256 : 512) * KIB)) : start,
    maxNurserySize: dynamic ? Math.max(start, clip(32 * MIB)) : start,
  };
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
  if (config.minor === "sticky") {
    const because = `because ${labels.minor} is sticky, which never moves objects or marks concurrently`;
    if (config.major !== "marksweep") refuse("major", `must be marksweep ${because}`);
    if (config.compaction === "concurrent") refuse("compaction", `cannot be concurrent ${because}`);
    if (config.evacuationThreshold > 0) refuse("evacuationThreshold", `must be 0 ${because}`);
  }
  if (config.compaction === "concurrent" && config.major === "marksweep") {
    refuse("compaction", `is concurrent, which needs a concurrent major, but ${labels.major} is marksweep`);
  }
}
