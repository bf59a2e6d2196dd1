// The conditions of a search. Each takes a list, and passes an event that fits anything on it.

import { SgenError, show } from "../../platform/errors.js";
import { nearestName } from "../../platform/nearest.js";
import { Ev } from "../../protocol/events.js";
import type { LogEvent, TypeTable } from "../../protocol/read/types.js";
import { generationName } from "../event-fields.js";
import { typeName } from "../input.js";
import type { LogInfo } from "../input.js";
import { fieldIndex, KNOWN_SPECS, perSpec, typeAt } from "./entries.js";
import { extentsOf, Range } from "./extents.js";

export interface Filter {
  passes(event: LogEvent): boolean;
  /** After the search: what to say of names that the log never used. */
  warnings?(): string[];
}

/** Text is hexadecimal if it starts with `0x` or has a letter in it, and decimal otherwise. */
export type Address = string | number | bigint;

export function parseAddress(address: Address): bigint {
  const text = String(address);
  const isExact = typeof address !== "number" || Number.isSafeInteger(address);
  if (isExact && /^(0x)?[0-9a-f]+$/i.test(text)) {
    const value = BigInt(/^(0x|\d+$)/i.test(text) ? text : `0x${text}`);
    if (value < 1n << 64n) return value;
  }
  throw new SgenError("BAD_ARGUMENT", `${show(address)} is not an address, such as 0x40a010`);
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

/** `*` stands for any text, and `gc-` may be left out. */
export function eventFilter(patterns: readonly string[], { format }: LogInfo): Filter {
  const fits = (pattern: string, name: string): boolean =>
    isLike(name, pattern) || isLike(name, `gc-${pattern}`);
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

function isLike(name: string, pattern: string): boolean {
  const [first, ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return name === first;
  let at = first.length;
  for (const part of rest) {
    at = name.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return name.startsWith(first) && name.slice(at).endsWith(last);
}

/** By name, with or without the namespace. For Mono, by the address of the vtable. */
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

interface Collection {
  /** Such as `minor:3`, by the index that the log gives it. */
  readonly name: string;
  /** Its place among the collections that began, from 1. */
  readonly ordinal: string;
}

/** Knows which collections are under way: a minor, a major, or a minor inside a concurrent major. */
export class Collections {
  private readonly open: { minor?: Collection; major?: Collection } = {};
  private begun = 0;
  private ended: "minor" | "major" | undefined;
  private readonly roles = perSpec(({ name }) => /^(?:gc-|collection_)(begin|end)$/.exec(name)?.[1] ?? "");

  /** The innermost. */
  get current(): string | undefined {
    return (this.open.minor ?? this.open.major)?.name;
  }

  /** It must hear every event. A collection includes the events that begin and end it. */
  hear({ spec, values }: LogEvent): void {
    if (this.ended) this.ended = this.open[this.ended] = undefined;
    const role = this.roles(spec);
    if (role === "") return;
    const generation = generationName(values[fieldIndex(spec, "generation")]);
    const name = `${generation}:${values[fieldIndex(spec, "index")]}`;
    if (role === "end") this.ended = generation;
    else this.open[generation] = { name, ordinal: String(++this.begun) };
  }

  gap(): void {
    this.open.minor = this.open.major = undefined;
  }

  filter(collections: readonly (string | number)[]): Filter {
    const wanted = collections.map(String);
    const bad = wanted.find((text) => !/^((minor|major):(0|[1-9]\d*)|[1-9]\d*)$/.test(text));
    if (bad !== undefined) {
      throw new SgenError(
        "BAD_ARGUMENT",
        `A collection is minor:N, major:N or a count from 1, not ${show(bad)}`,
      );
    }
    const isWanted = (open?: Collection): boolean =>
      open !== undefined && (wanted.includes(open.name) || wanted.includes(open.ordinal));
    return { passes: () => isWanted(this.open.minor) || isWanted(this.open.major) };
  }
}
