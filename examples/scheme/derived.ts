// The derived forms, each rewritten into simpler ones.

import { isDotted, type Datum } from "./reader.js";
import { SchemeError } from "./values.js";

/** Names that the reader cannot produce, so that a rewrite captures none of the program's. */
const TEMPORARY = "(temporary)";
const LOOP = "(loop)";
const NOTHING: Datum = ["if", false, false];

/** The parts of a list that must have from `min` to `max` of them. */
export function partsOf(keyword: string, datum: Datum | undefined, min: number, max = Infinity): Datum[] {
  if (Array.isArray(datum) && datum.length >= min && datum.length <= max) return datum;
  throw new SchemeError(`malformed ${keyword}`);
}

function bindingsOf(keyword: string, datum: Datum | undefined, maxParts = 2): Datum[][] {
  return partsOf(keyword, datum, 0).map((binding) => partsOf(keyword, binding, 2, maxParts));
}

function expandLet(operands: Datum[]): Datum {
  const name = typeof operands[0] === "string" ? operands[0] : undefined;
  const [bindingList, ...body] = partsOf("let", operands.slice(name ? 1 : 0), 2);
  const bindings = bindingsOf("let", bindingList);
  const lambda = ["lambda", bindings.map(([variable]) => variable), ...body];
  return [name ? ["letrec", [[name, lambda]], name] : lambda, ...bindings.map(([, value]) => value)];
}

function expandLetStar([bindingList, ...body]: Datum[]): Datum {
  const [first, ...rest] = bindingsOf("let*", bindingList);
  return rest.length === 0 ? ["let", bindingList, ...body] : ["let", [first], ["let*", rest, ...body]];
}

function expandLetrec([bindingList, ...body]: Datum[]): Datum {
  return ["let", [], ...bindingsOf("letrec", bindingList).map((binding) => ["define", ...binding]), ...body];
}

function expandAnd([first = true, ...rest]: Datum[]): Datum {
  return rest.length === 0 ? first : ["if", first, ["and", ...rest], false];
}

function expandOr([first = false, ...rest]: Datum[]): Datum {
  return rest.length === 0
    ? first
    : ["let", [[TEMPORARY, first]], ["if", TEMPORARY, TEMPORARY, ["or", ...rest]]];
}

function expandCond([clause, ...clauses]: Datum[]): Datum {
  if (clause === undefined) return NOTHING;
  const [test, ...body] = partsOf("cond", clause, 1);
  const otherwise = ["cond", ...clauses];
  if (test === "else") return ["begin", ...body];
  if (body.length === 0) return ["or", test, otherwise];
  if (body[0] !== "=>") return ["if", test, ["begin", ...body], otherwise];
  const [, receiver] = partsOf("cond", body, 2, 2);
  return ["let", [[TEMPORARY, test]], ["if", TEMPORARY, [receiver, TEMPORARY], otherwise]];
}

function expandCase(operands: Datum[]): Datum {
  const [key, ...clauses] = partsOf("case", operands, 1);
  const tests = clauses.map((clause) => {
    const [choices, ...body] = partsOf("case", clause, 2);
    return [choices === "else" ? choices : ["memv", TEMPORARY, ["quote", choices]], ...body];
  });
  return ["let", [[TEMPORARY, key]], ["cond", ...tests]];
}

function expandDo([bindingList, exit, ...body]: Datum[]): Datum {
  const bindings = bindingsOf("do", bindingList, 3);
  const [test, ...results] = partsOf("do", exit, 1);
  const again = [LOOP, ...bindings.map(([variable, , step = variable]) => step)];
  const loop = ["if", test, ["begin", NOTHING, ...results], ["begin", ...body, again]];
  return ["let", LOOP, bindings.map((binding) => binding.slice(0, 2)), loop];
}

function expandWhen(operands: Datum[]): Datum {
  const [test, ...body] = partsOf("when", operands, 2);
  return ["if", test, ["begin", ...body]];
}

function expandUnless(operands: Datum[]): Datum {
  const [test, ...body] = partsOf("unless", operands, 2);
  return ["if", test, NOTHING, ["begin", ...body]];
}

function template(datum: Datum): Datum {
  const prepend = (tail: Datum, item: Datum): Datum =>
    Array.isArray(item) && item[0] === "unquote-splicing"
      ? ["append", partsOf(",@", item, 2, 2)[1], tail]
      : ["cons", template(item), tail];
  if (isDotted(datum)) return datum.items.reduceRight(prepend, template(datum.tail));
  if (typeof datum === "object" && "items" in datum) return ["list->vector", template(datum.items)];
  if (!Array.isArray(datum) || datum.length === 0) return ["quote", datum];
  if (datum[0] === "quasiquote") throw new SchemeError("quasiquotes do not nest");
  return datum[0] === "unquote" ? partsOf(",", datum, 2, 2)[1] : prepend(template(datum.slice(1)), datum[0]);
}

export const DERIVED = new Map<Datum, (operands: Datum[]) => Datum>([
  ["let", expandLet],
  ["let*", expandLetStar],
  ["letrec", expandLetrec],
  ["and", expandAnd],
  ["or", expandOr],
  ["cond", expandCond],
  ["case", expandCase],
  ["do", expandDo],
  ["when", expandWhen],
  ["unless", expandUnless],
  ["quasiquote", (operands) => template(partsOf("quasiquote", operands, 1, 1)[0])],
]);
