import { SgenError } from "../../platform/errors.js";
import type { Config } from "../../sgen/options/config.js";
import { resolveOptions } from "../../sgen/options/resolve.js";

const NURSERY_SIZES = ["1m", "4m", "16m", "64m"].map((size) => `nursery-size=${size}`);
const MAJORS = [
  "major=marksweep",
  "major=marksweep-conc",
  "default-allowance-ratio=1",
  "default-allowance-ratio=10",
];
const MODES = ["mode=throughput", "mode=pause"];
const MINORS = ["minor=simple", "minor=split"];

/** A semicolon makes what follows it override what comes before. */
export function overriding(recorded: string, params: string): string {
  return `${recorded};${params}`;
}

/** Throws `BAD_OPTION` if the options are wrong. */
export function configOf(params: string): Config {
  return resolveOptions({ params }, {}).config;
}

/** Each candidate changes one option. Those that change nothing, or conflict with the recorded options, are left out. */
export function defaultSweep(recorded: string): string[] {
  const config = configOf(recorded);
  const seen = new Set([JSON.stringify(config)]);
  // A client that relies on objects never moving cannot run under another minor collector.
  return [...NURSERY_SIZES, ...(config.minor === "sticky" ? [] : MINORS), ...MAJORS, ...MODES].filter(
    (params) => {
      try {
        const key = JSON.stringify(configOf(overriding(recorded, params)));
        return !seen.has(key) && seen.add(key);
      } catch (error) {
        if (error instanceof SgenError) return false;
        throw error;
      }
    },
  );
}
