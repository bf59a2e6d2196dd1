import { SgenError, show } from "../platform/errors.js";
import { nearestName } from "../platform/nearest.js";
import { fullName, OWN_PROVIDER, type Probe } from "./catalog.js";

export function isPattern(text: string): boolean {
  return /[*?]/.test(text);
}

/** `*` is any run of characters and `?` is any one. Only the last `*` is ever retried, so no pattern is slow. */
export function matchesGlob(pattern: string, text: string): boolean {
  let star = -1;
  let starMatchEnd = 0;
  let p = 0;
  for (let t = 0; t < text.length;) {
    if (pattern[p] === "*") [star, starMatchEnd] = [p++, t];
    else if (pattern[p] === "?" || pattern[p] === text[t]) [p, t] = [p + 1, t + 1];
    else if (star < 0) return false;
    else [p, t] = [star + 1, ++starMatchEnd];
  }
  while (pattern[p] === "*") p++;
  return p === pattern.length;
}

export interface Selection {
  matches(probe: Probe): boolean;
  /** It may match clients' probes that are yet to be declared. */
  readonly open: boolean;
}

function selectOne(text: unknown, known: readonly Probe[]): Selection {
  if (typeof text !== "string") {
    throw new SgenError("BAD_ARGUMENT", `A probe's name is a string, not ${show(text)}.`);
  }
  const colon = text.indexOf(":");
  const provider = colon >= 0 ? text.slice(0, colon) : text === "*" ? "*" : OWN_PROVIDER;
  const name = text.slice(colon + 1);
  const matches = (probe: Probe): boolean =>
    matchesGlob(provider, probe.provider) && matchesGlob(name, probe.name);
  const open = provider !== OWN_PROVIDER && isPattern(text);
  if (!open && !known.some(matches)) {
    const nearest = nearestName(text, known.map(fullName));
    throw new SgenError("BAD_ARGUMENT", `No probe matches ${show(text)}. The nearest is ${show(nearest)}.`);
  }
  return { matches, open };
}

/** Reads names and patterns, and refuses one that can never match. */
export function select(names: readonly unknown[], known: readonly Probe[]): Selection {
  if (names.length === 0) throw new SgenError("BAD_ARGUMENT", "The list of probes is empty.");
  const parts = names.map((name) => selectOne(name, known));
  return {
    matches: (probe) => parts.some((part) => part.matches(probe)),
    open: parts.some((part) => part.open),
  };
}
