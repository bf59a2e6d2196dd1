// Plain findings, each with the option to try. docs/reports.md states these thresholds.

import { GIB, MIB } from "../../abi/geometry.js";
import type { Config } from "../../sgen/options/config.js";
import { formatSize } from "../../sgen/options/values.js";
import type { LogStats } from "../stats/types.js";
import { formatBytes, formatCount, formatPercent, formatThread } from "../common/text.js";
import { configOf } from "../tune/sweep.js";
import type { CollectionRecorder } from "./collections.js";
import type { Finding } from "./model.js";
import { shortTime } from "./short-time.js";
import { startOfRise } from "./trend.js";

/** Promotion counts as early once this share of all allocation is promoted and then dies. */
const EARLY_PROMOTION = 0.1;
/** Pinning counts as heavy once the average collection pins this many nursery objects, or this share of the nursery. */
const HEAVY_PIN_OBJECTS = 200;
const HEAVY_PIN_SHARE = 0.05;
/** Waiting for threads matters if one wait is very long, or if one is long and waiting is most of the pause time. */
const VERY_LONG_WAIT_MS = 100;
const LONG_WAIT_MS = 20;
const WAITING_SHARE = 0.5;
/** Pauses take too much time once they fill this share of the run, provided that there are this many of them. */
const PAUSED_SHARE = 0.25;
const PAUSED_COUNT = 20;
const MAX_ALLOWANCE_RATIO = 10;

type Rule = (record: CollectionRecorder, stats: LogStats) => Finding | undefined;

/** Returns undefined for Mono, and for a newer release's log that has options unknown to this one. */
function recordedConfig({ params }: LogStats): Config | undefined {
  try {
    return params === undefined ? undefined : configOf(params);
  } catch {
    return undefined;
  }
}

/** Returns the options for a nursery four times as large, with any other change that the recorded options then need. */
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
  const { first, latest: last, isTail } = record;
  if (!first || !last) return undefined;
  const [allocated, promoted] = (["allocatedBytes", "promotedBytes"] as const).map(
    (key) => last[key] - (isTail ? first[key] : 0),
  );
  // What was promoted and is not part of the major heap's growth has died.
  const smallest = isTail ? record.sizes.major.reduce((least, bytes) => Math.min(least, bytes)) : 0;
  const died = promoted - (last.majorBytes - smallest);
  if (died <= EARLY_PROMOTION * allocated || stats.collectionsEnded.major === 0) return undefined;
  const ageing = stats.params?.includes("minor=split") ? "" : ",minor=split";
  return {
    title: "Early promotion",
    evidence:
      `${formatPercent(promoted / allocated)} of the allocated bytes were promoted, ` +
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

const growingLiveSet: Rule = ({ liveSets }, { level }) => {
  // A program that drops everything and collects as it exits has still grown until then.
  const [previous, final] = liveSets.slice(-2);
  const majors = final && final.bytes < previous.bytes / 2 ? liveSets.slice(0, -1) : liveSets;
  const start = startOfRise(majors.map(({ bytes }) => bytes));
  if (start === undefined) return undefined;
  const last = majors[majors.length - 1];
  const growth = `from ${formatBytes(majors[start].bytes)} to ${formatBytes(last.bytes)}`;
  return {
    title: "A growing live set",
    evidence: `What survives a major grew ${growth} over the last ${majors.length - start} majors, and has not levelled off.`,
    ...(level === "full"
      ? {
          advice: "To see what holds it, export this log with",
          option: `--format heapsnapshot --collection ${last.collection}`,
        }
      : {
          advice: "To see what holds it, take two snapshots of the process and compare them:",
          option: "sgen-gc diff A B",
        }),
  };
};

const lateThread: Rule = (_, { pauses, timeToSafepoint: waits, lateThreads: [latest], format }) => {
  const share = waits.totalMs / pauses.totalMs;
  if (waits.maxMs < (share >= WAITING_SHARE ? LONG_WAIT_MS : VERY_LONG_WAIT_MS)) return undefined;
  const culprit = latest
    ? `${formatThread(latest)} was late ${counted(latest.count, "time")}, by ${shortTime(latest.totalMs)} in all.`
    : "The log does not say which thread.";
  return {
    title: "A late thread",
    evidence:
      `${formatPercent(share)} of the pause time went on waiting for threads to reach a safepoint, ` +
      `for up to ${shortTime(waits.maxMs)} at once. ${culprit}`,
    ...(format === "mono"
      ? {
          advice: "No collector option helps. Look for threads that get no processor time, with",
          option: "top -H",
        }
      : {
          advice: "No collector option helps. Move the slow work out of the heap's scope, or wrap it in",
          option: "mutator.blocking()",
        }),
    ...(latest?.stack && { stack: latest.stack.split("\n") }),
  };
};

const muchTimePaused: Rule = (record, stats) => {
  // Waiting for a late thread has a finding of its own, and more memory would not shorten it.
  const waitingMs = lateThread(record, stats) ? stats.timeToSafepoint.totalMs : 0;
  const share = stats.pausedShare - waitingMs / stats.durationMs;
  if (!(share >= PAUSED_SHARE) || stats.pauses.count < PAUSED_COUNT) return undefined;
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
  const rules = [lateThread, growingLiveSet, earlyPromotion, degradedMode, heavyPinning, muchTimePaused];
  return rules.flatMap((rule) => rule(record, stats) ?? []);
}
