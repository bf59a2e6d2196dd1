import type { Position } from "../language/scanner.js";
import { commonType, INT, INT64, register, wrap, type Value } from "../language/types.js";
import { Fault, integerOf, stringOf, type Code } from "./code.js";

const ARITHMETIC: Readonly<Record<string, (a: bigint, b: bigint) => bigint>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
  "&": (a, b) => a & b,
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "<<": (a, b) => a << (b & 63n),
  ">>": (a, b) => a >> (b & 63n),
};

const COMPARISONS: Readonly<Record<string, (a: Value, b: Value) => boolean>> = {
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

const LOGIC: Readonly<Record<string, (a: () => Value, b: () => Value) => Value | boolean>> = {
  "&&": (a, b) => a() && b(),
  "||": (a, b) => a() || b(),
  "^^": (a, b) => !a() !== !b(),
};

function truth(at: Position, test: () => Value | boolean): Code {
  return { at, type: INT, run: () => (test() ? 1n : 0n) };
}

export function unary(at: Position, operator: string, operand: Code): Code {
  if (operator === "!") return truth(at, () => !operand.run());
  const left = { at, type: INT, run: () => (operator === "~" ? -1n : 0n) };
  return binary(at, operator === "~" ? "^" : operator, left, operand);
}

export function binary(at: Position, operator: string, left: Code, right: Code): Code {
  const logic = LOGIC[operator];
  if (logic) return truth(at, () => logic(left.run, right.run));
  if (operator in COMPARISONS) return truth(at, comparison(at, COMPARISONS[operator], left, right));

  const type = commonType(left.type, operator === "<<" || operator === ">>" ? INT : right.type);
  const wide = register(type);
  const [a, b] = [integerOf(left), integerOf(right)];
  const apply = ARITHMETIC[operator];
  const divides = operator === "/" || operator === "%";
  const run = (): bigint => {
    const [x, y] = [wrap(wide, a()), wrap(wide, b())];
    if (divides && y === 0n) throw new Fault(at, "division by zero");
    return wrap(wide, apply(x, y));
  };
  return { at, type, run };
}

function comparison(
  at: Position,
  compare: (a: Value, b: Value) => boolean,
  left: Code,
  right: Code,
): () => boolean {
  if (left.type === "string" || right.type === "string") {
    const [a, b] = [stringOf(left), stringOf(right)];
    return () => compare(a(), b());
  }
  const wide =
    left.type === "unknown" || right.type === "unknown" ? INT64 : register(commonType(left.type, right.type));
  return () => {
    const [a, b] = [left.run(), right.run()];
    if (typeof a === "bigint" && typeof b === "bigint") return compare(wrap(wide, a), wrap(wide, b));
    if (typeof a === typeof b) return compare(a, b);
    throw new Fault(at, "cannot compare a string with an integer");
  };
}
