// Copies the runtime's `__new` into each of its callers. The compiler ignores `@inline` on the calls that it makes
// itself, and its optimizer finds the function too long.

import type binaryen from "binaryen";
import type { Editor } from "../editor.js";
import { RUNTIME_PATH } from "./runtime.js";

const NEW = `${RUNTIME_PATH}allocate/__new`;
/** The one call in `__new` that may collect. */
export const NEW_SLOWLY = `${RUNTIME_PATH}allocate/newSlowly`;

export function inlineAllocation(editor: Editor): void {
  const { binaryen, module } = editor;
  const functions = editor.functions();
  const callee = functions.find(({ name }) => name === NEW);
  if (!callee) return;
  const types = [...binaryen.expandType(callee.params), ...callee.vars];
  let copies = 0;

  const copyInto = (caller: string, operands: readonly binaryen.ExpressionRef[]): binaryen.ExpressionRef => {
    const locals = types.map((type) => editor.addLocal(caller, type));
    const exit = `__new|${copies++}`;
    const body = editor.walk(module.copyExpression(callee.body), (kind, expression) => {
      if (kind === "Return") return module.br(exit, 0, expression.value as binaryen.ExpressionRef);
      if (kind === "LocalGet" || kind === "LocalSet")
        Reflect.set(expression, "index", locals[expression.index as number]);
      // Labels have to be unique in their function.
      if ((kind === "Block" || kind === "Break") && expression.name)
        Reflect.set(expression, "name", `${exit}|${expression.name}`);
      return undefined;
    });
    return module.block(
      exit,
      [...operands.map((operand, i) => module.local.set(locals[i], operand)), body],
      binaryen.i32,
    );
  };

  for (const { name, body } of functions) {
    if (!body) continue;
    editor.rewrite(name, (kind, call) =>
      kind === "Call" && call.target === NEW ? copyInto(name, call.operands as number[]) : undefined,
    );
  }
}
