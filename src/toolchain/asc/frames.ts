// The compiler gives a shadow stack frame to nearly every function that handles an object, getters and setters
// included. Many of them can reach a collection only through the slow path of their own allocations, or not at all.
// Such a function keeps its slots in locals instead, and makes its frame only around that slow path. Every collection
// still sees the stack that it would have seen.

import type binaryen from "binaryen";
import { SLOT_SIZE } from "../../abi/object.js";
import { HOST_MODULE } from "../../compiled/module.js";
import { CallGraph } from "../call-graph.js";
import type { Editor } from "../editor.js";
import { NEW_SLOWLY } from "./inline.js";

type Ref = binaryen.ExpressionRef;

const STACK_POINTER = "~lib/memory/__stack_pointer";
const STACK_CHECK = "~stack_check";

/** `abort` may do anything, but the functions that called it never go on. */
const HARMLESS_IMPORTS = new Set([
  "env.abort",
  ...["freeUnmanaged", "remember", "report", "pin", "unpin"].map((name) => `${HOST_MODULE}.${name}`),
]);

export function deferFrames(editor: Editor): void {
  const graph = new CallGraph(editor, ({ module, base }) => HARMLESS_IMPORTS.has(`${module}.${base}`));
  for (const { name, body } of editor.functions()) {
    if (!hasFrame(editor, body) || !graph.collectsOnlyThrough(name, NEW_SLOWLY)) continue;
    frameSlowPaths(editor, name, moveSlotsToLocals(editor, name));
    // Without its frame, a recursive function may be short enough for -O3 to inline it into itself, which doubles its
    // calls in each round until the build hangs.
    if (!graph.isRecursive(name)) continue;
    editor.binaryen.setPassArgument("no-inline", name);
    editor.module.runPasses(["no-inline"]);
  }
}

/** A frame's function begins with a block that lowers the stack pointer and then checks it. */
function hasFrame(editor: Editor, body: Ref): boolean {
  const childOf = (ref: Ref, index: number): Ref =>
    (ref && editor.kindOf(ref) === "Block" && editor.childrenOf(ref)[index]) || 0;
  const check = childOf(childOf(body, 0), 1);
  return check !== 0 && editor.kindOf(check) === "Call" && editor.wrap(check).target === STACK_CHECK;
}

/** Returns the locals that stand for the slots. */
function moveSlotsToLocals(editor: Editor, name: string): number[] {
  const { binaryen, module } = editor;
  const slots = new Map<unknown, number>();
  const isStackPointer = (ref: unknown): boolean =>
    editor.kindOf(ref as Ref) === "GlobalGet" && editor.wrap(ref as Ref).name === STACK_POINTER;

  editor.rewrite(name, (kind, expression) => {
    // Stores of eight bytes only clear a new frame, and locals start as zero.
    if (kind === "Store" && isStackPointer(expression.ptr) && expression.bytes === SLOT_SIZE) {
      if (!slots.has(expression.offset)) slots.set(expression.offset, editor.addLocal(name, binaryen.i32));
      return module.local.set(slots.get(expression.offset) as number, expression.value as Ref);
    }
    const isBookkeeping =
      (kind === "GlobalSet" && expression.name === STACK_POINTER) ||
      (kind === "Store" && isStackPointer(expression.ptr)) ||
      (kind === "MemoryFill" && isStackPointer(expression.dest)) ||
      (kind === "Call" && expression.target === STACK_CHECK);
    return isBookkeeping ? module.nop() : undefined;
  });
  return [...slots.values()];
}

function frameSlowPaths(editor: Editor, name: string, slots: readonly number[]): void {
  const { module } = editor;
  const { i32, none } = editor.binaryen;
  const top = (): Ref => module.global.get(STACK_POINTER, i32);
  const moveTop = (count: number): Ref =>
    module.global.set(STACK_POINTER, module.i32.add(top(), module.i32.const(count * SLOT_SIZE)));
  const framed = new Set<Ref>();

  editor.rewrite(name, (kind, call) => {
    if (kind !== "Call" || call.target !== NEW_SLOWLY || framed.has(call.valueOf())) return undefined;
    framed.add(call.valueOf());
    const result = editor.addLocal(name, i32);
    const steps = [
      moveTop(-slots.length),
      module.call(STACK_CHECK, [], none),
      ...slots.map((slot, index) =>
        module.i32.store(index * SLOT_SIZE, SLOT_SIZE, top(), module.local.get(slot, i32)),
      ),
      module.local.set(result, call.valueOf()),
      moveTop(slots.length),
      module.local.get(result, i32),
    ];
    return module.block(null, steps, i32);
  });
}
