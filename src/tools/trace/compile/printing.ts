// `printf` and `printa`. Formats are checked against their arguments before anything runs.

import { refuse } from "../language/scanner.js";
import type { Call, Expression } from "../language/syntax.js";
import { INT64 } from "../language/types.js";
import { defaultLine, sortedLines, type Aggregation, type Line, type Order } from "../output/aggregation.js";
import {
  formatInteger,
  formatString,
  MAX_WIDTH,
  parseFormat,
  type Conversion,
  type Layout,
} from "../output/format.js";
import { sameKeys, type Aggregations } from "./aggregating.js";
import { Fault, integerOf, stringOf, type Code } from "./code.js";

type Text = () => string;

function formatIn(expression: Expression): (string | Conversion)[] {
  if (expression.kind === "literal" && typeof expression.value === "string") {
    return parseFormat(expression.value, expression.at);
  }
  refuse(expression.at, "expected a format in double quotes");
}

function sizeOf(size: number | "*", nextArgument: () => Code): () => number {
  if (size !== "*") return () => size;
  const code = nextArgument();
  const read = integerOf(code);
  return () => {
    const value = Number(read());
    if (Math.abs(value) > MAX_WIDTH) throw new Fault(code.at, `a width or precision is at most ${MAX_WIDTH}`);
    return value;
  };
}

function convert({ flags, letter, bits, ...sizes }: Conversion, nextArgument: () => Code): Text {
  const width = sizeOf(sizes.width, nextArgument);
  const precision = sizeOf(sizes.precision ?? -1, nextArgument);
  const layout = (): Layout => ({ flags, letter, bits, width: width(), precision: precision() });
  const code = nextArgument();
  if (letter === "s") {
    const read = stringOf(code);
    return () => formatString(layout(), read());
  }
  const read = integerOf(code);
  return () => formatInteger(layout(), read(), code.type);
}

function join(parts: readonly (string | Conversion)[], compile: (conversion: Conversion) => Text): Text {
  const texts = parts.map((part) => (typeof part === "string" ? () => part : compile(part)));
  return () => texts.reduce((all, text) => all + text(), "");
}

export function printf(
  { at, operands: [format, ...rest] }: Call,
  compile: (expression: Expression) => Code,
): Text {
  const args = rest.map(compile);
  const nextArgument = (): Code =>
    args.shift() ?? refuse(at, "printf has fewer arguments than its format needs");
  const text = join(formatIn(format), (conversion) =>
    conversion.aggregated ? refuse(format.at, "%@ is for printa") : convert(conversion, nextArgument),
  );
  if (args.length > 0) refuse(args[0].at, "the format has no conversion for this argument");
  return text;
}

/** Plain conversions take the keys in turn, and those with `@` the values. The last value can repeat. */
function lineFormat(format: Expression, aggregations: readonly Aggregation[]): (line: Line) => string {
  const { at } = format;
  const { keyTypes } = aggregations[0].shape;
  let line: Line;
  let [keys, results] = [0, 0];
  const nextKey = (): Code => {
    const i = keys++;
    const type =
      keyTypes[i] ?? refuse(at, "the aggregation has fewer keys than the format needs; %@d prints its value");
    return { at, type, run: () => line.keys[i] };
  };
  const text = join(formatIn(format), (conversion) => {
    if (!conversion.aggregated) return convert(conversion, nextKey);
    if (conversion.width === "*" || conversion.precision === "*") refuse(at, "%@ takes no *");
    const i = Math.min(results++, aggregations.length - 1);
    const number = convert(conversion, () => ({ at, type: INT64, run: () => line.results[i] }));
    return () => (typeof line.results[i] === "string" ? line.results[i] : number());
  });
  return (next) => {
    line = next;
    return text();
  };
}

export function printa({ operands }: Call, all: Aggregations, order: Order): Text {
  const format = operands[0].kind === "aggregation" || operands.length === 1 ? undefined : operands[0];
  const names = operands.slice(format ? 1 : 0);
  const aggregations = names.map((name) => all.find(name));
  const { keyTypes } = aggregations[0].shape;
  const misfit = aggregations.findIndex(({ shape }) => !sameKeys(shape.keyTypes, keyTypes));
  if (misfit >= 0) refuse(names[misfit].at, "aggregations that are printed together need the same keys");

  const print = format ? lineFormat(format, aggregations) : (line: Line) => defaultLine(line, keyTypes);
  return () => {
    const text = sortedLines(aggregations, order).map(print).join("");
    for (const aggregation of aggregations) aggregation.printed = true;
    return format ? text : `\n${text}`;
  };
}
