// The kinds of value that an option takes: how each is checked, read from text and written back.

import { alignUp, GIB, KIB, MIB } from "../../abi/geometry.js";
import { SgenError, show } from "../../platform/errors.js";
import { nearestName } from "../../platform/nearest.js";

/** `label` names the option and where it was given, for the error that a bad value gets. */
export interface Kind<T> {
  /** From a typed option. */
  check(value: unknown, label: string): T;
  /** From the lower-case text after `=`. A flag has none. */
  parse?(text: string, label: string): T;
  format(value: T): string;
}

export function badOption(message: string): SgenError {
  return new SgenError("BAD_OPTION", message);
}

export function badValue(label: string, wanted: string, value: unknown): SgenError {
  return badOption(`${label} must be ${wanted}, not ${show(value)}`);
}

export function unknownOption(name: string, source: string, known: readonly string[]): SgenError {
  const nearest = nearestName(name, known);
  return badOption(`Unknown option ${show(name)} in ${source}; did you mean ${show(nearest)}?`);
}

export function checkObject(value: unknown, label: string, wanted = "an object"): Record<string, unknown> {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw badValue(label, wanted, value);
  return value as Record<string, unknown>;
}

export function refuseUnknownKeys(object: object, source: string, known: readonly string[]): void {
  const stray = Object.keys(object).find((key) => !known.includes(key));
  if (stray !== undefined) throw unknownOption(stray, source, known);
}

const UNITS: Readonly<Record<string, number>> = { g: GIB, m: MIB, k: KIB };

/** Bytes, or NaN if `text` is not a size. */
export function parseSize(text: string): number {
  const match = /^(?:(\d+)\s*b?|(\d+(?:\.\d+)?)\s*([kmg])(?:i?b)?)$/.exec(text.trim().toLowerCase());
  if (!match) return NaN;
  return match[1] ? Number(match[1]) : Math.floor(Number(match[2]) * UNITS[match[3]]);
}

export function formatSize(bytes: number): string {
  const unit = Object.keys(UNITS).find((letter) => bytes > 0 && bytes % UNITS[letter] === 0);
  return unit ? `${bytes / UNITS[unit]}${unit}` : String(bytes);
}

export function floorPowerOfTwo(value: number): number {
  return 2 ** (31 - Math.clz32(value));
}

function isBetween(value: unknown, min: number, max: number): value is number {
  return typeof value === "number" && Number.isInteger(value) && value >= min && value <= max;
}

export function size(min: number, max: number, { unit = 1, powerOfTwo = false } = {}): Kind<number> {
  const wanted = `${powerOfTwo ? "a power of two" : "a size"} from ${formatSize(min)} to ${formatSize(max)}`;
  const check = (value: unknown, label: string): number => {
    const bytes = typeof value === "string" ? parseSize(value) : value;
    if (!isBetween(bytes, min, max) || (powerOfTwo && bytes !== floorPowerOfTwo(bytes))) {
      throw badValue(label, `${wanted} (bytes, or with k, m or g)`, value);
    }
    return alignUp(bytes, unit);
  };
  return { check, parse: check, format: formatSize };
}

export function integer(min: number, max: number): Kind<number> {
  const check = (value: unknown, label: string): number => {
    if (!isBetween(value, min, max)) throw badValue(label, `a whole number from ${min} to ${max}`, value);
    return value;
  };
  return { check, parse: (text, label) => check(toNumber(text), label), format: String };
}

export function decimal(min: number, max: number): Kind<number> {
  const check = (value: unknown, label: string): number => {
    if (typeof value === "number" && value >= min && value <= max) return value;
    throw badValue(label, `a number from ${min} to ${max}`, value);
  };
  return { check, parse: (text, label) => check(toNumber(text), label), format: String };
}

/** Text that is not a plain decimal stays text, so that the error quotes it. */
export function toNumber(text: string): number | string {
  return /^\d+(\.\d+)?$/.test(text) ? Number(text) : text;
}

export function choice<const T extends string>(...names: T[]): Kind<T> {
  const check = (value: unknown, label: string): T => {
    const name = names.find((candidate) => candidate === value);
    if (name) return name;
    const hint = typeof value === "string" ? `; did you mean ${show(nearestName(value, names))}?` : "";
    throw badOption(`${label} must be one of ${names.join(", ")}, not ${show(value)}${hint}`);
  };
  return { check, parse: check, format: String };
}

export const flag: Kind<boolean> = {
  check(value, label) {
    if (typeof value !== "boolean") throw badValue(label, "true or false", value);
    return value;
  },
  format: String,
};
