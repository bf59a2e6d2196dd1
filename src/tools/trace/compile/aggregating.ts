// Statements of the form `@name[keys] = function(…)`.

import { nearestName } from "../../../platform/nearest.js";
import { quote, refuse } from "../language/scanner.js";
import type { Call, Expression, ExpressionOf } from "../language/syntax.js";
import type { Type } from "../language/types.js";
import { Histogram, SCALARS } from "../output/accumulators.js";
import { Aggregation, type Shape } from "../output/aggregation.js";
import { linearScale, POWERS_OF_TWO } from "../output/histogram.js";
import { checkArity, Fault, integerOf, type Code } from "./code.js";

export const AGGREGATING_FUNCTIONS = [...SCALARS.keys(), "quantize", "lquantize"];
const MAX_LEVELS = 65535;

type Compile = (expression: Expression) => Code;

function isConstant({ kind, operands }: Expression): boolean {
  return ["literal", "unary", "binary", "cast"].includes(kind) && operands.every(isConstant);
}

function constant(expression: Expression, compile: Compile): bigint {
  if (!isConstant(expression)) refuse(expression.at, "the bounds and step of lquantize are constants");
  try {
    return integerOf(compile(expression))();
  } catch (error) {
    if (error instanceof Fault) refuse(error.at, error.message);
    throw error;
  }
}

function functionOf(call: Call, compile: Compile): Omit<Shape, "keyTypes"> & { weight?: Expression } {
  const { at, name, operands } = call;
  const scalar = SCALARS.get(name);
  if (scalar) {
    checkArity(call, name === "count" ? 0 : 1);
    return { signature: name, create: scalar };
  }
  if (name === "quantize") {
    checkArity(call, 1, 2);
    return { signature: name, create: () => new Histogram(POWERS_OF_TWO), weight: operands[1] };
  }
  if (name !== "lquantize") {
    refuse(
      at,
      `unknown aggregating function ${quote(name)}; the nearest is "${nearestName(name, AGGREGATING_FUNCTIONS)}"`,
    );
  }
  checkArity(call, 3, 5);
  const [base, limit, step = 1n] = operands.slice(1, 4).map((operand) => constant(operand, compile));
  const levels = step > 0n ? Number((limit - base) / step) : 0;
  if (levels < 1 || levels > MAX_LEVELS) {
    refuse(at, `lquantize needs from 1 to ${MAX_LEVELS} positive steps between its lower and upper bounds`);
  }
  const scale = linearScale(base, step, levels);
  const signature = `lquantize from ${base} to ${limit} by ${step}`;
  return { signature, create: () => new Histogram(scale), weight: operands[4] };
}

export function sameKeys(a: readonly Type[], b: readonly Type[]): boolean {
  const agree = (type: Type, other: Type): boolean =>
    type === "unknown" || other === "unknown" || typeof type === typeof other;
  return a.length === b.length && a.every((type, i) => agree(type, b[i]));
}

export class Aggregations {
  /** In the order of their first assignments in the text. */
  readonly byName = new Map<string, Aggregation>();

  assign(target: ExpressionOf<"aggregation">, call: Expression, compile: Compile): () => void {
    if (call.kind !== "call")
      refuse(call.at, "an aggregation is assigned an aggregating function, such as count()");
    const { weight: weightExpression, ...kind } = functionOf(call, compile);
    const keys = target.operands.map(compile);
    const aggregation = this.define(target, { ...kind, keyTypes: keys.map(({ type }) => type) });
    const [value, weight] = [call.operands[0], weightExpression].map((operand) =>
      operand ? integerOf(compile(operand)) : () => 1n,
    );
    return () => {
      // A fault must not leave an empty row.
      const [tuple, amount, times] = [keys.map((key) => key.run()), value(), weight()];
      aggregation.at(tuple).add(BigInt.asIntN(64, amount), times);
    };
  }

  /** Call it once every assignment has been compiled. */
  find(expression: Expression): Aggregation {
    if (expression.kind !== "aggregation" || expression.operands.length > 0) {
      refuse(expression.at, "expected the name of an aggregation, with no keys");
    }
    const { at, name } = expression;
    const nearest = nearestName(name, this.byName.keys());
    return (
      this.byName.get(name) ??
      refuse(at, `${quote(name)} is never assigned${nearest ? `; the nearest is ${quote(nearest)}` : ""}`)
    );
  }

  private define({ at, name }: ExpressionOf<"aggregation">, shape: Shape): Aggregation {
    const aggregation = this.byName.get(name) ?? new Aggregation(shape);
    this.byName.set(name, aggregation);
    const { signature, keyTypes } = aggregation.shape;
    if (signature !== shape.signature) refuse(at, `${quote(name)} is already a ${signature}`);
    if (!sameKeys(keyTypes, shape.keyTypes)) refuse(at, `${quote(name)} has other keys elsewhere`);
    return aggregation;
  }
}
