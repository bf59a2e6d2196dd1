// Plain findings, each with the option to try. docs/reports.md states these thresholds.

import { KIB, MIB } from "../../memory/geometry.js";
import type { LogStats } from "../stats/types.js";
import { formatBytes, formatCount, formatPercent } from "../text.js";
import type { CollectionRecorder, HeapFigures } from "./collections.js";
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

type Rule = (record: CollectionRecorder, stats: LogStats) => Finding | undefined;

/** Four times the present size. Mono logs none, and has 4 MiB by default. */
function largerNursery({ latest }: CollectionRecorder): string {
  const size = 4 * (latest?.nurserySize || 4 * MIB);
  return `nursery-size=${size < MIB ? `${size / KIB}k` : `${size / MIB}m`}`;
}

const earlyPromotion: Rule = (record, { params = "" }) => {
  const last = record.afterMajors.at(-1);
  if (last === undefined) return undefined;
  const died = last.promotedBytes - last.majorBytes;
  if (died <= EARLY_PROMOTION * last.allocatedBytes) return undefined;
  const ageing = params.includes("minor=split") ? "" : ",minor=split";
  return {
    title: "Early promotion",
    evidence:
      `${formatPercent(last.promotedBytes / last.allocatedBytes)} of the allocated bytes were promoted, ` +
      `and majors then found at least ${formatBytes(died)} of them dead.`,
    advice: "Give objects longer to die young:",
    option: largerNursery(record) + ageing,
  };
};

const degradedMode: Rule = (record, { entryCounts }) => {
  const monoObjects = entryCounts.alloc_degraded ?? 0;
  if (record.degraded + monoObjects === 0) return undefined;
  return {
    title: "Degraded mode",
    evidence:
      record.degraded > 0
        ? `The nursery had no room after ${counted(record.degraded, "collection")}, so new objects went to the major heap.`
        : `The nursery had no room for ${counted(monoObjects, "object")}, which went to the major heap.`,
    advice: "Pinned objects fill it or cut it up. Release pins sooner, or try",
    option: largerNursery(record),
  };
};

const heavyPinning: Rule = (record, { format }) => {
  const { nursery } = record.pins;
  const objects = nursery.reduce((sum, count) => sum + count, 0) / nursery.length;
  const bytes = record.pinnedNurseryBytes / nursery.length;
  const share = bytes / (record.latest?.nurserySize || Infinity);
  if (!(objects >= HEAVY_PIN_OBJECTS || share >= HEAVY_PIN_SHARE)) return undefined;
  const instead = format === "mono" ? "Pin for less long" : "Make what stays pinned with allocPinned";
  return {
    title: "Heavy pinning",
    evidence: `On average a collection leaves ${counted(Math.round(objects), "object")} (${formatBytes(bytes)}) pinned in the nursery.`,
    advice: `${instead}, or make room with`,
    option: largerNursery(record),
  };
};

const growingLiveSet: Rule = ({ afterMajors, rows }) => {
  if (afterMajors.length < GROWTH_MAJORS) return undefined;
  const old = ({ majorBytes, largeBytes }: HeapFigures): number => majorBytes + largeBytes;
  // A program that drops everything and collects as it exits has still grown until then.
  const [previous, final] = afterMajors.slice(-2).map(old);
  const sizes = afterMajors.slice(0, final < previous / 2 ? -1 : undefined).map(old);
  const [first, middle, last] = [sizes[0], sizes[sizes.length >> 1], sizes[sizes.length - 1]];
  if (middle < GROWTH_FACTOR * first || last < GROWTH_FACTOR * middle || last - first < GROWTH_BYTES)
    return undefined;
  const majors = rows.number.filter((number, row) => number !== null && rows.generation[row] === 1);
  return {
    title: "A growing live set",
    evidence: `What survives a major grew from ${formatBytes(first)} to ${formatBytes(last)} over ${counted(sizes.length, "major")}.`,
    advice: "To see what holds it, give a full log to",
    option: `sgen-gc export --format heapsnapshot --collection ${majors[sizes.length - 1] ?? majors.at(-1)}`,
  };
};

const muchTimePaused: Rule = (record, { pausedShare, pauses, pausesByGeneration: { minor, major } }) => {
  if (pausedShare < PAUSED_SHARE || pauses.count < PAUSED_COUNT) return undefined;
  const inMinors = minor.totalMs >= major.totalMs;
  return {
    title: "Much time in pauses",
    evidence: `The world was stopped for ${formatPercent(pausedShare)} of the run, mostly for ${inMinors ? "minors" : "majors"}.`,
    advice: "Trade memory for fewer of them:",
    option: inMinors ? largerNursery(record) : "default-allowance-ratio=10",
  };
};

function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function findingsOf(record: CollectionRecorder, stats: LogStats): Finding[] {
  const rules = [growingLiveSet, earlyPromotion, degradedMode, heavyPinning, muchTimePaused];
  return rules.flatMap((rule) => rule(record, stats) ?? []);
}
