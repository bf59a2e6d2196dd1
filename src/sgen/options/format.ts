import type { Config } from "./config.js";
import { type CollectorConfig, isParallel, withDefaults } from "./defaults.js";
import { type Mode, PAUSE_TARGETS } from "./mode.js";
import { type Given, type Option, type OptionName, OPTIONS } from "./table.js";

/** These describe the client, not the collector. */
const UNRECORDED: readonly OptionName[] = ["checked", "reserve", "sharedMemory", "attachable"];

/** Left out where they only equal their default, so that they follow any option that is appended. */
const DERIVED: readonly OptionName[] = [
  "major",
  "nurserySize",
  "dynamicNursery",
  "evacuationThreshold",
  "evacuationMaxBytes",
  "concurrentThreshold",
  "workers",
  "grayQueueSize",
];

/** The collector's options as `params` that give the same `Config`. Options appended after a comma override them. */
export function formatParams(config: Config): string {
  const all: Given = {
    ...config,
    mode: modeOf(config),
    rootStackSize: config.rootStackSize || undefined,
    dynamicNursery: config.nurserySizing === "dynamic",
    // No option asks for this sizing: it is what their absence gives.
    ...(config.nurserySizing === "survival" && { nurserySize: undefined, dynamicNursery: undefined }),
  };
  const valuesOf = (options: readonly Option[]): Given =>
    Object.fromEntries(
      options.map(({ name }) => [name, all[name]]).filter(([, value]) => value !== undefined),
    );

  let shown = OPTIONS;
  for (const name of DERIVED) {
    // A parallel collector's default depends on the machine.
    if (name === "workers" && isParallel(config)) continue;
    const fewer = shown.filter((option) => option.name !== name);
    if (isSame(withDefaults(valuesOf(fewer)), config)) shown = fewer;
  }
  // In a group of its own, the mode does not displace a major or minor that follows.
  return shown
    .filter(({ name }) => all[name] !== undefined && !UNRECORDED.includes(name))
    .map((option) => formatOption(option, all[option.name]))
    .join(",")
    .replace(/^(mode=[^,]+),/, "$1;");
}

function modeOf({ lowPause, pauseTarget }: Config): Mode | undefined {
  if (lowPause) return { name: "pause", pauseTarget };
  return pauseTarget === PAUSE_TARGETS.throughput ? { name: "throughput", pauseTarget } : undefined;
}

function isSame(a: CollectorConfig, b: CollectorConfig): boolean {
  return (Object.keys(a) as (keyof CollectorConfig)[]).every((key) => a[key] === b[key]);
}

function formatOption({ param, kind }: Option, value: unknown): string {
  if (kind.parse) return `${param}=${kind.format(value)}`;
  return value ? param : `no-${param}`;
}
