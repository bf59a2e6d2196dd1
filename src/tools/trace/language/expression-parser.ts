// Parses C's expressions by precedence climbing.

import { argumentOf, literalOf } from "./literals.js";
import { quote, refuse, type Position, type Scanner, type Token } from "./scanner.js";
import { MAX_NESTING, type Expression } from "./syntax.js";
import { INT, isTypeWord, namedType, UINT64, type Type } from "./types.js";
import { UNSUPPORTED_KEYWORDS } from "./unsupported.js";

const LOOSEST_FIRST = ["||", "^^", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"];
const PRECEDENCE = new Map(
  LOOSEST_FIRST.flatMap((level, i) => level.split(" ").map((operator) => [operator, i + 1] as const)),
);
const ASSIGNMENT = /^(<<|>>|[-+*/%&|^]|)=$/;

export abstract class ExpressionParser {
  /** What each `inline` name stands for. */
  protected readonly inlines = new Map<string, Expression>();
  private depth = 0;
  /** A chain such as `1 + 1 + 1` nests in the tree without nesting in the parser. */
  private readonly heights = new Map<Expression, number>();

  constructor(protected readonly scanner: Scanner) {}

  /** The script's argument with this number, or undefined if it is missing and has a default. */
  protected abstract argument(at: Position, number: number): string | undefined;

  protected nested<T>(parse: () => T): T {
    if (++this.depth > MAX_NESTING) tooDeep(this.scanner.peek());
    const result = parse();
    this.depth--;
    return result;
  }

  protected list<T>(parse: () => T, close: string): T[] {
    const items: T[] = [];
    if (this.scanner.accept(close)) return items;
    do items.push(parse());
    while (this.scanner.accept(","));
    this.scanner.expect(close);
    return items;
  }

  protected name(): Token {
    return this.scanner.peek().kind === "name" ? this.scanner.take() : this.scanner.unexpected("a name");
  }

  /** `char *` is a string, and any other pointer an address. */
  protected type(): Type {
    const words: string[] = [];
    while (isTypeWord(this.scanner.peek().text)) words.push(this.scanner.take().text);
    if (words.length === 0) this.scanner.unexpected("a type");
    if (!this.scanner.accept("*")) return namedType(words);
    return words.includes("char") ? "string" : UINT64;
  }

  protected expression(): Expression {
    const { scanner } = this;
    const left = this.binary(1);
    const at = scanner.peek();
    const operator = ASSIGNMENT.exec(at.text)?.[1];
    if (operator === undefined && at.text !== "?") return left;
    scanner.take();
    const right = this.inner();
    if (operator !== undefined) {
      return this.node({ kind: "assignment", at, operator, postfix: false, operands: [left, right] });
    }
    scanner.expect(":");
    return this.node({ kind: "conditional", at, operands: [left, right, this.inner()] });
  }

  private inner(): Expression {
    return this.nested(() => this.expression());
  }

  private binary(loosest: number): Expression {
    let left = this.unary();
    for (;;) {
      const at = this.scanner.peek();
      const precedence = PRECEDENCE.get(at.text) ?? 0;
      if (precedence < loosest || this.endsPredicate()) return left;
      this.scanner.take();
      const right = this.nested(() => this.binary(precedence + 1));
      left = this.node({ kind: "binary", at, operator: at.text, operands: [left, right] });
    }
  }

  /** A `/` before `{` or the end of the script closes a predicate, because no divisor can follow it. */
  private endsPredicate(): boolean {
    return this.scanner.peek().text === "/" && ["{", ""].includes(this.scanner.peekSecond().text);
  }

  private unary(): Expression {
    const { scanner } = this;
    const at = scanner.peek();
    const operand = (): Expression => this.nested(() => this.unary());
    if (scanner.accept("++") || scanner.accept("--")) return this.step(at, operand(), false);
    if (["-", "+", "!", "~"].some((operator) => scanner.accept(operator))) {
      return this.node({ kind: "unary", at, operator: at.text, operands: [operand()] });
    }
    if (at.text === "*" || at.text === "&")
      refuse(at, "scripts cannot read memory, so they have no pointers");
    if (scanner.accept("stringof"))
      return this.node({ kind: "cast", at, type: "string", operands: [operand()] });
    if (at.text === "(" && isTypeWord(scanner.peekSecond().text)) {
      scanner.take();
      const type = this.type();
      scanner.expect(")");
      return this.node({ kind: "cast", at, type, operands: [operand()] });
    }
    const primary = this.primary();
    const after = scanner.peek();
    if (after.text === "->")
      refuse(after, "members are not supported, except of self and this: values are integers and strings");
    return scanner.accept("++") || scanner.accept("--") ? this.step(after, primary, true) : primary;
  }

  private step(at: Token, target: Expression, postfix: boolean): Expression {
    const one: Expression = { kind: "literal", at, value: 1n, type: INT, operands: [] };
    return this.node({ kind: "assignment", at, operator: at.text[0], postfix, operands: [target, one] });
  }

  private primary(): Expression {
    const { scanner } = this;
    if (scanner.accept("(")) {
      const inner = this.inner();
      scanner.expect(")");
      return inner;
    }
    if (["symbol", "end"].includes(scanner.peek().kind)) scanner.unexpected("a value");
    const at = scanner.take();
    const name = at.text;
    if (at.kind === "aggregation") return this.node({ kind: "aggregation", at, name, operands: this.keys() });
    if (at.kind !== "name") return { kind: "literal", at, ...literalOf(at), operands: [] };
    if (UNSUPPORTED_KEYWORDS.test(name) && scanner.peek().text === "(")
      refuse(at, `${quote(name)} is not supported: D has no loops, and branches only with if and ?:`);
    const [, dollars, number] = /^(\$\$?)([1-9]\d*)$/.exec(name) ?? [];
    if (dollars) {
      const text = this.argument(at, Number(number));
      const literal =
        dollars === "$" ? argumentOf(at, text ?? "0") : ({ value: text ?? "", type: "string" } as const);
      return { kind: "literal", at, ...literal, operands: [] };
    }
    const inlined = this.inlines.get(name);
    if (inlined) return inlined;
    if (name === "self" || name === "this") {
      scanner.expect("->");
      return this.node({ kind: "variable", at, scope: name, name: this.name().text, operands: this.keys() });
    }
    if (scanner.accept("("))
      return this.node({ kind: "call", at, name, operands: this.list(() => this.inner(), ")") });
    return this.node({ kind: "variable", at, scope: "global", name, operands: this.keys() });
  }

  private keys(): Expression[] {
    return this.scanner.accept("[") ? this.list(() => this.inner(), "]") : [];
  }

  protected node(expression: Expression): Expression {
    const below = expression.operands.reduce((most, each) => Math.max(most, this.heights.get(each) ?? 0), 0);
    if (below >= MAX_NESTING) tooDeep(expression.at);
    this.heights.set(expression, below + 1);
    return expression;
  }
}

function tooDeep(at: Position): never {
  refuse(at, `the script nests more than ${MAX_NESTING} levels deep`);
}
