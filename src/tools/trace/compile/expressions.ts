// Checks the types of one clause's expressions, and compiles them.

import type { Description } from "../language/descriptions.js";
import { quote, refuse, type Position } from "../language/scanner.js";
import type { Call, Expression, ExpressionOf } from "../language/syntax.js";
import { commonType, wrap, type Type, type Value } from "../language/types.js";
import { refuseName } from "../language/unsupported.js";
import { tupleKey } from "../output/aggregation.js";
import { AGGREGATING_FUNCTIONS, constant } from "./aggregating.js";
import { BUILT_IN_VARIABLES, builtInVariable, callSubroutine, stackText, SUBROUTINES } from "./built-ins.js";
import { checkArity, integerOf, stringOf, type Code, type Machine } from "./code.js";
import { binary, unary } from "./operators.js";
import type { Variable, Variables } from "./variables.js";

const ACTIONS = ["printf", "printa", "trace", "trunc", "clear", "normalize", "denormalize", "exit"];

/** 0 or NULL, which stands for the empty string where a string is wanted. */
function isNull(expression: Expression): boolean {
  if (expression.kind === "literal") return expression.value === 0n;
  return expression.kind === "variable" && expression.scope === "global" && expression.name === "NULL";
}

function readerAs(type: Type, code: Code): () => Value {
  if (type === "unknown") return code.run;
  return type === "string" ? stringOf(code) : integerOf(code);
}

export const STACK_FUNCTIONS = ["ustack", "jstack"];

export class ExpressionCompiler {
  /** Where the clause first asks for a stack, if it does. */
  stackUse: Position | undefined;

  constructor(
    readonly machine: Machine,
    private readonly variables: Variables,
    private readonly descriptions: readonly Description[],
  ) {}

  compile(expression: Expression): Code {
    const { at, operands } = expression;
    switch (expression.kind) {
      case "literal":
        return { at, type: expression.type, run: () => expression.value };
      case "variable":
        return this.read(expression);
      case "aggregation":
        return refuse(at, "an aggregation has no value that a script can read; print it with printa");
      case "cast":
        return this.cast(expression);
      case "unary":
        return unary(at, expression.operator, this.compile(operands[0]));
      case "binary":
        return this.binary(expression);
      case "conditional":
        return this.conditional(expression);
      case "assignment":
        return this.assignment(expression);
      case "call":
        return this.call(expression);
    }
  }

  integer(expression: Expression): () => bigint {
    return integerOf(this.compile(expression));
  }

  /** Compiles two operands that must be both integers or both strings. */
  private pair(operands: readonly Expression[]): Code[] {
    const codes = operands.map((operand) => this.compile(operand));
    if (!codes.some(({ type }) => type === "string")) return codes;
    return codes.map((code, i) =>
      isNull(operands[i]) ? { at: code.at, type: "string", run: () => "" } : code,
    );
  }

  private binary({ at, operator, operands }: ExpressionOf<"binary">): Code {
    const [left, right] = this.pair(operands);
    const tested = isNull(operands[0]) ? right : isNull(operands[1]) ? left : undefined;
    if (tested?.type === "unknown" && operator === "==") return unary(at, "!", tested);
    if (tested?.type === "unknown" && operator === "!=") return unary(at, "!", unary(at, "!", tested));
    return binary(at, operator, left, right);
  }

  private conditional({ at, operands }: ExpressionOf<"conditional">): Code {
    const condition = this.compile(operands[0]).run;
    const branches = this.pair(operands.slice(1));
    const types = branches.map((branch) => branch.type);
    const type =
      (["string", "unknown"] as const).find((each) => types.includes(each)) ?? commonType(types[0], types[1]);
    const [whenTrue, whenFalse] = branches.map((branch) => readerAs(type, branch));
    return { at, type, run: () => (condition() ? whenTrue() : whenFalse()) };
  }

  private cast({ at, type, operands }: ExpressionOf<"cast">): Code {
    const read = readerAs(type, this.compile(operands[0]));
    return { at, type, run: typeof type === "object" ? () => wrap(type, read() as bigint) : read };
  }

  private call(call: Call): Code {
    const { at, name, operands } = call;
    const subroutine = SUBROUTINES.get(name);
    if (subroutine) {
      checkArity(call, subroutine.required, subroutine.parameters.length);
      return callSubroutine(
        at,
        subroutine,
        operands.map((operand) => this.compile(operand)),
      );
    }
    if (STACK_FUNCTIONS.includes(name)) {
      checkArity(call, 0, 2);
      this.stackUse ??= at;
      const depth = operands.length > 0 ? this.integer(operands[0]) : () => 0n;
      return { at, type: "string", run: () => stackText(this.machine, Number(depth()) || Infinity) };
    }
    if (AGGREGATING_FUNCTIONS.includes(name))
      refuse(at, `${name} is assigned to an aggregation: @name = ${name}(…)`);
    if (ACTIONS.includes(name)) refuse(at, `${name} has no value, so it is a statement of its own`);
    refuseName(at, "function", name, [
      ...SUBROUTINES.keys(),
      ...STACK_FUNCTIONS,
      ...AGGREGATING_FUNCTIONS,
      ...ACTIONS,
    ]);
  }

  private read(expression: ExpressionOf<"variable">): Code {
    const { at, scope, name, operands } = expression;
    if (scope === "global" && name === "args") return this.argument(expression);
    const builtIn = scope === "global" && builtInVariable(at, name, this.machine, this.descriptions);
    if (builtIn) return operands.length === 0 ? builtIn : refuse(at, `${name} is not an array`);
    const { variable, key } = this.place(expression);
    // The type can still be unknown, because the variable's first assignment may come later in the script.
    return { at, type: variable.type ?? "unknown", run: () => variable.get(key()) };
  }

  private argument({ at, operands }: ExpressionOf<"variable">): Code {
    const index =
      operands.length === 1 ? constant(operands[0], "the index of args", (each) => this.compile(each)) : -1;
    return (
      builtInVariable(at, `arg${index}`, this.machine, this.descriptions) ??
      refuse(at, "args takes one index from 0 to 9")
    );
  }

  private place({ at, scope, name, operands }: ExpressionOf<"variable">): {
    variable: Variable;
    key: () => Value;
  } {
    const variable = this.variables.use(at, scope, name);
    if ((variable.keyCount ??= operands.length) !== operands.length) {
      refuse(at, `${quote(name)} has ${variable.keyCount} keys elsewhere, and ${operands.length} here`);
    }
    const parts = operands.map((operand) => this.compile(operand).run);
    if (scope === "self") parts.unshift(() => BigInt(this.machine.firing.thread));
    const key = parts.length > 1 ? () => tupleKey(parts.map((part) => part())) : (parts[0] ?? (() => ""));
    return { variable, key };
  }

  private assignment({
    at,
    operator,
    postfix,
    operands: [target, source],
  }: ExpressionOf<"assignment">): Code {
    if (target.kind === "aggregation")
      refuse(at, "an aggregation is assigned with =, in a statement of its own");
    if (target.kind !== "variable") refuse(at, "only a variable can be assigned");
    if (target.scope === "global" && BUILT_IN_VARIABLES.includes(target.name)) {
      refuse(target.at, `${target.name} cannot be assigned`);
    }
    const right = this.compile(source);
    const { variable, key } = this.place(target);
    const type = (variable.type ??= operator ? commonType(right.type, right.type) : right.type);

    let before: Value = 0n;
    const value = operator ? binary(at, operator, { at: target.at, type, run: () => before }, right) : right;
    const next = type === "string" && !operator && isNull(source) ? () => "" : readerAs(type, value);
    const run = (): Value => {
      const where = key();
      before = variable.get(where);
      const after = variable.set(where, next());
      return postfix ? before : after;
    };
    return { at, type, run };
  }
}
