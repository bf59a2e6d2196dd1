// Plain findings, each with the option to try. docs/reports.md states these thresholds.

import { GIB, MIB } from "../../memory/geometry.js";
import type { Config } from "../../sgen/options/config.js";
import { formatSize } from "../../sgen/options/values.js";
import type { LogStats } from "../stats/types.js";
import { formatBytes, formatCount, formatPercent } from "../text.js";
import { configOf } from "../tune/sweep.js";
import type { CollectionRecorder } from "./collections.js";
import type { Finding } from "./model.js";

/** The share of all allocation that is promoted and then dies. */
const EARLY_PROMOTION = 0.1;
/** On average in a collection: objects in the nursery, or their share of it. */
const HEAVY_PIN_OBJECTS = 200;
const HEAVY_PIN_SHARE = 0.05;
/** The least number of majors, and the growth over each half of them. */
const GROWTH_MAJORS = 4;
const GROWTH_FACTOR = 1.2;
const GROWTH_BYTES = MIB;
/** The share of the run, over at least this many pauses. */
const PAUSED_SHARE = 0.25;
const PAUSED_COUNT = 20;
const MAX_ALLOWANCE_RATIO = 10;

type Rule = (record: CollectionRecorder, stats: LogStats) => Finding | undefined;

/** Undefined for Mono, and for a newer release's log that has options unknown to this one. */
function recordedConfig({ params }: LogStats): Config | undefined {
  try {
    return params === undefined ? undefined : configOf(params);
  } catch {
    return undefined;
  }
}

/** Four times the present size, with whatever else it takes for the recorded options to allow that. */
function largerNursery({ latest }: CollectionRecorder, stats: LogStats): string {
  const config = recordedConfig(stats);
  // A sticky heap logs no size. Nor does Mono, which has 4 MiB by default.
  const size = Math.min(4 * (latest?.nurserySize || config?.nurserySize || 4 * MIB), GIB);
  const options = [`nursery-size=${formatSize(size)}`];
  if (config?.nurserySizing === "dynamic") options.push("no-dynamic-nursery");
  // The old generation still needs its room.
  if (config && config.maxHeapSize < 4 * size) options.push(`max-heap-size=${formatSize(4 * size)}`);
  return options.join(",");
}

const earlyPromotion: Rule = (record, stats) => {
  const last = record.latest;
  if (last === undefined) return undefined;
  const died = last.promotedBytes - last.majorBytes;
  if (died <= EARLY_PROMOTION * last.allocatedBytes) return undefined;
  const ageing = stats.params?.includes("minor=split") ? "" : ",minor=split";
  return {
    title: "Early promotion",
    evidence:
      `${formatPercent(last.promotedBytes / last.allocatedBytes)} of the allocated bytes were promoted, ` +
      `and majors then found at least ${formatBytes(died)} of them dead.`,
    advice: "Give objects longer to die young:",
    option: largerNursery(record, stats) + ageing,
  };
};

const degradedMode: Rule = (record, stats) => {
  const monoObjects = stats.entryCounts.alloc_degraded ?? 0;
  if (record.degraded + monoObjects === 0) return undefined;
  return {
    title: "Degraded mode",
    evidence:
      record.degraded > 0
        ? `The nursery had no room after ${counted(record.degraded, "collection")}, so new objects went to the major heap.`
        : `The nursery had no room for ${counted(monoObjects, "object")}, which went to the major heap.`,
    advice: "Pinned objects fill it or cut it up. Release pins sooner, or try",
    option: largerNursery(record, stats),
  };
};

const heavyPinning: Rule = (record, stats) => {
  const { nursery } = record.pins;
  const objects = nursery.reduce((sum, count) => sum + count, 0) / nursery.length;
  const bytes = record.pinnedNurseryBytes / nursery.length;
  const share = bytes / (record.latest?.nurserySize || Infinity);
  if (!(objects >= HEAVY_PIN_OBJECTS || share >= HEAVY_PIN_SHARE)) return undefined;
  const instead = stats.format === "mono" ? "Pin for less long" : "Make what stays pinned with allocPinned";
  return {
    title: "Heavy pinning",
    evidence: `On average a collection leaves ${counted(Math.round(objects), "object")} (${formatBytes(bytes)}) pinned in the nursery.`,
    advice: `${instead}, or make room with`,
    option: largerNursery(record, stats),
  };
};

const growingLiveSet: Rule = ({ troughs }) => {
  if (troughs.length < GROWTH_MAJORS) return undefined;
  // A program that drops everything and collects as it exits has still grown until then.
  const [previous, final] = troughs.slice(-2);
  const majors = final.bytes < previous.bytes / 2 ? troughs.slice(0, -1) : troughs;
  const [first, middle, last] = [majors[0], majors[majors.length >> 1], majors[majors.length - 1]];
  const isSteady = middle.bytes >= GROWTH_FACTOR * first.bytes && last.bytes >= GROWTH_FACTOR * middle.bytes;
  if (!isSteady || last.bytes - first.bytes < GROWTH_BYTES) return undefined;
  const growth = `from ${formatBytes(first.bytes)} to ${formatBytes(last.bytes)}`;
  return {
    title: "A growing live set",
    evidence: `What a major leaves of the old generation grew ${growth} over ${majors.length} majors.`,
    advice: "To see what holds it, export a full log with",
    option: `--format heapsnapshot --collection ${last.collection}`,
  };
};

const muchTimePaused: Rule = (record, stats) => {
  if (stats.pausedShare < PAUSED_SHARE || stats.pauses.count < PAUSED_COUNT) return undefined;
  const { minor, major } = stats.pausesByGeneration;
  const culprit = minor.totalMs >= major.totalMs ? "minor" : "major";
  const areAskedFor = (stats.triggers[culprit].explicit ?? 0) > stats.collections[culprit] / 2;
  const fewerCalls =
    stats.format === "mono"
      ? { advice: "The program asks for most of them. Make fewer calls of", option: "GC.Collect" }
      : {
          advice: "The program asks for most of them. Let the collector decide:",
          option: 'collect({ when: "time" })',
        };
  // The allowance is counted in nurseries.
  const needsNursery =
    culprit === "minor" || recordedConfig(stats)?.defaultAllowanceRatio === MAX_ALLOWANCE_RATIO;
  const moreMemory = needsNursery
    ? largerNursery(record, stats)
    : `default-allowance-ratio=${MAX_ALLOWANCE_RATIO}`;
  return {
    title: "Much time in pauses",
    evidence:
      `The world was stopped for ${formatPercent(stats.pausedShare)} of the run, mostly for ${culprit}s.` +
      (stats.level === "full" ? " Writing a full log is part of that." : ""),
    ...(areAskedFor ? fewerCalls : { advice: "Trade memory for fewer of them:", option: moreMemory }),
  };
};

function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function findingsOf(record: CollectionRecorder, stats: LogStats): Finding[] {
  const rules = [growingLiveSet, earlyPromotion, degradedMode, heavyPinning, muchTimePaused];
  return rules.flatMap((rule) => rule(record, stats) ?? []);
}
