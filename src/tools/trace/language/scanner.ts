// Scans a script's tokens on demand, because probe descriptions and expressions have different tokens.

import { SgenError, show } from "../../../platform/errors.js";

export interface Position {
  readonly line: number;
  readonly column: number;
}

export interface Token extends Position {
  readonly kind: "name" | "aggregation" | "number" | "string" | "character" | "symbol" | "end";
  readonly text: string;
}

/** The position of what was given beside the script, such as an option. */
export const OUTSIDE_SCRIPT: Position = { line: 0, column: 0 };

export function located({ line, column }: Position, message: string): string {
  return line === 0 ? message : `line ${line}, column ${column}: ${message}`;
}

export function refuse(at: Position, message: string): never {
  throw new SgenError("BAD_SCRIPT", located(at, message));
}

const BLANK = /\s+|\/\/.*|\/\*[^]*?\*\//y;
const DIRECTIVE = /#.*/y;
const DESCRIPTION = /(?:[\w$*?:.-]|\[!?[\w.-]+\])+/y;
const TOKENS: readonly [Token["kind"], RegExp][] = [
  ["name", /[a-z_$][\w$]*/iy],
  ["aggregation", /@\w*/y],
  ["number", /\d[\w.]*/y],
  ["string", /"(?:[^"\\\r\n]|\\.)*"/y],
  ["character", /'(?:[^'\\\r\n]|\\.)*'/y],
  ["symbol", /->|\+\+|--|&&|\|\||\^\^|(?:<<|>>|[-+*/%&|^<>=!])=?|[~?:;,(){}[\]]/y],
];

export class Scanner {
  private offset = 0;
  private line = 1;
  private lineStart = 0;
  private peeked: Token | undefined;

  constructor(private readonly source: string) {}

  /** Returns the next token without consuming it. */
  peek(): Token {
    return (this.peeked ??= this.scan());
  }

  take(): Token {
    const token = this.peek();
    this.advance(token.text);
    return token;
  }

  /** The token after the next. */
  peekSecond(): Token {
    const { offset, line, lineStart } = this;
    this.take();
    const second = this.peek();
    Object.assign(this, { offset, line, lineStart, peeked: undefined });
    return second;
  }

  accept(text: string): boolean {
    const found = this.peek().text === text;
    if (found) this.take();
    return found;
  }

  expect(text: string): void {
    if (!this.accept(text)) this.unexpected(show(text));
  }

  unexpected(wanted: string): never {
    const token = this.peek();
    refuse(
      token,
      `expected ${wanted}, not ${token.kind === "end" ? "the end of the script" : quote(token.text)}`,
    );
  }

  /** Takes a line that starts with `#`, if one is next. */
  directive(): Token | undefined {
    return this.takeMatch(DIRECTIVE);
  }

  /** Scans what comes next as a probe description. A declaration's first word is scanned in the same way. */
  peekDescription(): string | undefined {
    return this.match(DESCRIPTION);
  }

  description(): Token {
    return this.takeMatch(DESCRIPTION) ?? this.unexpected("a probe description");
  }

  private takeMatch(pattern: RegExp): Token | undefined {
    const text = this.match(pattern);
    if (text === undefined) return undefined;
    const token = this.token("name", text);
    this.advance(text);
    return token;
  }

  private scan(): Token {
    if (this.match(/\/\*/y)) refuse(this.token("end", ""), "this comment never ends");
    for (const [kind, pattern] of TOKENS) {
      const text = this.match(pattern);
      if (text !== undefined) return this.token(kind, text);
    }
    const end = this.token("end", "");
    const stray = this.match(/[^]/uy);
    if (stray === undefined) return end;
    if (stray === '"' || stray === "'") refuse(end, "this quote is not closed on its line");
    if (stray === "`") refuse(end, "the kernel's variables are not supported: scripts see only heaps");
    refuse(end, `unexpected character ${show(stray)}`);
  }

  /** Skips blanks and comments first. */
  private match(pattern: RegExp): string | undefined {
    for (let blank; (blank = this.matchHere(BLANK));) this.advance(blank);
    return this.matchHere(pattern);
  }

  private matchHere(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.offset;
    return pattern.exec(this.source)?.[0];
  }

  private advance(text: string): void {
    for (const lineEnd of text.matchAll(/\r\n?|\n/g)) {
      this.line++;
      this.lineStart = this.offset + lineEnd.index + lineEnd[0].length;
    }
    this.offset += text.length;
    this.peeked = undefined;
  }

  private token(kind: Token["kind"], text: string): Token {
    return { kind, text, line: this.line, column: this.offset - this.lineStart + 1 };
  }
}

/** A piece of the script, as a message quotes it. */
export function quote(text: string): string {
  return show(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}
