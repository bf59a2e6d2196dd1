// The format strings of `printf` and `printa`.

import { quote, refuse, type Position } from "../language/scanner.js";
import { asInteger, type Type } from "../language/types.js";
import { magnitude } from "./histogram.js";

export const MAX_WIDTH = 4096;

const CONVERSION = /%([-+ #0'@]*)(\*|\d*)(?:\.(\*|\d*))?(@?)(?:hh?|ll?|[jzt])?([^]?)/g;
const RADIXES = new Map(Object.entries({ d: 10, i: 10, u: 10, o: 8, x: 16, X: 16, p: 16 }));

export interface Conversion {
  readonly flags: string;
  readonly letter: string;
  /** `*` takes the number from an argument. */
  readonly width: number | "*";
  readonly precision: number | "*" | undefined;
  /** With `@`, it prints an aggregation's value. */
  readonly aggregated: boolean;
}

/** Text, and the conversions between. */
export function parseFormat(format: string, at: Position): (string | Conversion)[] {
  const size = (text: string): number | "*" => {
    if (Number(text) > MAX_WIDTH) refuse(at, `a width or precision is at most ${MAX_WIDTH}`);
    return text === "*" ? text : Number(text);
  };
  const parts: (string | Conversion)[] = [];
  let end = 0;
  for (const match of format.matchAll(CONVERSION)) {
    const [whole, flags, width, precision, lateAt, letter] = match;
    parts.push(format.slice(end, match.index));
    end = match.index + whole.length;
    if (whole === "%%") parts.push("%");
    else if (RADIXES.has(letter) || letter === "s" || letter === "c") {
      const aggregated = (flags + lateAt).includes("@");
      parts.push({
        flags,
        letter,
        aggregated,
        width: size(width),
        precision: precision === undefined ? undefined : size(precision),
      });
    } else refuse(at, `unknown conversion ${quote(whole)}; there are %d %i %u %o %x %X %p %c %s and %%`);
  }
  return [...parts, format.slice(end)].filter((part) => part !== "");
}

/** A conversion whose sizes are known. A negative width aligns left, and a negative precision is none. */
export interface Layout extends Pick<Conversion, "flags" | "letter"> {
  readonly width: number;
  readonly precision: number;
}

function padded({ flags, width }: Layout, text: string): string {
  return flags.includes("-") || width < 0 ? text.padEnd(Math.abs(width)) : text.padStart(width);
}

export function formatString(layout: Layout, text: string): string {
  return padded(layout, layout.precision < 0 ? text : text.slice(0, layout.precision));
}

export function formatInteger(layout: Layout, raw: bigint, type: Type): string {
  const { flags, letter, width, precision } = layout;
  if (letter === "c") return padded(layout, String.fromCharCode(Number(raw & 0xffn)));
  const signed = letter === "d" || letter === "i";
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
