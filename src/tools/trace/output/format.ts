// The format strings of `printf` and `printa`.

import { quote, refuse, type Position } from "../language/scanner.js";
import { asInteger, wrap, type Type } from "../language/types.js";
import { magnitude } from "./histogram.js";

export const MAX_WIDTH = 4096;

const CONVERSION = /%([-+ #0'@]*)(\*|\d*)(?:\.(\*|\d*))?(@?)(hh?|ll?|[jzt]|)([^]?)/g;
const RADIXES = new Map(Object.entries({ d: 10, i: 10, u: 10, o: 8, x: 16, X: 16, p: 16 }));

const NARROW_BITS = new Map(Object.entries({ h: 16, hh: 8 }));
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

export interface Conversion {
  readonly flags: string;
  readonly letter: string;
  /** With `h` or `hh`, the value is first cut to this many bits. */
  readonly bits: number | undefined;
  /** `*` takes the number from an argument. */
  readonly width: number | "*";
  readonly precision: number | "*" | undefined;
  /** With `@`, it prints an aggregation's value. */
  readonly aggregated: boolean;
}

/** A format is a list of literal texts and conversions. */
export function parseFormat(format: string, at: Position): (string | Conversion)[] {
  const size = (text: string): number | "*" => {
    if (Number(text) > MAX_WIDTH) refuse(at, `a width or precision is at most ${MAX_WIDTH}`);
    return text === "*" ? text : Number(text);
  };
  const parts: (string | Conversion)[] = [];
  let end = 0;
  for (const match of format.matchAll(CONVERSION)) {
    const [whole, flags, width, precision, lateAt, length, letter] = match;
    parts.push(format.slice(end, match.index));
    end = match.index + whole.length;
    if (whole === "%%") parts.push("%");
    else if (RADIXES.has(letter) || ["s", "c", "Y"].includes(letter)) {
      const aggregated = (flags + lateAt).includes("@");
      parts.push({
        flags,
        letter,
        aggregated,
        bits: NARROW_BITS.get(length),
        width: size(width),
        precision: precision === undefined ? undefined : size(precision),
      });
    } else refuse(at, `unknown conversion ${quote(whole)}; there are %d %i %u %o %x %X %p %c %s %Y and %%`);
  }
  return [...parts, format.slice(end)].filter((part) => part !== "");
}

/** A conversion whose sizes are known. A negative width aligns left, and a negative precision is none. */
export interface Layout extends Pick<Conversion, "flags" | "letter" | "bits"> {
  readonly width: number;
  readonly precision: number;
}

function padded({ flags, width }: Layout, text: string): string {
  return flags.includes("-") || width < 0 ? text.padEnd(Math.abs(width)) : text.padStart(width);
}

export function formatString(layout: Layout, text: string): string {
  return padded(layout, layout.precision < 0 ? text : text.slice(0, layout.precision));
}

/** Nanoseconds since 1970 as DTrace prints them, in local time: `2024 Mar  5 14:07:09`. */
function formatDate(nanoseconds: bigint): string {
  const date = new Date(Number(nanoseconds / 1_000_000n));
  const day = String(date.getDate()).padStart(2);
  return `${date.getFullYear()} ${MONTHS[date.getMonth()]} ${day} ${date.toTimeString().slice(0, 8)}`;
}

export function formatInteger(layout: Layout, raw: bigint, type: Type): string {
  const { flags, letter, width, precision } = layout;
  if (letter === "c") return padded(layout, String.fromCharCode(Number(raw & 0xffn)));
  if (letter === "Y") return padded(layout, formatDate(raw));
  const signed = letter === "d" || letter === "i";
  if (layout.bits) raw = wrap({ bits: layout.bits, signed }, raw);
  // `%d` shows an unsigned value as unsigned, as in DTrace. A narrow type can hold a wide result.
  const { bits } = asInteger(type);
  const value = signed || raw >= 0n ? raw : BigInt.asUintN(BigInt.asIntN(bits, raw) === raw ? bits : 64, raw);

  const radix = RADIXES.get(letter);
  let digits = value === 0n && precision === 0 ? "" : magnitude(value).toString(radix);
  if (flags.includes("'") && radix === 10) digits = magnitude(value).toLocaleString("en-US");
  digits = digits.padStart(precision, "0");

  let prefix = value < 0n ? "-" : signed ? (["+", " "].find((flag) => flags.includes(flag)) ?? "") : "";
  if (flags.includes("#") && value !== 0n && radix === 16) prefix = "0x";
  if (flags.includes("#") && radix === 8 && !digits.startsWith("0")) prefix = "0";
  if (flags.includes("0") && !flags.includes("-") && precision < 0)
    digits = digits.padStart(width - prefix.length, "0");
  return padded(layout, letter === "X" ? (prefix + digits).toUpperCase() : prefix + digits);
}
