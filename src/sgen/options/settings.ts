// Gathers collector options from their sources, each of which overrides the ones before it.

import { show } from "../../platform/errors.js";
import { movesNothing } from "./config.js";
import { type Given, type Option, type OptionName, OPTIONS } from "./table.js";
import { badOption, unknownOption } from "./values.js";

export const TYPED = "the typed options";

/** What was given, and for each option its name and source as an error quotes them. */
export interface Settings {
  readonly given: Given;
  readonly labels: Partial<Record<OptionName, string>>;
}

/** Options of Mono's that mean nothing here, and why. */
const MONO_ONLY = new Map([
  ["save-target-ratio", "use default-allowance-ratio or soft-heap-limit to steer growth"],
  ["stack-mark", "the root stack is precise and frames are conservative"],
  ["bridge-implementation", "there is no bridge"],
  ["bridge-require-precise-merge", "there is no bridge"],
  ["toggleref-test", "the client's toggleStatus classifies toggle handles"],
  ["wbarrier", "the barrier is always a card table"],
  ["allow-synchronous-major", "an explicit major always completes"],
]);

export const PARAM_NAMES = OPTIONS.flatMap(({ param, kind }) =>
  kind.parse ? [param] : [param, `no-${param}`],
);

function set(settings: Settings, option: Option, value: unknown, label: string): void {
  Object.assign(settings.given, { [option.name]: value });
  settings.labels[option.name] = label;
}

export function readTyped(options: Record<string, unknown>): Settings {
  const settings: Settings = { given: {}, labels: {} };
  for (const option of OPTIONS) {
    const label = `${option.name} in ${TYPED}`;
    const value = options[option.name];
    if (value !== undefined) set(settings, option, option.kind.check(value, label), label);
  }
  return settings;
}

/** A semicolon starts a group that overrides the ones before it, as a separate source would. */
export function readParams(text: string, source: string, debugNames: readonly string[]): Settings[] {
  const tidy = text.toLowerCase().replace(/\s+/g, " ").replace(/ ?= ?/g, "=");
  return tidy.split(";").map((group) => {
    const settings: Settings = { given: {}, labels: {} };
    // A space also separates options, unless what follows is too short for a name, as the unit in "4 MiB" is.
    for (const item of group.split(/,| (?=[a-z][a-z-]{3})/)) {
      if (item.trim()) readParam(item.trim(), source, settings, debugNames);
    }
    return settings;
  });
}

function readParam(item: string, source: string, settings: Settings, debugNames: readonly string[]): void {
  const [name, text] = splitAssignment(item);
  const option = OPTIONS.find(({ param, kind }) => name === param || (!kind.parse && name === `no-${param}`));
  if (!option) {
    if (debugNames.includes(name)) throw misplaced(name, source, "debug or SGEN_GC_DEBUG");
    const reason = MONO_ONLY.get(name.replace(/^no-/, ""));
    throw reason ? monoOnly(name, source, reason) : unknownOption(name, source, PARAM_NAMES);
  }
  const label = `${option.param} in ${source}`;
  if (option.kind.parse) {
    if (!text) throw badOption(`${label} needs a value after "="`);
    set(settings, option, option.kind.parse(text, label), label);
  } else {
    if (text !== undefined)
      throw badOption(`${label} takes no value: write ${option.param} or no-${option.param}`);
    set(settings, option, name === option.param, label);
  }
}

export function splitAssignment(item: string): [name: string, text: string | undefined] {
  const at = item.indexOf("=");
  return at < 0 ? [item, undefined] : [item.slice(0, at).trim(), item.slice(at + 1).trim()];
}

export function misplaced(name: string, source: string, home: string): Error {
  return badOption(`${show(name)} in ${source} belongs in ${home}`);
}

export function monoOnly(name: string, source: string, reason: string): Error {
  return badOption(`${show(name)} in ${source} is an option of Mono's that has no use here: ${reason}`);
}

/** A `mode` displaces the `major` and `minor` of its own source and earlier ones, except that sticky stays. */
export function merge(sources: readonly Settings[]): Settings {
  const merged: Settings = { given: {}, labels: {} };
  for (const { given, labels } of sources) {
    Object.assign(merged.given, given);
    Object.assign(merged.labels, labels);
    if (given.mode) {
      delete merged.given.major;
      if (!movesNothing(merged.given.minor)) delete merged.given.minor;
    }
  }
  return merged;
}
