// Which functions call which. Only those during which a collection can happen have to show their pointers to the
// collector.

import type binaryen from "binaryen";
import type { Editor } from "./editor.js";

export class CallGraph {
  private readonly callees = new Map<string, Set<string>>();
  /** The functions that may collect whatever their direct callees do. */
  private readonly opaque = new Set<string>();
  /** The functions during which a collection can happen. */
  readonly collecting: Set<string>;

  /**
   * An import may collect, or call back into the module, unless `isHarmless` vouches for it. So may any indirect call,
   * and any instruction that is not understood here.
   */
  constructor(editor: Editor, isHarmless: (imported: binaryen.FunctionInfo) => boolean) {
    const functions = editor.functions();
    const callers = new Map(functions.map(({ name }) => [name, new Set<string>()]));
    for (const info of functions) {
      const { name, body } = info;
      const callees = new Set<string>();
      this.callees.set(name, callees);
      if (!body && !isHarmless(info)) this.opaque.add(name);
      editor.walk(body, (kind, expression) => {
        if (kind === "Call") callees.add(expression.target as string);
        else if (kind === "CallIndirect" || kind === undefined) this.opaque.add(name);
        return undefined;
      });
      for (const callee of callees) callers.get(callee)?.add(name);
    }
    this.collecting = new Set(this.opaque);
    // Iterating over a set also reaches what is added on the way.
    for (const name of this.collecting)
      for (const caller of callers.get(name) ?? []) this.collecting.add(caller);
  }

  /** Also true of a function that cannot collect at all. */
  collectsOnlyThrough(name: string, callee: string): boolean {
    const callees = [...(this.callees.get(name) ?? [])];
    return !this.opaque.has(name) && callees.every((each) => each === callee || !this.collecting.has(each));
  }

  isRecursive(name: string): boolean {
    const reached = new Set(this.callees.get(name));
    for (const each of reached) for (const callee of this.callees.get(each) ?? []) reached.add(callee);
    return reached.has(name);
  }
}
