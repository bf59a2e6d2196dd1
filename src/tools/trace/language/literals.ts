import { quote, refuse, type Token } from "./scanner.js";
import { INT, type Type, type Value } from "./types.js";

const INTEGER = /^(?:0x([\da-f]+)|(0[0-7]*)|([1-9]\d*))(u?l{0,2}|l{1,2}u)$/i;
const ESCAPES = new Map(Object.entries({ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" }));

function integer(token: Token): { value: bigint; type: Type } {
  const [, hex, octal, decimal, suffix] =
    INTEGER.exec(token.text) ?? refuse(token, `${quote(token.text)} is not an integer`);
  const value = BigInt(hex ? `0x${hex}` : octal ? `0o${octal}` : decimal);
  if (value >= 2n ** 64n) refuse(token, `${quote(token.text)} does not fit in 64 bits`);
  const bits = /l/i.test(suffix) || value >= 2n ** 31n ? 64 : 32;
  return { value, type: { bits, signed: !/u/i.test(suffix) && value < 2n ** 63n } };
}

function unescaped(token: Token): string {
  return token.text
    .slice(1, -1)
    .replace(/\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|(.))/g, (escape, octal, hex, other) => {
      if (other === undefined) return String.fromCharCode(octal ? parseInt(octal, 8) : parseInt(hex, 16));
      return ESCAPES.get(other) ?? (`\\"'?`.includes(other) ? other : escape);
    });
}

export function literalOf(token: Token): { value: Value; type: Type } {
  if (token.kind === "number") return integer(token);
  const text = unescaped(token);
  if (token.kind === "string") return { value: text, type: "string" };
  if (text.length !== 1) refuse(token, "single quotes hold one character; a string takes double quotes");
  return { value: BigInt(text.charCodeAt(0)), type: INT };
}

/** A script's argument as a value: an integer if it is written as one, and otherwise a string. */
export function argumentOf(at: Token, text: string): { value: Value; type: Type } {
  const digits = text.replace(/^-/, "");
  if (!INTEGER.test(digits)) return { value: text, type: "string" };
  const { value, type } = integer({ ...at, text: digits });
  return { value: digits === text ? value : -value, type };
}
