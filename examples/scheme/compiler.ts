// Turns a datum into a tree of nodes, with each variable resolved to its place. Code stays in JS and is never
// freed: frames and closures in the heap refer to a node by its number, and a node holds a literal by a handle.

import type { Handle } from "sgen-gc";
import { DERIVED, partsOf } from "./derived.js";
import type { Globals } from "./globals.js";
import type { Objects } from "./objects.js";
import { isDotted, type Datum } from "./reader.js";
import type { Symbols } from "./symbols.js";
import { boolean, character, isObject, NIL, SchemeError, UNSPECIFIED, type Value } from "./values.js";

/** A local variable is `depth` environments out. */
export interface Variable {
  readonly kind: "local" | "global";
  readonly name: string;
  readonly depth: number;
  readonly index: number;
}

export interface Lambda {
  readonly kind: "lambda";
  readonly id: number;
  readonly name: string;
  readonly required: number;
  readonly hasRest: boolean;
  /** Parameters, then internal definitions. */
  readonly variables: number;
  readonly body: Node;
}

/** Needs no frame to evaluate. */
export type Simple =
  { kind: "immediate"; value: Value } | { kind: "literal"; handle: Handle } | Variable | Lambda;

export type Compound = { readonly id: number; readonly parts: readonly Node[] } & (
  | { readonly kind: "if" | "sequence" | "call" }
  | { readonly kind: "define" | "set!"; readonly target: Variable }
);

export type Node = Simple | Compound;

/** The names in each environment, innermost first. */
type Scope = readonly (readonly string[])[];

const CORE = new Set<Datum>(["quote", "if", "begin", "lambda", "define", "set!"]);

export class Compiler {
  readonly nodes: (Lambda | Compound)[] = [];

  constructor(
    private readonly objects: Objects,
    private readonly symbols: Symbols,
    private readonly globals: Globals,
  ) {}

  /** If `datum` is a lambda, it is called `name`. */
  compile(datum: Datum, scope: Scope = [], name = "lambda"): Node {
    if (typeof datum === "string") return this.variable(datum, scope);
    if (isDotted(datum)) throw new SchemeError("a dotted list is not an expression");
    if (!Array.isArray(datum)) return this.literal(datum);

    const [head, ...operands] = partsOf("call", datum, 1);
    const expand = DERIVED.get(head);
    if (expand) return this.compile(expand(operands), scope);
    switch (head) {
      case "quote":
        return this.literal(partsOf(head, operands, 1, 1)[0]);
      case "if":
        return this.compound("if", partsOf(head, operands, 2, 3), scope);
      case "begin":
        return this.sequence(operands, scope);
      case "lambda":
        return this.lambda(name, partsOf(head, operands, 2), scope);
      case "define":
        return this.assignment(head, definitionOf(operands), scope);
      case "set!":
        return this.assignment(head, partsOf(head, operands, 2, 2), scope);
      default:
        return this.compound("call", datum, scope);
    }
  }

  private numbered<T extends Lambda | Compound>(make: (id: number) => T): T {
    const node = make(this.nodes.length);
    this.nodes.push(node);
    return node;
  }

  private compound(kind: "if" | "sequence" | "call", data: Datum[], scope: Scope): Node {
    const parts = data.map((datum) => this.compile(datum, scope));
    return this.numbered((id) => ({ kind, id, parts }));
  }

  private sequence(data: Datum[], scope: Scope): Node {
    if (data.length === 0) return { kind: "immediate", value: UNSPECIFIED };
    return data.length === 1 ? this.compile(data[0], scope) : this.compound("sequence", data, scope);
  }

  private variable(name: string, scope: Scope): Variable {
    const depth = scope.findIndex((names) => names.includes(name));
    if (depth >= 0) return { kind: "local", name, depth, index: scope[depth].indexOf(name) };
    return { kind: "global", name, depth: 0, index: this.globals.indexOf(nameOf(name)) };
  }

  private assignment(kind: "define" | "set!", [name, value]: Datum[], scope: Scope): Node {
    const target = this.variable(nameOf(name), scope);
    if (kind === "define" && scope.length > 0 && !scope[0].includes(target.name)) {
      throw new SchemeError(`the definition of ${target.name} is not directly in a body`);
    }
    const parts = [this.compile(value, scope, target.name)];
    return this.numbered((id) => ({ kind, id, parts, target }));
  }

  private lambda(name: string, [formals, ...data]: Datum[], scope: Scope): Node {
    const hasRest = !Array.isArray(formals);
    const parameters = isDotted(formals) ? [...formals.items, formals.tail] : hasRest ? [formals] : formals;
    const defined = data.flatMap((datum) =>
      Array.isArray(datum) && datum[0] === "define" ? [definitionOf(datum.slice(1))[0]] : [],
    );
    const names = [...parameters, ...defined].map(nameOf);
    const body = this.sequence(data, [names, ...scope]);
    const required = parameters.length - (hasRest ? 1 : 0);
    return this.numbered((id) => ({
      kind: "lambda",
      id,
      name,
      required,
      hasRest,
      variables: names.length,
      body,
    }));
  }

  private literal(datum: Datum): Node {
    const value = this.build(datum);
    if (!isObject(value)) return { kind: "immediate", value };
    return { kind: "literal", handle: this.objects.m.createHandle(value) };
  }

  /** Copies a datum into the heap. Finished parts wait on the root stack while the next is built. */
  private build(datum: Datum): Value {
    const { objects } = this;
    if (typeof datum === "number") return objects.number(datum);
    if (typeof datum === "boolean") return boolean(datum);
    if (typeof datum === "string") return this.symbols.intern(datum);
    if ("text" in datum) return objects.string(datum.text);
    if ("code" in datum) return character(datum.code);

    const items = Array.isArray(datum) ? datum : datum.items;
    for (const item of items) objects.m.push(this.build(item));
    if (Array.isArray(datum)) return objects.popList(items.length, NIL);
    return isDotted(datum)
      ? objects.popList(items.length, this.build(datum.tail))
      : objects.popVector(items.length);
  }
}

function nameOf(datum: Datum): string {
  if (typeof datum !== "string") throw new SchemeError("a variable must be a symbol");
  if (CORE.has(datum) || DERIVED.has(datum)) throw new SchemeError(`${datum} is a keyword, not a variable`);
  return datum;
}

/** The name and the value of either kind of `define`. */
function definitionOf(operands: Datum[]): Datum[] {
  const [target, ...body] = partsOf("define", operands, 2);
  if (typeof target === "string") return partsOf("define", operands, 2, 2);
  const [name, ...items] = isDotted(target) ? target.items : partsOf("define", target, 1);
  return [name, ["lambda", isDotted(target) ? { ...target, items } : items, ...body]];
}
