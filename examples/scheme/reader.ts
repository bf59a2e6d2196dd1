// Source text to plain JS data. Nothing here touches the heap, so nothing here needs roots.

import { SchemeError } from "./values.js";

/** A JS string is a symbol, and an array is a proper list. */
export type Datum =
  | number
  | boolean
  | string
  | Datum[]
  | { kind: "string"; text: string }
  | { kind: "character"; code: number }
  | { kind: "vector"; items: Datum[] }
  | Dotted;

interface Dotted {
  kind: "dotted";
  items: Datum[];
  tail: Datum;
}

export interface Form {
  readonly datum: Datum;
  /** `source:line`. */
  readonly where: string;
}

/** The text ends inside a datum. A REPL asks for another line. */
export class Unfinished extends SchemeError {}

export const CHARACTER_NAMES = new Map(Object.entries({ space: " ", newline: "\n", tab: "\t" }));
const ESCAPES = new Map(Object.entries({ n: "\n", t: "\t", r: "\r", '"': '"', "\\": "\\" }));
const QUOTES = new Map(
  Object.entries({ "'": "quote", "`": "quasiquote", ",": "unquote", ",@": "unquote-splicing" }),
);
const CLOSERS = new Map(Object.entries({ "(": ")", "[": "]", "#(": ")" }));

const MAX_DEPTH = 1000;
const BLANK = /(?:\s+|;.*|#\|[^]*?\|#)*/y;
const TOKEN = /,@|#\(|#\||[()[\]'`,]|"(?:[^"\\]|\\[^])*"|"|(?:#\\[^])?[^\s()[\]'`,";]*/y;
const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;

export function isDotted(datum: Datum): datum is Dotted {
  return typeof datum === "object" && "kind" in datum && datum.kind === "dotted";
}

export function parseNumber(text: string): number | undefined {
  return NUMBER.test(text) ? Number(text) : undefined;
}

export function read(text: string, source: string): Form[] {
  return new Reader(text.replace(/\r\n?/g, "\n"), source).forms();
}

class Reader {
  private position = 0;
  private line = 1;
  private depth = 0;

  constructor(
    private readonly text: string,
    private readonly source: string,
  ) {}

  forms(): Form[] {
    const forms: Form[] = [];
    for (let token = this.token(); token !== ""; token = this.token()) {
      forms.push({ where: this.where(), datum: this.datum(token) });
    }
    return forms;
  }

  private where(): string {
    return `${this.source}:${this.line}`;
  }

  private fail(message: string): never {
    throw new SchemeError(`${this.where()}: ${message}`);
  }

  private take(pattern: RegExp): string {
    pattern.lastIndex = this.position;
    const taken = pattern.exec(this.text)?.[0] ?? "";
    this.position += taken.length;
    this.line += taken.split("\n").length - 1;
    return taken;
  }

  /** Empty at the end of the text. */
  private token(): string {
    this.take(BLANK);
    const token = this.take(TOKEN);
    if (token === '"' || token === "#|")
      throw new Unfinished(`${this.where()}: this ${token} is never closed`);
    return token;
  }

  private datum(token: string): Datum {
    if (token === "") throw new Unfinished(`${this.where()}: the text ends too soon`);
    if (QUOTES.has(token) || CLOSERS.has(token)) return this.nested(token);
    if (token.startsWith('"')) return { kind: "string", text: this.unescape(token.slice(1, -1)) };
    if (token.startsWith("#")) return this.hashed(token);
    if (token === ")" || token === "]" || token === ".") this.fail(`unexpected ${token}`);
    if (/\p{Cc}/u.test(token)) this.fail(`a control character in ${JSON.stringify(token)}`);
    return parseNumber(token) ?? token;
  }

  private nested(token: string): Datum {
    if (++this.depth > MAX_DEPTH) this.fail(`nested more than ${MAX_DEPTH} deep`);
    const quote = QUOTES.get(token);
    const datum = quote ? [quote, this.datum(this.token())] : this.sequence(token);
    this.depth--;
    return datum;
  }

  private sequence(opener: string): Datum {
    const start = this.where();
    const next = (): string => {
      const token = this.token();
      if (token === "") throw new Unfinished(`${start}: this ${opener} is never closed`);
      return token;
    };
    const items: Datum[] = [];
    for (let token = next(); token !== CLOSERS.get(opener); token = next()) {
      if (token === "." && items.length > 0 && opener !== "#(") {
        const tail = this.datum(next());
        if (next() !== CLOSERS.get(opener)) this.fail("only one datum may follow a dot");
        return Array.isArray(tail) ? [...items, ...tail] : { kind: "dotted", items, tail };
      }
      items.push(this.datum(token));
    }
    return opener === "#(" ? { kind: "vector", items } : items;
  }

  private hashed(token: string): Datum {
    if (token === "#t" || token === "#true") return true;
    if (token === "#f" || token === "#false") return false;
    const text = CHARACTER_NAMES.get(token.slice(2)) ?? token.slice(2);
    if (!token.startsWith("#\\") || text.length !== 1) this.fail(`unknown syntax ${token}`);
    return { kind: "character", code: text.charCodeAt(0) };
  }

  private unescape(body: string): string {
    return body.replace(/\\([^])/g, (escape, letter: string) => {
      return ESCAPES.get(letter) ?? this.fail(`unknown escape ${escape} in a string`);
    });
  }
}
