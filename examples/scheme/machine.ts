// The evaluator: a loop, with its stack of frames in the heap. A tail call pushes no frame, recursion is limited
// only by the heap, and since a frame never changes, a continuation is just a reference to one.
//
// Each step returns the node to evaluate next, or undefined once `value` is ready for the top frame.

import type { Ref } from "sgen-gc";
import type { Compiler, Compound, Lambda, Node, Simple, Variable } from "./compiler.js";
import type { Globals } from "./globals.js";
import type { Objects } from "./objects.js";
import { print } from "./printer.js";
import type { SchemeProbes } from "./probes.js";
import { Registers } from "./registers.js";
import {
  FALSE,
  isPrimitive,
  NIL,
  payloadOf,
  primitive,
  SchemeError,
  UNSPECIFIED,
  type Value,
} from "./values.js";

type Next = Node | undefined;

interface Arity {
  readonly min: number;
  readonly max: number;
}

/** It finds its arguments in the registers, and leaves its result there. */
interface Builtin extends Arity {
  readonly name: string;
  enter(registers: Registers): Next;
}

export class Machine {
  /** Set by the collector's callback. The program may never return to the event loop, so the machine runs them. */
  finalizersPending = false;
  private r = new Registers();
  private readonly builtins: Builtin[] = [];

  constructor(
    private readonly objects: Objects,
    private readonly compiler: Compiler,
    private readonly globals: Globals,
    private readonly probes: SchemeProbes,
    /** The registers of each evaluation under way: the program's, then those of a will that interrupted it. */
    private readonly active: Registers[],
  ) {}

  /** The two primitives that need the registers. */
  defineControl(): void {
    this.install({ name: "apply", min: 2, max: Infinity, enter: (r) => this.applyToList(r) });
    this.install({ name: "call/cc", min: 1, max: 1, enter: (r) => this.callWithContinuation(r) });
  }

  /** `body` gets copies of the arguments, which go stale if it allocates. */
  definePrimitive(name: string, arity: Arity, body: (...args: Value[]) => Value): void {
    const enter = (r: Registers): Next => {
      r.value = body(...r.args);
      return undefined;
    };
    this.install({ name, ...arity, enter });
  }

  execute(node: Node): Value {
    return this.loop(() => node);
  }

  callThunk(thunk: Value): Value {
    return this.loop(() => {
      this.r.value = thunk;
      return this.apply();
    });
  }

  private install(builtin: Builtin): void {
    this.globals.set(this.globals.indexOf(builtin.name), primitive(this.builtins.push(builtin) - 1));
  }

  private loop(first: () => Next): Value {
    const caller = this.r;
    const r = (this.r = new Registers());
    this.active.push(r);
    try {
      let next = first();
      while (next !== undefined || r.frame !== 0) {
        // Between steps everything is in the registers. One will does not interrupt another.
        if (this.finalizersPending && this.active.length === 1) {
          this.finalizersPending = false;
          this.objects.heap.runFinalizers();
        }
        next = next === undefined ? this.resume() : this.evaluate(next);
      }
      return r.value;
    } finally {
      this.active.pop();
      this.r = caller;
    }
  }

  private evaluate(node: Node): Next {
    if (!("parts" in node)) {
      this.r.value = this.valueOf(node);
      return undefined;
    }
    this.r.operands = NIL;
    return node.kind === "call" ? this.continueCall(node, 0) : this.descend(node, 0);
  }

  private valueOf(node: Simple): Value {
    const { m } = this.objects;
    const { Closure } = this.objects.types;
    switch (node.kind) {
      case "immediate":
        return node.value;
      case "literal":
        return m.deref(node.handle);
      case "lambda": {
        const closure = m.alloc(Closure);
        Closure.set.environment(closure, this.r.environment);
        Closure.set.lambda(closure, node.id);
        return closure;
      }
      default:
        return this.load(node);
    }
  }

  /** Pushes a frame that waits for one part of `node`, and returns that part. */
  private descend(node: Compound, part: number): Next {
    const { r } = this;
    const { Frame } = this.objects.types;
    const frame = this.objects.m.alloc(Frame);
    Frame.set.next(frame, r.frame);
    Frame.set.environment(frame, r.environment);
    Frame.set.operands(frame, r.operands);
    Frame.set.node(frame, node.id);
    Frame.set.part(frame, part);
    r.frame = frame;
    return node.parts[part];
  }

  /** Pops a frame, and gives it the value. */
  private resume(): Next {
    const { r } = this;
    const { Frame } = this.objects.types;
    const node = this.compiler.nodes[Frame.get.node(r.frame)] as Compound;
    const following = Frame.get.part(r.frame) + 1;
    r.environment = Frame.get.environment(r.frame);
    r.operands = Frame.get.operands(r.frame);
    r.frame = Frame.get.next(r.frame);

    if (node.kind === "call") {
      r.operands = this.objects.cons(r.value, r.operands);
      return this.continueCall(node, following);
    }
    const result = r.value;
    r.value = UNSPECIFIED;
    if ("target" in node) {
      this.store(node.target, result, node.kind === "define");
      return undefined;
    }
    if (node.kind === "if") return node.parts.at(result === FALSE ? 2 : 1);
    return following === node.parts.length - 1 ? node.parts[following] : this.descend(node, following);
  }

  private continueCall(node: Compound, from: number): Next {
    const { r, objects } = this;
    for (let index = from; index < node.parts.length; index++) {
      const part = node.parts[index];
      if ("parts" in part) return this.descend(node, index);
      r.value = this.valueOf(part);
      r.operands = objects.cons(r.value, r.operands);
    }
    r.operands = this.spread(r.operands);
    r.value = r.args.pop() as Value;
    r.args.reverse();
    return this.apply();
  }

  /** Adds a list's items to `args`. Returns what the list ends in. */
  private spread(list: Value): Value {
    const { m } = this.objects;
    const { Pair } = this.objects.types;
    for (; m.is(list, Pair); list = Pair.get.cdr(list)) this.r.args.push(Pair.get.car(list));
    return list;
  }

  /** Calls `value` on `args`. */
  private apply(): Next {
    const { r, objects } = this;
    const { Closure, Continuation } = objects.types;
    let next: Next;
    if (isPrimitive(r.value)) {
      const builtin = this.builtins[payloadOf(r.value)];
      checkArity(builtin.name, builtin, r.args.length);
      next = builtin.enter(r);
    } else if (objects.m.is(r.value, Closure)) {
      next = this.enterClosure(this.compiler.nodes[Closure.get.lambda(r.value)] as Lambda);
    } else if (objects.m.is(r.value, Continuation)) {
      r.frame = Continuation.get.frame(r.value);
      r.value = r.args.at(0) ?? UNSPECIFIED;
    } else {
      throw new SchemeError(`${print(objects, r.value)} is not a procedure`);
    }
    r.args = [];
    return next;
  }

  private enterClosure({ name, required, hasRest, variables, body }: Lambda): Next {
    const { r, objects } = this;
    const { Closure, Environment } = objects.types;
    checkArity(name, { min: required, max: hasRest ? Infinity : required }, r.args.length);
    this.probes["procedure-entry"](name);
    if (hasRest) r.args[required] = objects.list(r.args.splice(required));
    r.environment = objects.m.allocArray(Environment, variables);
    Environment.set.parent(r.environment, Closure.get.environment(r.value as Ref<"Closure">));
    r.args.forEach((arg, index) => Environment.set.variable(r.environment, index, arg));
    return body;
  }

  private applyToList(r: Registers): Next {
    if (this.spread(r.args.pop() as Value) !== NIL)
      throw new SchemeError("the last argument of apply is not a list");
    r.value = r.args.shift() as Value;
    return this.apply();
  }

  private callWithContinuation(r: Registers): Next {
    const { Continuation } = this.objects.types;
    r.value = r.args[0];
    r.args = [this.objects.wrap(Continuation, Continuation.set.frame, r.frame)];
    return this.apply();
  }

  private environmentOf({ depth }: Variable): Ref<"Environment"> {
    const { Environment } = this.objects.types;
    let { environment } = this.r;
    for (let i = 0; i < depth; i++) environment = Environment.get.parent(environment);
    return environment;
  }

  private load(variable: Variable): Value {
    const value =
      variable.kind === "global"
        ? this.globals.get(variable.index)
        : this.objects.types.Environment.get.variable(this.environmentOf(variable), variable.index);
    if (value === 0) throw new SchemeError(`${variable.name} is not defined`);
    return value;
  }

  private store(variable: Variable, value: Value, defining: boolean): void {
    if (!defining) this.load(variable);
    if (variable.kind === "global") this.globals.set(variable.index, value);
    else this.objects.types.Environment.set.variable(this.environmentOf(variable), variable.index, value);
  }
}

function checkArity(name: string, { min, max }: Arity, given: number): void {
  if (given >= min && given <= max) return;
  const wanted = min === max ? min : given < min ? `at least ${min}` : `at most ${max}`;
  throw new SchemeError(`wrong number of arguments to ${name}: expected ${wanted}, got ${given}`);
}
