import type { MajorKind, MinorKind } from "../api/options.js";
import { choice, decimal, type Kind, toNumber } from "./values.js";

export interface Mode {
  readonly name: "balanced" | "throughput" | "pause";
  /** Milliseconds. */
  readonly pauseTarget: number;
}

export const PAUSE_TARGETS = { balanced: 20, throughput: 100, pause: 2 } as const;

export function collectorsFor(mode: Mode | undefined): { major: MajorKind; minor: MinorKind } {
  return mode?.name === "throughput"
    ? { major: "marksweep-conc-par", minor: "simple-par" }
    : { major: "marksweep-conc", minor: "simple" };
}

const modeName = choice("balanced", "throughput", "pause");
const milliseconds = decimal(0.01, 60_000);

function checkMode(value: unknown, label: string): Mode {
  const target = typeof value === "string" ? /^pause\s*:(.*)$/s.exec(value)?.[1].trim() : undefined;
  if (target !== undefined) {
    return {
      name: "pause",
      pauseTarget: milliseconds.check(toNumber(target), `The milliseconds of ${label}`),
    };
  }
  const name = modeName.check(value, label);
  return { name, pauseTarget: PAUSE_TARGETS[name] };
}

export const mode: Kind<Mode> = {
  check: checkMode,
  parse: checkMode,
  format: ({ name, pauseTarget }) => (name === "pause" ? `pause:${pauseTarget}` : name),
};
