// Parses a script: directives, declarations, and clauses of the form `descriptions /predicate/ { statements }`.

import { ExpressionParser } from "./expression-parser.js";
import { OUTSIDE_SCRIPT, quote, refuse, Scanner, type Position, type Token } from "./scanner.js";
import type { Clause, Declaration, Expression, Scope, Script, Statement } from "./syntax.js";
import { isTypeWord } from "./types.js";
import { refuseName, UNSUPPORTED_KEYWORDS } from "./unsupported.js";

/** The options on the first line have an effect. The rest are always on, or tune buffers that do not exist here. */
// prettier-ignore
const OPTIONS = [
  "aggsortkey", "aggsortrev", "zdefs", "quiet", "defaultargs",
  "destructive", "aggrate", "aggsize", "bufpolicy", "bufresize", "bufsize", "cleanrate",
  "dynvarsize", "nspec", "specsize", "statusrate", "strsize", "switchrate",
];

/** The values with which DTrace turns an option off. */
const OFF = /^(no|disable|false|off|unset|0)$/i;

/** These pragmas are ignored, because they are meant for other tools or for D's libraries. */
const IGNORED_PRAGMA = /^(?!d\s|option\b)|^D\s+(?:attributes|binding|depends_on|ident)\b/i;

class Parser extends ExpressionParser {
  private readonly declarations: Declaration[] = [];
  private readonly options = new Set<string>();

  private argumentsUsed = 0;

  constructor(
    source: string,
    private readonly args: readonly string[],
    options: readonly string[],
  ) {
    super(new Scanner(source));
    for (const option of options) this.option(OUTSIDE_SCRIPT, option);
  }

  script(): Script {
    const { scanner, declarations, options } = this;
    const clauses: Clause[] = [];
    for (;;) {
      const directive = scanner.directive();
      const word = directive ? undefined : scanner.peekDescription();
      if (directive) this.directive(directive);
      else if (word === "self" || word === "this") this.declaration(scanner.take().text as Scope);
      else if (word === "inline") this.inline();
      else if (word !== undefined && UNSUPPORTED_KEYWORDS.test(word))
        refuse(scanner.peek(), `${quote(word)} is not supported: values are integers and strings`);
      else if (word !== undefined && isTypeWord(word)) this.declaration("global");
      else if (word === undefined && scanner.accept(";")) continue;
      else if (word === undefined && clauses.length > 0 && scanner.peek().kind === "end") break;
      else clauses.push(this.clause());
    }
    const extra = this.args.at(this.argumentsUsed);
    if (extra !== undefined)
      refuse(OUTSIDE_SCRIPT, `the script has no $${this.argumentsUsed + 1} for the argument ${quote(extra)}`);
    return { clauses, declarations, options };
  }

  protected argument(at: Position, number: number): string | undefined {
    this.argumentsUsed = Math.max(this.argumentsUsed, number);
    if (number <= this.args.length || this.options.has("defaultargs")) return this.args[number - 1];
    refuse(at, `$${number} has no value: give it after the script, or set the option defaultargs`);
  }

  private inline(): void {
    const { scanner } = this;
    scanner.take();
    const type = this.type();
    const at = this.name();
    if (this.inlines.has(at.text)) refuse(at, `${quote(at.text)} is declared twice`);
    scanner.expect("=");
    this.inlines.set(at.text, this.node({ kind: "cast", at, type, operands: [this.expression()] }));
    scanner.expect(";");
  }

  private description(): Token {
    const at = this.scanner.description();
    const text = at.text.replace(/\$\$?([1-9]\d*)/g, (_, number) => this.argument(at, Number(number)) ?? "");
    return { ...at, text };
  }

  private directive(at: Token): void {
    if (at.text.startsWith("#!")) return;
    if (!/^#\s*pragma\s/.test(at.text))
      refuse(at, "there is no preprocessor; a comment starts with // or /*");
    const words = at.text
      .replace(/\/\/.*|\/\*.*?\*\//g, " ")
      .replace(/^#\s*pragma/, "")
      .trim();
    if (IGNORED_PRAGMA.test(words)) return;
    const option =
      /^D\s+option\s+(\w+(?:=[^\s;]*)?);?$/.exec(words)?.[1] ??
      refuse(at, 'expected "#pragma D option NAME", with one option to a line');
    this.option(at, option);
  }

  private option(at: Position, setting: string): void {
    const [option, value = ""] = setting.split("=");
    if (!OPTIONS.includes(option)) refuseName(at, "option", option, OPTIONS);
    if (OFF.test(value)) this.options.delete(option);
    else this.options.add(option);
  }

  private declaration(scope: Scope): void {
    const type = this.type();
    this.list(() => {
      const at = this.name();
      if (this.scanner.accept("[")) this.list(() => this.type(), "]");
      this.declarations.push({ at, scope, name: at.text, type });
    }, ";");
  }

  private clause(): Clause {
    const { scanner } = this;
    const descriptions = [this.description()];
    while (scanner.accept(",")) descriptions.push(this.description());
    let predicate: Expression | undefined;
    if (scanner.accept("/")) {
      predicate = this.expression();
      scanner.expect("/");
    }
    return { descriptions, predicate, body: scanner.peek().kind === "end" ? [] : this.block() };
  }

  private block(): Statement[] {
    const { scanner } = this;
    const statements: Statement[] = [];
    scanner.expect("{");
    while (!scanner.accept("}")) {
      if (scanner.peek().kind === "end") scanner.unexpected('"}"');
      if (!scanner.accept(";")) statements.push(this.statement());
    }
    return statements;
  }

  private statement(): Statement {
    const { scanner } = this;
    if (scanner.accept("if")) {
      scanner.expect("(");
      const condition = this.expression();
      scanner.expect(")");
      const whenTrue = this.branch();
      return { kind: "if", condition, whenTrue, whenFalse: scanner.accept("else") ? this.branch() : [] };
    }
    const expression = this.expression();
    if (scanner.peek().text !== "}") scanner.expect(";");
    return expression;
  }

  private branch(): Statement[] {
    return this.nested(() => (this.scanner.peek().text === "{" ? this.block() : [this.statement()]));
  }
}

/** `args` are the values of `$1`, `$2` and so on. `options` are set as `#pragma D option` would set them. */
export function parseScript(source: string, args: readonly string[], options: readonly string[]): Script {
  return new Parser(source, args, options).script();
}
