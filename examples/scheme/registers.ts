// The machine's registers. They are plain JS fields, which the client's `roots` callback reports, so they stay
// good across an allocation without being pushed.

import type { Ref, RootVisitor } from "sgen-gc";
import { NIL, type Value } from "./values.js";

export class Registers {
  value: Value = 0;
  environment: Ref<"Environment"> = 0;
  /** What is left to do: a chain of frames that ends in 0. */
  frame: Ref<"Frame"> = 0;
  /** The parts of a call evaluated so far, as a list, last first. */
  operands: Value = NIL;
  /** The arguments of the procedure being entered, which is in `value`. */
  args: Value[] = [];

  trace(visitor: RootVisitor): void {
    this.value = visitor.trace(this.value);
    this.environment = visitor.trace(this.environment);
    this.frame = visitor.trace(this.frame);
    this.operands = visitor.trace(this.operands);
    for (let i = 0; i < this.args.length; i++) this.args[i] = visitor.trace(this.args[i]);
  }
}
