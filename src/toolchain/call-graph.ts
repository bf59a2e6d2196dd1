// Finds the functions during which a collection can happen. No other function has to show its pointers to the
// collector.

import type binaryen from "binaryen";
import { Expressions } from "./expressions.js";
import type { Binaryen } from "./expressions.js";

export function functionsOf(binaryen: Binaryen, module: binaryen.Module): binaryen.FunctionInfo[] {
  return Array.from({ length: module.getNumFunctions() }, (_, index) =>
    binaryen.getFunctionInfo(module.getFunctionByIndex(index)),
  );
}

/**
 * Returns their names. An import may collect, or call back into the module, unless `isHarmless` vouches for it. So may
 * any indirect call, and any instruction that is not understood here.
 */
export function findCollectingFunctions(
  binaryen: Binaryen,
  module: binaryen.Module,
  isHarmless: (module: string, name: string) => boolean,
): Set<string> {
  const expressions = new Expressions(binaryen);
  const collecting = new Set<string>();
  const functions = functionsOf(binaryen, module);
  const callers = new Map(functions.map(({ name }) => [name, new Set<string>()]));

  for (const { name, body, module: from, base } of functions) {
    if (!body) {
      if (!isHarmless(from ?? "", base ?? "")) collecting.add(name);
      continue;
    }
    expressions.walk(module.block(null, [body], binaryen.auto), (kind, expression) => {
      if (kind === "Call") callers.get(expression.target as string)?.add(name);
      else if (kind === "CallIndirect" || kind === undefined) collecting.add(name);
      return undefined;
    });
  }
  // Iterating over a set also reaches what is added on the way.
  for (const name of collecting) for (const caller of callers.get(name) ?? []) collecting.add(caller);
  return collecting;
}
