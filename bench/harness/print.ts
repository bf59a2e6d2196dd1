// Results as text.

import type { FigureResult } from "./figures.js";
import type { Measurement } from "./measure.js";

const COMPARED = ["ms", "rssMb"];

export function formatMeasurement({ medians, notInstalled }: Measurement): string[] {
  const contenders = Object.entries(medians);
  const [firstName, first] = contenders[0];
  const metrics = [...new Set([...COMPARED, ...contenders.flatMap(([, values]) => Object.keys(values))])];
  const header = ["", ...metrics, ...COMPARED.map((metric) => `${metric}: ${firstName} / this`)];
  const rows = contenders.map(([name, values]) => [
    name,
    ...metrics.map((metric) => (metric in values ? formatNumber(values[metric]) : "")),
    ...COMPARED.map((metric) => (name === firstName ? "" : formatRatio(first[metric] / values[metric]))),
  ]);
  return [...align([header, ...rows]), ...notInstalled.map((name) => `  ${name} is not installed`)];
}

export function formatFigure({ metric, of, over, value, atMost, atLeast, met }: FigureResult): string {
  const format = over === undefined ? formatNumber : formatRatio;
  const figure = `  ${metric} of ${of}${over === undefined ? "" : ` / ${over}`}: ${format(value)}`;
  if (met === undefined) return figure;
  const bounds = [
    ...(atLeast === undefined ? [] : [`at least ${format(atLeast)}`]),
    ...(atMost === undefined ? [] : [`at most ${format(atMost)}`]),
  ];
  return `${figure} (target: ${bounds.join(" and ")}, ${met ? "met" : "MISSED"})`;
}

function formatNumber(value: number): string {
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

function formatRatio(value: number): string {
  return `${formatNumber(value)}×`;
}

function align(rows: readonly (readonly string[])[]): string[] {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const pad = (cell: string, column: number): string =>
    column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  return rows.map((row) => `  ${row.map(pad).join("   ")}`.trimEnd());
}
