// Stress and self-checks: the `debug` option and SGEN_GC_DEBUG.

import type { LogLevel, LogTarget } from "../../protocol/log-writer.js";
import type { DebugOptions } from "../api/options.js";
import { logLevel, parseLogFile } from "./logs.js";
import { misplaced, monoOnly, PARAM_NAMES, splitAssignment, TYPED } from "./settings.js";
import { MAX_INT } from "./table.js";
import {
  badOption,
  checkObject,
  flag,
  integer,
  type Kind,
  refuseUnknownKeys,
  unknownOption,
} from "./values.js";

export interface DebugSettings {
  readonly switches: DebugOptions & { checked?: boolean };
  readonly logs: LogTarget[];
}

interface Switch {
  /** Its names in text, which are Mono's where Mono has the check. */
  readonly names: readonly string[];
  readonly kind: Kind<unknown>;
  /** What the name alone stands for. */
  readonly bare?: unknown;
}

export const DEBUG_OFF: Required<DebugOptions> = {
  collectEvery: 0,
  verify: false,
  poison: false,
  checkRemset: false,
  checkMarks: false,
  checkDomains: false,
  yieldSeed: -1,
};

const SWITCHES: Record<keyof DebugSettings["switches"], Switch> = {
  collectEvery: { names: ["collect-before-allocs"], kind: integer(0, MAX_INT), bare: 1 },
  verify: { names: ["verify-before-collections"], kind: flag, bare: true },
  poison: { names: ["poison"], kind: flag, bare: true },
  checkRemset: { names: ["check-remset-consistency"], kind: flag, bare: true },
  checkMarks: { names: ["check-mark-bits", "mod-union-consistency-check"], kind: flag, bare: true },
  checkDomains: { names: ["xdomain-checks"], kind: flag, bare: true },
  yieldSeed: { names: ["yield-seed"], kind: integer(0, 2 ** 32 - 1) },
  checked: { names: ["checked"], kind: flag, bare: true },
};

const LOG = "binary-protocol";
const LOG_LEVEL = "binary-protocol-level";
export const DEBUG_NAMES = [...Object.values(SWITCHES).flatMap(({ names }) => names), LOG, LOG_LEVEL];

/** Options of MONO_GC_DEBUG that mean nothing here, and why. */
const MONO_ONLY: readonly [RegExp, string][] = [
  [/^verify-before-allocs$/, "combine collect-before-allocs with verify-before-collections"],
  [
    /^(check-(nursery-untag|concurrent|scan-starts)|verify-nursery-at-minor-gc)$/,
    "verify-before-collections checks the whole heap",
  ],
  [/^(nursery-canaries|(debug-)?clear-(nursery-)?at-(gc|tlab-creation))$/, "use poison and checked"],
  [
    /^(\d(:.*)?|print-(allowance|pinning|gchandles)|heap-dump|dump-nursery-at-minor-gc|log-finalizers)$/,
    "record a log with binary-protocol=FILE, or attach to probes",
  ],
  [/^disable-(minor|major)$/, "use heap.suspendCollection"],
  [/^max-valloc-size$/, "use max-heap-size"],
  [/^do-not-finalize$/, "use suppressFinalize"],
  [
    /^(no-managed-allocator|enable-bridge-accounting|bridge(-dump|-compare-to)?)$/,
    "it concerns Mono's runtime",
  ],
];

/** The `debug` option. */
export function readDebug(debug: unknown): DebugSettings {
  const source = `debug in ${TYPED}`;
  if (typeof debug === "string") return parseDebug(debug, source);
  const options = checkObject(debug, source, "an object or a string");
  const keys = Object.keys(DEBUG_OFF) as (keyof DebugOptions)[];
  refuseUnknownKeys(options, source, keys);
  const entries = keys
    .filter((key) => options[key] !== undefined)
    .map((key) => [key, SWITCHES[key].kind.check(options[key], `debug.${key} in ${TYPED}`)]);
  return { switches: Object.fromEntries(entries), logs: [] };
}

export function parseDebug(text: string, source: string): DebugSettings {
  const switches = {};
  const files: string[] = [];
  let level: LogLevel | undefined;
  // Commas separate options, except inside a quoted value.
  for (const item of text.match(/(?:=\s*"[^"]*"|[^,])+/g) ?? []) {
    if (!item.trim()) continue;
    const [written, value] = splitAssignment(item.trim());
    const name = written.toLowerCase();
    if (name === LOG) files.push(value ?? "");
    else if (name === LOG_LEVEL) level = logLevel.check(value?.toLowerCase(), `${LOG_LEVEL} in ${source}`);
    else Object.assign(switches, parseSwitch(name, value, source));
  }
  if (level && files.length === 0) throw badOption(`${LOG_LEVEL} in ${source} needs ${LOG}=FILE beside it`);
  return { switches, logs: files.map((file) => parseLogFile(file, level ?? "full", `${LOG} in ${source}`)) };
}

function parseSwitch(name: string, text: string | undefined, source: string): DebugSettings["switches"] {
  const entry = Object.entries(SWITCHES).find(([, { names }]) => names.includes(name));
  if (!entry) {
    const reason = MONO_ONLY.find(([pattern]) => pattern.test(name))?.[1];
    if (PARAM_NAMES.includes(name)) throw misplaced(name, source, "params or SGEN_GC_PARAMS");
    throw reason ? monoOnly(name, source, reason) : unknownOption(name, source, DEBUG_NAMES);
  }
  const [key, { kind, bare }] = entry;
  const label = `${name} in ${source}`;
  if (text === undefined) {
    if (bare === undefined) throw badOption(`${label} needs a value after "="`);
    return { [key]: bare };
  }
  if (!kind.parse) throw badOption(`${label} takes no value`);
  return { [key]: kind.parse(text, label) };
}
