// The charts.

import { formatBytes, formatCount, formatMs, formatPercent } from "../../common/text.js";
import type { Histogram, Pauses, Pins, Run, Sizes, Utilisation } from "../model.js";
import { shortTime } from "../short-time.js";
import { bars, chart, dots, type Line, type Scale } from "./chart.js";

const SOLID = "d9";
const FAINT = "1f";
/** A logarithmic axis has no place for 0. */
const SHORTEST_MS = 0.001;

/** Enough digits to tell ticks apart after a zoom. */
const tickTime = (ms: number): string => shortTime(ms, 7);

function withoutZeros(counts: readonly number[]): (number | null)[] {
  return counts.map((count) => count || null);
}

const fromZero: Scale["range"] = (_plot, _min, max) => [0, Math.max((max ?? 0) * 1.05, 1)];
const COUNTS: Scale = {
  format: formatCount,
  range: fromZero,
  steps: Array.from({ length: 30 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3)),
};
const BYTES: Scale = {
  format: (bytes) => formatBytes(bytes).replace(".0", ""),
  exact: formatBytes,
  range: fromZero,
  steps: Array.from({ length: 40 }, (_, i) => 2 ** i),
};

/** Each chart is padded to the whole run, so that all the charts share one time axis. */
function overTime(times: readonly number[], run: Run, y: Scale, lines: Line[]): HTMLElement {
  return chart({
    x: { label: "Time", values: [run.startMs, ...times, run.endMs], format: tickTime, exact: formatMs },
    y,
    lines: lines.map((line) => ({ ...line, values: [null, ...line.values, null] })),
    group: "time",
  });
}

export function sizeChart(sizes: Sizes, run: Run): HTMLElement {
  return overTime(sizes.timeMs, run, BYTES, [
    { label: "Committed", colour: "muted", values: sizes.committed, dash: [4, 3] },
    { label: "Major blocks", colour: "major", values: sizes.major, fill: FAINT },
    { label: "LOS", colour: "large", values: sizes.large, fill: FAINT },
    { label: "Nursery", colour: "minor", values: sizes.nursery, fill: FAINT },
  ]);
}

export function pauseChart({ startMs, ms, generation }: Pauses, run: Run): HTMLElement {
  const lines = ["Minor", "Major"].map((label, wanted) => ({
    label,
    colour: label.toLowerCase(),
    values: ms.map((length, i) => (generation[i] === wanted ? Math.max(length, SHORTEST_MS) : null)),
    paths: dots,
    fill: SOLID,
  }));
  return overTime(startMs, run, { format: tickTime, exact: formatMs, logarithmic: true }, lines);
}

export function pinChart({ timeMs, nursery, major }: Pins, run: Run): HTMLElement {
  return overTime(timeMs, run, COUNTS, [
    { label: "In the nursery", colour: "minor", values: nursery, paths: dots, fill: SOLID },
    { label: "In the major heap", colour: "major", values: withoutZeros(major), paths: dots, fill: SOLID },
  ]);
}

export function histogramChart({ limitMs, minor, major }: Histogram): HTMLElement {
  const bucket = (i: number): string => (i in limitMs ? `< ${shortTime(limitMs[i])}` : "");
  const range: Scale["range"] = [-0.6, limitMs.length - 0.4];
  return chart({
    x: { label: "Length", values: limitMs.map((_, i) => i), format: bucket, range, steps: [1, 2, 3, 6] },
    y: COUNTS,
    lines: [
      { label: "Minor", colour: "minor", values: withoutZeros(minor), paths: bars(-1), fill: SOLID },
      { label: "Major", colour: "major", values: withoutZeros(major), paths: bars(1), fill: SOLID },
    ],
  });
}

export function utilisationChart({ windowMs, share }: Utilisation): HTMLElement {
  const range: Scale["range"] = (_plot, min, max) => [min, Math.max(max, 2 * min)];
  return chart({
    x: { label: "Window", values: windowMs, format: tickTime, exact: formatMs, logarithmic: true, range },
    y: { format: (value) => `${Math.round(100 * value)}%`, exact: formatPercent, range: [0, 1] },
    lines: [{ label: "Left to the program", colour: "large", values: share, fill: FAINT }],
  });
}
