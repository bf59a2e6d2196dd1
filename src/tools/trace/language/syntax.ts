// A parsed script.

import type { Position, Token } from "./scanner.js";
import type { Type, Value } from "./types.js";

/** Deep enough for any script that a person writes, and far short of the JS stack. */
export const MAX_NESTING = 100;

export type Scope = "global" | "self" | "this";

export interface Call {
  readonly kind: "call";
  readonly at: Position;
  readonly name: string;
  readonly operands: readonly Expression[];
}

/** Every kind has `operands`: those of a variable or an aggregation are its keys. */
export type Expression =
  | Call
  | ({ readonly at: Position; readonly operands: readonly Expression[] } & (
      | { readonly kind: "literal"; readonly value: Value; readonly type: Type }
      | { readonly kind: "variable"; readonly scope: Scope; readonly name: string }
      | { readonly kind: "aggregation"; readonly name: string }
      | { readonly kind: "cast"; readonly type: Type }
      | { readonly kind: "unary"; readonly operator: string }
      | { readonly kind: "binary"; readonly operator: string }
      | { readonly kind: "conditional" }
      /** `operator` is empty for a plain `=`. `x++` is `x += 1` with `postfix` set. */
      | { readonly kind: "assignment"; readonly operator: string; readonly postfix: boolean }
    ));

export type ExpressionOf<Kind extends Expression["kind"]> = Extract<Expression, { kind: Kind }>;

interface IfStatement {
  readonly kind: "if";
  readonly condition: Expression;
  readonly whenTrue: readonly Statement[];
  readonly whenFalse: readonly Statement[];
}

export type Statement = Expression | IfStatement;

export interface Clause {
  readonly descriptions: readonly Token[];
  readonly predicate: Expression | undefined;
  readonly body: readonly Statement[];
}

export interface Declaration {
  readonly at: Position;
  readonly scope: Scope;
  readonly name: string;
  readonly type: Type;
}

export interface Script {
  readonly clauses: readonly Clause[];
  readonly declarations: readonly Declaration[];
  /** The options that `#pragma D option` has set. */
  readonly options: ReadonlySet<string>;
}
