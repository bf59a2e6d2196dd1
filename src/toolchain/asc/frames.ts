// The compiler gives a shadow stack frame to nearly every function that handles an object, getters and setters
// included. A function that cannot reach a collection has no use for one, so this takes those frames out again. Every
// collection still sees the stack that it would have seen.

import type binaryen from "binaryen";
import { HOST_MODULE } from "../../compiled/module.js";
import { findCollectingFunctions, functionsOf } from "../call-graph.js";
import { Expressions } from "../expressions.js";
import type { Binaryen, Visit } from "../expressions.js";

const STACK_POINTER = "~lib/memory/__stack_pointer";
const STACK_CHECK = "~stack_check";

/** `abort` may do anything, but the functions that called it never go on. */
const HARMLESS_IMPORTS = new Set([
  "env.abort",
  ...["freeUnmanaged", "remember", "report", "pin", "unpin"].map((name) => `${HOST_MODULE}.${name}`),
]);

export function removeIdleFrames(binaryen: Binaryen, module: binaryen.Module): void {
  const expressions = new Expressions(binaryen);
  const collecting = findCollectingFunctions(binaryen, module, (from, name) =>
    HARMLESS_IMPORTS.has(`${from}.${name}`),
  );
  const isStackPointer = (ref: unknown): boolean =>
    expressions.kindOf(ref as number) === "GlobalGet" &&
    expressions.wrap(ref as number).name === STACK_POINTER;

  const removeFrameAccess: Visit = (kind, expression) => {
    if (kind === "Store" && isStackPointer(expression.ptr)) return module.drop(expression.value as number);
    const isBookkeeping =
      (kind === "GlobalSet" && expression.name === STACK_POINTER) ||
      (kind === "MemoryFill" && isStackPointer(expression.dest)) ||
      (kind === "Call" && expression.target === STACK_CHECK);
    return isBookkeeping ? module.nop() : undefined;
  };

  /** A frame's function begins with a block that lowers the stack pointer and then checks it. */
  const hasFrame = (body: binaryen.ExpressionRef): boolean => {
    const childOf = (ref: number, index: number): number =>
      (ref && expressions.kindOf(ref) === "Block" && (expressions.wrap(ref).children as number[])[index]) ||
      0;
    const check = childOf(childOf(body, 0), 1);
    return (
      check !== 0 && expressions.kindOf(check) === "Call" && expressions.wrap(check).target === STACK_CHECK
    );
  };

  for (const { name, body } of functionsOf(binaryen, module)) {
    if (!collecting.has(name) && hasFrame(body)) expressions.walk(body, removeFrameAccess);
  }
}
