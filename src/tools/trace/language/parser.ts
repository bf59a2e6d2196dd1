// Parses a script: directives, declarations, and clauses of the form `descriptions /predicate/ { statements }`.

import { nearestName } from "../../../platform/nearest.js";
import { ExpressionParser } from "./expression-parser.js";
import { quote, refuse, Scanner, type Token } from "./scanner.js";
import type { Clause, Declaration, Expression, Scope, Script, Statement } from "./syntax.js";
import { isTypeWord } from "./types.js";

/** The first three have an effect. The rest are always on, or tune buffers that do not exist here. */
// prettier-ignore
const OPTIONS = [
  "aggsortkey", "aggsortrev", "zdefs",
  "quiet", "defaultargs", "destructive", "aggrate", "aggsize", "bufpolicy", "bufresize", "bufsize", "cleanrate",
  "dynvarsize", "nspec", "specsize", "statusrate", "strsize", "switchrate",
];

/** Another tool's pragmas, and those of D's that are for libraries. */
const IGNORED_PRAGMA = /^(?!d\s|option\b)|^D\s+(?:attributes|binding|depends_on|ident)\b/i;

class Parser extends ExpressionParser {
  private readonly declarations: Declaration[] = [];
  private readonly options = new Set<string>();

  script(): Script {
    const { scanner, declarations, options } = this;
    const clauses: Clause[] = [];
    for (;;) {
      const directive = scanner.directive();
      const word = directive ? undefined : scanner.peekDescription();
      if (directive) this.directive(directive);
      else if (word === "self" || word === "this") this.declaration(scanner.take().text as Scope);
      else if (word !== undefined && isTypeWord(word)) this.declaration("global");
      else if (word === undefined && scanner.accept(";")) continue;
      else if (word === undefined && clauses.length > 0 && scanner.peek().kind === "end") break;
      else clauses.push(this.clause());
    }
    return { clauses, declarations, options };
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
      /^D\s+option\s+(\w+)(?:=\S*)?;?$/.exec(words)?.[1] ??
      refuse(at, 'expected "#pragma D option NAME", with one option to a line');
    if (!OPTIONS.includes(option)) {
      refuse(at, `unsupported option ${quote(option)}; the nearest is "${nearestName(option, OPTIONS)}"`);
    }
    this.options.add(option);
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
    const descriptions = [scanner.description()];
    while (scanner.accept(",")) descriptions.push(scanner.description());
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

export function parseScript(source: string): Script {
  return new Parser(new Scanner(source)).script();
}
