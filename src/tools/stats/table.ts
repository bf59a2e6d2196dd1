import { Ev } from "../../protocol/events.js";
import {
  formatBytes,
  formatCount,
  formatMs,
  formatPercent,
  formatTable,
  formatThread,
} from "../common/text.js";
import type { Durations, Flow, LogStats } from "./types.js";

type Row = string[];

/** The figures as tables for a terminal. A table that the log has nothing for is left out. */
export function formatStats(stats: LogStats): string[] {
  const tables = [
    formatTable(overview(stats), "ll"),
    titled(["Collections", "trigger", "count"], triggers(stats), "ll"),
    titled(["Requests", "outcome", "count"], outcomes(stats), "ll"),
    titled(["Pauses", "count", "total", "mean", "p50", "p90", "p99", "max"], pauses(stats)),
    titled(["Late threads", "count", "total", "max", "stopped at"], lateThreads(stats), "lrrrl"),
    titled(["Window", ...stats.mmu.map(({ windowMs }) => `${windowMs} ms`)], utilisation(stats)),
    titled(["Type", "objects", "allocated", "promoted", "pins"], types(stats)),
  ];
  return tables.filter((lines) => lines.length > 0).flatMap((lines, i) => (i === 0 ? lines : ["", ...lines]));
}

function titled(title: Row, rows: Row[], align?: string): string[] {
  return rows.length === 0 ? [] : formatTable([title, ...rows], align);
}

function overview(stats: LogStats): Row[] {
  const { collections, pins, allocation, promotion, peakCommittedBytes, pointerSize = 0 } = stats;
  const kind =
    stats.format === "mono"
      ? `Mono, version ${stats.protocolVersion}, ${pointerSize * 8}-bit`
      : `sgen-gc, ${stats.level}`;
  const recoveries = stats.entryCounts[Ev.recovery.name];
  const pinned = `${formatCount(pins.objects)} objects, ${formatBytes(pins.bytes)}`;
  return [
    ["Log", `${stats.files.join(", ")} (${kind}${stats.truncated ? ", truncated" : ""})`],
    ["Entries", formatCount(stats.totalEntries)],
    ["Duration", formatMs(stats.durationMs)],
    ["Collections", `${formatCount(collections.minor)} minor, ${formatCount(collections.major)} major`],
    recoveries ? ["Recoveries", formatCount(recoveries)] : null,
    ["Paused", `${formatMs(stats.pauses.totalMs)}, ${formatPercent(stats.pausedShare)} of the time`],
    allocation && ["Allocated", formatFlow(allocation)],
    promotion && ["Promoted", formatFlow(promotion)],
    peakCommittedBytes === null ? null : ["Peak heap", formatBytes(peakCommittedBytes)],
    [
      "Pinned",
      `${pinned}; at most ${formatCount(pins.maxObjects)} at once; ${formatCount(pins.cemented)} cemented`,
    ],
  ].filter((row) => row !== null);
}

function formatFlow({ bytes, bytesPerSecond }: Flow): string {
  return `${formatBytes(bytes)}, ${formatBytes(bytesPerSecond)}/s`;
}

function triggers({ triggers: { minor, major } }: LogStats): Row[] {
  return [...counted("minor", minor), ...counted("major", major)];
}

function outcomes(stats: LogStats): Row[] {
  return Object.entries(stats.outcomes).flatMap(([trigger, counts]) => counted(trigger, counts));
}

function counted(label: string, counts: Readonly<Record<string, number>>): Row[] {
  return Object.entries(counts)
    .sort(([, a], [, b]) => b - a)
    .map(([name, count]) => [label, name, formatCount(count)]);
}

function pauses(stats: LogStats): Row[] {
  const rows: [string, Durations][] = [
    ["all", stats.pauses],
    ["minor", stats.pausesByGeneration.minor],
    ["major", stats.pausesByGeneration.major],
    ["time to safepoint", stats.timeToSafepoint],
  ];
  return rows
    .filter(([, { count }]) => count > 0)
    .map(([label, { count, totalMs, meanMs, p50Ms, p90Ms, p99Ms, maxMs }]) => [
      label,
      formatCount(count),
      ...[totalMs, meanMs, p50Ms, p90Ms, p99Ms, maxMs].map(formatMs),
    ]);
}

function lateThreads(stats: LogStats): Row[] {
  return stats.lateThreads.map((late) => [
    formatThread(late),
    formatCount(late.count),
    ...[late.totalMs, late.maxMs].map(formatMs),
    late.stack.split("\n")[0],
  ]);
}

function utilisation({ mmu }: LogStats): Row[] {
  return mmu.length === 0
    ? []
    : [["least utilisation", ...mmu.map((point) => formatPercent(point.utilisation))]];
}

function types({ topTypes }: LogStats): Row[] {
  return topTypes.map(({ name, objects, bytes, promotedBytes, pins }) => [
    name,
    formatCount(objects),
    formatBytes(bytes),
    formatBytes(promotedBytes),
    formatCount(pins),
  ]);
}
