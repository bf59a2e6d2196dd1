// The conditions of a search. Each takes a list, and passes an event that fits anything on it.

import { show } from "../../platform/errors.js";
import { nearestName } from "../../platform/nearest.js";
import { matchesGlob } from "../../probes/patterns.js";
import { Ev } from "../../protocol/events.js";
import type { LogEvent, TypeTable } from "../../protocol/read/types.js";
import { typeName } from "../common/event-fields.js";
import type { LogInfo } from "../input/input.js";
import { parseAddress, type Address } from "./address.js";
import { KNOWN_SPECS, perSpec, typeAt } from "./entries.js";
import { extentsOf, Range } from "./extents.js";

export interface Filter {
  passes(event: LogEvent): boolean;
  /** Called after the search. Returns the warnings about names that the log never used. */
  warnings?(): string[];
}

export function addressFilter(addresses: readonly Address[]): Filter {
  const ranges = addresses.map((address) => new Range(parseAddress(address)));
  const extents = perSpec(extentsOf);
  return {
    passes(event) {
      for (const extent of extents(event.spec)) {
        for (const range of ranges) if (extent.overlaps(event, range)) return true;
      }
      return false;
    },
  };
}

/** `*` and `?` are wildcards, and `gc-` may be left out. */
export function eventFilter(patterns: readonly string[], { format }: LogInfo): Filter {
  const fits = (pattern: string, name: string): boolean =>
    matchesGlob(pattern, name) || matchesGlob(`gc-${pattern}`, name);
  const names = new Set(KNOWN_SPECS[format].map(({ name }) => name));
  const wanted = perSpec(({ name }) => {
    names.add(name);
    return patterns.some((pattern) => fits(pattern, name));
  });
  return {
    passes: (event) => wanted(event.spec),
    warnings: () =>
      patterns
        .filter((pattern) => ![...names].some((name) => fits(pattern, name)))
        .map((pattern) => unknown("event", pattern, names)),
  };
}

/** Matches a type by its name, with or without the namespace. A Mono type is matched by its vtable's address. */
export function typeFilter(wanted: readonly string[], { format, types }: LogInfo): Filter {
  const fields = perSpec((spec) =>
    spec === Ev.typeDefine ? [0] : spec.fields.flatMap(([, kind], i) => (kind === "type" ? [i] : [])),
  );
  if (format === "mono") {
    const vtables = wanted.map((address) => `0x${parseAddress(address).toString(16)}`);
    return { passes: (event) => fields(event.spec).some((i) => vtables.includes(typeAt(event, i, types))) };
  }
  const verdicts = new Map<number, boolean>();
  const isWanted = (id: number): boolean => {
    let verdict = verdicts.get(id);
    if (verdict === undefined)
      verdicts.set(id, (verdict = namesOf(types, id).some((name) => wanted.includes(name))));
    return verdict;
  };
  return {
    passes: ({ spec, values }) => fields(spec).some((i) => isWanted(values[i])),
    warnings() {
      const names = [...types.keys()].flatMap((id) => namesOf(types, id));
      return wanted.filter((name) => !names.includes(name)).map((name) => unknown("type", name, names));
    },
  };
}

function namesOf(types: TypeTable, id: number): string[] {
  const type = types.get(id);
  return type ? [typeName(types, id), type.name] : [];
}

function unknown(what: string, name: string, known: Iterable<string>): string {
  const nearest = nearestName(name, known);
  return `The log has no ${what} called ${show(name)}${nearest ? `: the nearest is ${show(nearest)}` : ""}`;
}
