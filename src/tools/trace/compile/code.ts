// A script is compiled to closures over one `Machine`.

import type { StackFrame } from "../../../attach/call-stack.js";
import type { ProbeFiring } from "../../../probes/firings.js";
import { quote, refuse, type Position } from "../language/scanner.js";
import type { Call } from "../language/syntax.js";
import type { Type, Value } from "../language/types.js";

/** This is like `ProbeFiring`, except that a Mono log's 64-bit addresses come as bigints. */
export interface Firing extends Omit<ProbeFiring, "args"> {
  readonly args: readonly (Value | number)[];
  /** A firing has a stack only in a live process, and only if a clause asks for it. */
  readonly stack?: readonly StackFrame[];
}

/** The traced program, as a script sees it. */
export interface Target {
  readonly pid: number;
  readonly name: string;
  /** When `timestamp` was 0, in milliseconds since 1970. A Mono log does not say. */
  readonly startTime?: number;
}

/** What a running script reads and changes, besides its variables and aggregations. */
export interface Machine {
  firing: Firing;
  target: Target;
  /** What the running clause has printed. A fault discards it. */
  output: string;
  exitStatus: number | undefined;
}

export interface Code {
  readonly at: Position;
  readonly type: Type;
  run(): Value;
}

/** An error at run time. It ends the clause, and tracing goes on. */
export class Fault {
  constructor(
    readonly at: Position,
    readonly message: string,
  ) {}
}

export function integerOf({ at, type, run }: Code): () => bigint {
  if (type === "string") refuse(at, "expected an integer, not a string");
  if (type !== "unknown") return run as () => bigint;
  return () => {
    const value = run();
    if (typeof value === "string") throw new Fault(at, "expected an integer, not a string");
    return value;
  };
}

export function stringOf({ at, type, run }: Code): () => string {
  if (typeof type === "object") refuse(at, "expected a string, not an integer");
  if (type === "string") return run as () => string;
  return () => {
    const value = run();
    if (typeof value !== "string") throw new Fault(at, "expected a string, not an integer");
    return value;
  };
}

export function checkArity({ at, name, operands }: Call, least: number, most = least): void {
  if (operands.length >= least && operands.length <= most) return;
  const range = most === least ? least : most === Infinity ? `at least ${least}` : `${least} to ${most}`;
  refuse(
    at,
    `${quote(name)} takes ${range} argument${String(range).endsWith("1") ? "" : "s"}, not ${operands.length}`,
  );
}
