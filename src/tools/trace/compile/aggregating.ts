// Statements of the form `@name[keys] = function(…)`.

import { nearestName } from "../../../platform/nearest.js";
import { quote, refuse } from "../language/scanner.js";
import type { Call, Expression, ExpressionOf } from "../language/syntax.js";
import type { Type } from "../language/types.js";
import { refuseName } from "../language/unsupported.js";
import { Histogram, SCALARS } from "../output/accumulators.js";
import { Aggregation, type Shape } from "../output/aggregation.js";
import { linearScale, logLinearScale, POWERS_OF_TWO } from "../output/histogram.js";
import { checkArity, Fault, integerOf, type Code } from "./code.js";

export const AGGREGATING_FUNCTIONS = [...SCALARS.keys(), "quantize", "lquantize", "llquantize"];
const MAX_LEVELS = 65535;

type Compile = (expression: Expression) => Code;

function isConstant({ kind, operands }: Expression): boolean {
  return ["literal", "unary", "binary", "cast"].includes(kind) && operands.every(isConstant);
}

/** `what` names the expression in an error. */
export function constant(expression: Expression, what: string, compile: Compile): bigint {
  if (!isConstant(expression)) refuse(expression.at, `${what} must be constant`);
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
  if (name === "llquantize") return logLinear(call, compile);
  if (name !== "lquantize") refuseName(at, "aggregating function", name, AGGREGATING_FUNCTIONS);
  checkArity(call, 3, 5);
  const [base, limit, step = 1n] = operands
    .slice(1, 4)
    .map((operand) => constant(operand, "the bounds and step of lquantize", compile));
  const levels = step > 0n ? Number((limit - base) / step) : 0;
  if (levels < 1 || levels > MAX_LEVELS) {
    refuse(at, `lquantize needs from 1 to ${MAX_LEVELS} positive steps between its lower and upper bounds`);
  }
  const scale = linearScale(base, step, levels);
  const signature = `lquantize from ${base} to ${limit} by ${step}`;
  return { signature, create: () => new Histogram(scale), weight: operands[4] };
}

function logLinear(call: Call, compile: Compile): Omit<Shape, "keyTypes"> & { weight?: Expression } {
  const { at, operands } = call;
  checkArity(call, 5, 6);
  const [factor, low, high, steps] = operands
    .slice(1, 5)
    .map((operand) => constant(operand, "the scale of llquantize", compile));
  if (factor < 2n || low < 0n || high < low || high > 63n || factor ** (high + 1n) >= 2n ** 63n)
    refuse(at, "llquantize needs a factor from 2 up, and magnitudes from low to high that fit in 64 bits");
  const divides = (order: bigint): boolean => steps >= factor ** order || factor ** order % steps === 0n;
  const orders = Array.from({ length: Number(high - low) + 1 }, (_, i) => low + BigInt(i + 1));
  if (steps < factor || steps > MAX_LEVELS || steps % factor !== 0n || !orders.every(divides))
    refuse(at, "the steps of llquantize are a multiple of its factor, and divide a power of it evenly");
  const scale = logLinearScale(factor, low, high, steps);
  const signature = `llquantize by ${factor} from ${low} to ${high} in ${steps} steps`;
  return { signature, create: () => new Histogram(scale), weight: operands[5] };
}

export function sameKeys(a: readonly Type[], b: readonly Type[]): boolean {
  const agree = (type: Type, other: Type): boolean =>
    type === "unknown" || other === "unknown" || typeof type === typeof other;
  return a.length === b.length && a.every((type, i) => agree(type, b[i]));
}

export class Aggregations {
  /** The aggregations, in the order in which the script's text first assigns them. */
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
