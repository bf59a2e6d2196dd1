// What the charts share: uPlot, sized by its box and styled by the style sheet.

import uPlot from "uplot";
import { colour, element } from "./dom.js";

const HEIGHT = 190;
const FONT = "11px system-ui, sans-serif";
const DOT_SIZE = 4;
const LOGARITHMIC = 3;

export type Format = (value: number) => string;

export interface Scale {
  readonly format: Format;
  /** The legend uses this format if that of the axis rounds too much. */
  readonly exact?: Format;
  readonly logarithmic?: boolean;
  readonly range?: uPlot.Scale.Range;
  /** The distances between ticks to choose from. */
  readonly steps?: number[];
}

export interface Line {
  readonly label: string;
  readonly colour: string;
  readonly values: readonly (number | null)[];
  readonly paths?: uPlot.Series.PathBuilder;
  /** The opacity of the area under it, as two hex digits. */
  readonly fill?: string;
  readonly dash?: number[];
}

interface Chart {
  readonly x: Scale & { readonly label: string; readonly values: readonly number[] };
  readonly y: Scale;
  readonly lines: readonly Line[];
  /** The charts of one group share their cursor and zoom. */
  readonly group?: string;
}

export function chart({ x, y, lines, group }: Chart): HTMLElement {
  const box = element("div", "chart");
  const data = [x.values, ...lines.map((line) => line.values)] as uPlot.AlignedData;
  const options = {
    padding: [10, 22, 0, 0] as uPlot.Padding,
    scales: { x: scaleOf(x), y: scaleOf(y) },
    axes: [axisOf(x, 28, 70), axisOf(y, 62, 28)],
    series: [{ label: x.label, value: legendOf(x) }, ...lines.map((line) => seriesOf(line, y))],
    cursor: group === undefined ? { drag: { x: false } } : { sync: { key: group } },
  };
  let plot: uPlot | undefined;
  new ResizeObserver(() => {
    const size = { width: box.clientWidth, height: HEIGHT };
    if (plot === undefined) plot = new uPlot({ ...options, ...size }, data, box);
    else if (plot.width !== size.width) plot.setSize(size);
  }).observe(box);
  return box;
}

function scaleOf({ logarithmic, range }: Scale): uPlot.Scale {
  return { time: false, ...(logarithmic && { distr: LOGARITHMIC }), ...(range && { range }) };
}

function axisOf({ format, logarithmic, steps }: Scale, size: number, space: number): uPlot.Axis {
  return {
    size,
    space,
    font: FONT,
    stroke: () => colour("muted"),
    grid: { stroke: () => colour("rule"), width: 1 },
    ticks: { show: false },
    values: (_, splits) => splits.map(format),
    ...(steps && { incrs: steps }),
    ...(logarithmic && {
      splits: (_plot, _axis, min, max) => decades(min, max),
      filter: (_, splits) => splits,
    }),
  };
}

function decades(min: number, max: number): number[] {
  const first = Math.ceil(Math.log10(min));
  return Array.from({ length: Math.floor(Math.log10(max)) - first + 1 }, (_, i) => 10 ** (first + i));
}

function legendOf({ format, exact = format }: Scale): uPlot.Series.Value {
  return (_, value: number | null | undefined) => (value === null || value === undefined ? "" : exact(value));
}

function seriesOf({ label, colour: name, paths, fill, dash }: Line, scale: Scale): uPlot.Series {
  return {
    label,
    value: legendOf(scale),
    stroke: () => colour(name),
    width: 1.5,
    ...(fill && { fill: () => colour(name) + fill }),
    ...(paths && { paths, points: { show: false } }),
    ...(dash && { dash }),
  };
}

/** A dot for each value, but only one where many coincide, which keeps a long log quick to draw. */
export const dots: uPlot.Series.PathBuilder = (plot, series, first, last) => {
  const radius = (DOT_SIZE / 2) * devicePixelRatio;
  const fill = new Path2D();
  const taken = new Set<number>();
  for (let i = first; i <= last; i++) {
    const value = plot.data[series][i];
    if (value === null || value === undefined) continue;
    const x = plot.valToPos(plot.data[0][i], "x", true);
    const y = plot.valToPos(value, "y", true);
    const place = Math.round(x / radius) * plot.ctx.canvas.height + Math.round(y / radius);
    if (taken.has(place)) continue;
    taken.add(place);
    fill.moveTo(x + radius, y);
    fill.arc(x, y, radius, 0, 2 * Math.PI);
  }
  return { fill };
};

/** Bars that end at their value of x (-1), or begin there (1). */
export function bars(align: -1 | 1): uPlot.Series.PathBuilder | undefined {
  return uPlot.paths.bars?.({ align, size: [0.38] });
}
