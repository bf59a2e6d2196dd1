// Ratios, geometric means, and whether they meet their targets.

import type { Measurement } from "./measure.js";
import type { Figure } from "./suite.js";

export interface FigureResult extends Figure {
  readonly value: number;
  /** Absent if the figure has no target. */
  readonly met?: boolean;
}

type Medians = Measurement["medians"];

/** Each figure as a geometric mean over `benchmarks`. One whose contender did not always run is left out. */
export function evaluate(figures: readonly Figure[], benchmarks: readonly Medians[]): FigureResult[] {
  return figures
    .filter(({ of, over = of }) => benchmarks.every((medians) => of in medians && over in medians))
    .map((figure) => {
      const product = benchmarks.reduce((total, medians) => total * valueOf(figure, medians), 1);
      return judge(figure, product ** (1 / benchmarks.length));
    });
}

function valueOf({ metric, of, over }: Figure, medians: Medians): number {
  return medians[of][metric] / (over === undefined ? 1 : medians[over][metric]);
}

function judge(figure: Figure, value: number): FigureResult {
  const { atMost, atLeast } = figure;
  if (atMost === undefined && atLeast === undefined) return { ...figure, value };
  return { ...figure, value, met: value <= (atMost ?? Infinity) && value >= (atLeast ?? -Infinity) };
}
