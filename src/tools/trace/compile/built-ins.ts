// The variables and functions that every script has.

import { NS_PER_MS } from "../../../protocol/time.js";
import { formatFrame, plain } from "../../common/text.js";
import type { Description } from "../language/descriptions.js";
import type { Position } from "../language/scanner.js";
import { INT, INT64, UINT64, type Type, type Value } from "../language/types.js";
import { Fault, integerOf, stringOf, type Code, type Machine } from "./code.js";

const MAX_STRING_LENGTH = 65536;
const MAX_ARGUMENTS = 10;

const VARIABLES = new Map<string, [Type, (machine: Machine, at: Position) => Value]>([
  // It is never 0, because scripts take a saved timestamp of 0 to mean that none was saved.
  ["timestamp", [UINT64, ({ firing }) => BigInt(Math.max(Math.round(firing.timestamp), 1))]],
  ["walltimestamp", [INT64, wallTimestamp]],
  ["tid", [INT64, ({ firing }) => BigInt(firing.thread)]],
  ["probename", ["string", ({ firing }) => plain(firing.name)]],
  ["probeprov", ["string", ({ firing }) => plain(firing.provider)]],
  ["probemod", ["string", () => ""]],
  ["probefunc", ["string", () => ""]],
  ["execname", ["string", ({ target }) => plain(target.name)]],
  ["pid", [INT, ({ target }) => BigInt(target.pid)]],
  ["$target", [INT, ({ target }) => BigInt(target.pid)]],
  ["NULL", [INT, () => 0n]],
]);
const ARGUMENTS = Array.from({ length: MAX_ARGUMENTS }, (_, i) => `arg${i}`);

export const BUILT_IN_VARIABLES = [...VARIABLES.keys(), ...ARGUMENTS, "args"];

function wallTimestamp({ target, firing }: Machine, at: Position): bigint {
  if (target.startTime === undefined) throw new Fault(at, "this log does not record the time of day");
  return BigInt(Math.round(target.startTime * NS_PER_MS)) + BigInt(Math.round(firing.timestamp));
}

/** A stack as DTrace prints it: a blank line, and then one indented line for each frame. */
export function stackText({ firing }: Machine, depth: number): string {
  const lines = (firing.stack ?? [])
    .slice(0, depth)
    .map((frame) => `              ${plain(formatFrame(frame))}\n`);
  return `\n${lines.join("")}`;
}

function argumentType(index: number, descriptions: readonly Description[]): Type {
  if (descriptions.some(({ open }) => open)) return "unknown";
  const probes = descriptions.flatMap(({ builtIn }) => builtIn);
  const strings = probes.filter(({ parameters }) => Object.values(parameters)[index] === "string").length;
  return strings === 0 ? INT64 : strings === probes.length ? "string" : "unknown";
}

export function builtInVariable(
  at: Position,
  name: string,
  machine: Machine,
  descriptions: readonly Description[],
): Code | undefined {
  const [type, read] = VARIABLES.get(name) ?? [];
  if (type && read) return { at, type, run: () => read(machine, at) };
  const index = ARGUMENTS.indexOf(name);
  if (index < 0) return undefined;
  const run = (): Value => {
    const value = machine.firing.args[index] ?? 0n;
    // Arguments are escaped here, so that no type name reaches a terminal raw while the script's own "\n" does.
    if (typeof value === "string") return plain(value);
    return BigInt.asIntN(64, typeof value === "number" ? BigInt(Math.trunc(value)) : value);
  };
  return { at, type: argumentType(index, descriptions), run };
}

interface Subroutine {
  /** `s` for a string and `i` for an integer. */
  readonly parameters: string;
  readonly required: number;
  readonly type: Type;
  apply(...args: never[]): Value;
}

function subroutine(signature: string, type: Type, apply: Subroutine["apply"]): Subroutine {
  return { parameters: signature.replace("?", ""), required: signature.split("?")[0].length, type, apply };
}

function substring(text: string, index: bigint, length?: bigint): string {
  const start = Number(index) + (index < 0n ? text.length : 0);
  const end = length === undefined ? text.length : Number(length) + (length < 0n ? text.length : start);
  return text.slice(Math.max(start, 0), Math.max(end, 0));
}

/** Parameters after a `?` are optional. */
export const SUBROUTINES = new Map(
  Object.entries({
    copyinstr: subroutine("s?i", "string", (text: string, length?: bigint) => substring(text, 0n, length)),
    strjoin: subroutine("ss", "string", (a: string, b: string) => a + b),
    strlen: subroutine("s", UINT64, (text: string) => BigInt(text.length)),
    substr: subroutine("si?i", "string", substring),
    strstr: subroutine("ss", "string", (text: string, part: string) =>
      text.includes(part) ? text.slice(text.indexOf(part)) : "",
    ),
    index: subroutine("ss?i", INT, (text: string, part: string, from = 0n) =>
      BigInt(text.indexOf(part, Number(from))),
    ),
    toupper: subroutine("s", "string", (text: string) => text.toUpperCase()),
    tolower: subroutine("s", "string", (text: string) => text.toLowerCase()),
    lltostr: subroutine("i", "string", String),
  }),
);

export function callSubroutine(
  at: Position,
  { parameters, type, apply }: Subroutine,
  args: readonly Code[],
): Code {
  const readers = args.map((arg, i) => (parameters[i] === "s" ? stringOf(arg) : integerOf(arg)));
  const run = (): Value => {
    const result = apply(...(readers.map((read) => read()) as never[]));
    if (typeof result !== "string" || result.length <= MAX_STRING_LENGTH) return result;
    throw new Fault(at, `a string is at most ${MAX_STRING_LENGTH} characters long`);
  };
  return { at, type, run };
}
