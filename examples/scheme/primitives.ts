// The procedures written in TypeScript. The rest are in prelude.scm.
//
// A primitive reads all that it needs from its arguments before it allocates, or else roots them.

import type { Machine } from "./machine.js";
import { Pair, SLOT, type Objects, type TypeName } from "./objects.js";
import type { Ports } from "./ports.js";
import { print } from "./printer.js";
import { parseNumber } from "./reader.js";
import type { Symbols } from "./symbols.js";
import type { Tables } from "./tables.js";
import { boolean, character, EOF, FALSE, isCharacter, isPrimitive, NIL, payloadOf } from "./values.js";
import { SchemeError, UNSPECIFIED, type Value } from "./values.js";

interface Services {
  readonly objects: Objects;
  readonly machine: Machine;
  readonly symbols: Symbols;
  readonly tables: Tables;
  readonly ports: Ports;
  output(text: string): void;
}

const COMPARISONS: Record<string, (a: number, b: number) => boolean> = {
  "=": (a, b) => a === b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
};

export function definePrimitives(services: Services): void {
  const kit = new Kit(services);
  for (const group of [numbers, pairs, vectors, strings, weakness, inputOutput]) group(kit, services);
}

/** Defines primitives, and checks their arguments. */
class Kit {
  constructor(private readonly services: Services) {}

  /** Takes as many arguments as `body` names, or up to `max`. */
  define(name: string, body: (...args: Value[]) => Value, max = body.length): void {
    this.services.machine.definePrimitive(name, { min: body.length, max }, body);
  }

  /** Likewise, for one without a result. */
  command(name: string, body: (...args: Value[]) => void, max = body.length): void {
    this.services.machine.definePrimitive(name, { min: body.length, max }, (...args) => {
      body(...args);
      return UNSPECIFIED;
    });
  }

  fail(wanted: string, value: Value): never {
    throw new SchemeError(`expected ${wanted}, got ${print(this.services.objects, value)}`);
  }

  /** The collector does not check types, so this is what keeps a Scheme program from damaging the heap. */
  expect(type: TypeName, value: Value): Value {
    return this.services.objects.is(value, type) ? value : this.fail(`a ${type}`, value);
  }

  number(value: Value): number {
    return this.services.objects.numberValue(value) ?? this.fail("a number", value);
  }

  below(limit: number, value: Value): number {
    const n = this.number(value);
    return Number.isInteger(n) && n >= 0 && n < limit ? n : this.fail(`a whole number below ${limit}`, value);
  }

  text(value: Value): string {
    return this.services.objects.m.readString(this.expect("string", value));
  }
}

function numbers(kit: Kit, { objects }: Services): void {
  const fold = (args: Value[], start: number, step: (a: number, b: number) => number): Value =>
    objects.number(args.reduce((total: number, arg) => step(total, kit.number(arg)), start));
  const inverse = (name: string, identity: number, step: (a: number, b: number) => number): void =>
    kit.define(
      name,
      (first, ...rest) => (rest.length ? fold(rest, kit.number(first), step) : fold([first], identity, step)),
      Infinity,
    );
  const nonzero = (n: number): number => (n === 0 ? kit.fail("a divisor", objects.number(n)) : n);
  const binary = (name: string, result: (a: number, b: number) => number): void =>
    kit.define(name, (a, b) => objects.number(result(kit.number(a), kit.number(b))));

  kit.define("+", (...args) => fold(args, 0, (a, b) => a + b), Infinity);
  kit.define("*", (...args) => fold(args, 1, (a, b) => a * b), Infinity);
  inverse("-", 0, (a, b) => a - b);
  inverse("/", 1, (a, b) => a / nonzero(b));
  binary("quotient", (a, b) => Math.trunc(a / nonzero(b)));
  binary("remainder", (a, b) => a % nonzero(b));
  binary("modulo", (a, b) => ((a % nonzero(b)) + b) % b);
  binary("expt", Math.pow);
  kit.define("floor", (n) => objects.number(Math.floor(kit.number(n))));
  kit.define("number?", (value) => boolean(objects.numberValue(value) !== undefined));
  for (const [name, holds] of Object.entries(COMPARISONS)) {
    const compare = (first: Value, ...rest: Value[]): Value => {
      const all = [first, ...rest].map((arg) => kit.number(arg));
      return boolean(all.slice(1).every((n, i) => holds(all[i], n)));
    };
    kit.define(name, compare, Infinity);
  }
}

function pairs(kit: Kit, { objects }: Services): void {
  const { m } = objects;
  kit.define("cons", (car, cdr) => objects.cons(car, cdr));
  for (const [field, offset] of Object.entries(Pair)) {
    kit.define(field, (pair) => m.getRef(kit.expect("pair", pair), offset));
    kit.command(`set-${field}!`, (pair, value) => m.setRef(kit.expect("pair", pair), offset, value));
  }
  kit.define("eq?", (a, b) => boolean(m.same(a, b)));
  kit.define("not", (value) => boolean(value === FALSE));
  kit.define("null?", (value) => boolean(value === NIL));
  for (const type of ["pair", "vector", "string", "symbol", "table", "port"] as const) {
    kit.define(`${type}?`, (value) => boolean(objects.is(value, type)));
  }
  kit.define("procedure?", (value) =>
    boolean(isPrimitive(value) || objects.is(value, "closure") || objects.is(value, "continuation")),
  );
}

function vectors(kit: Kit, { objects }: Services): void {
  const { m } = objects;
  const lengthOf = (vector: Value): number => m.length(kit.expect("vector", vector));
  const offsetOf = (vector: Value, index: Value): number => kit.below(lengthOf(vector), index) * SLOT;

  function makeVector(size: Value, fill = FALSE): Value {
    const length = kit.below(2 ** 29, size);
    const slot = m.push(fill);
    const vector = m.allocArray(objects.types.vector, length);
    for (let i = 0; i < length; i++) m.setRef(vector, i * SLOT, m.getRoot(slot));
    m.pop();
    return vector;
  }

  kit.define("make-vector", makeVector, 2);
  kit.define("vector-length", (vector) => objects.number(lengthOf(vector)));
  kit.define("vector-ref", (vector, index) => m.getRef(vector, offsetOf(vector, index)));
  kit.command("vector-set!", (vector, index, value) => m.setRef(vector, offsetOf(vector, index), value));
}

function strings(kit: Kit, { objects, symbols }: Services): void {
  const { m } = objects;
  const lengthOf = (string: Value): number => m.length(kit.expect("string", string));
  kit.define("string-length", (string) => objects.number(lengthOf(string)));
  kit.define("string-ref", (string, i) => character(m.getU16(string, 2 * kit.below(lengthOf(string), i))));
  kit.define(
    "string-append",
    (...all) => objects.string(all.map((each) => kit.text(each)).join("")),
    Infinity,
  );
  kit.define("substring", (string, from, to) => {
    const end = kit.below(lengthOf(string) + 1, to);
    return objects.string(kit.text(string).slice(kit.below(end + 1, from), end));
  });
  kit.define("string=?", (a, b) => boolean(kit.text(a) === kit.text(b)));
  kit.define("string<?", (a, b) => boolean(kit.text(a) < kit.text(b)));
  kit.define("string->symbol", (string) => symbols.intern(kit.text(string)));
  kit.define("symbol->string", (symbol) => objects.string(objects.symbolName(kit.expect("symbol", symbol))));
  kit.define("number->string", (n) => objects.string(String(kit.number(n))));
  kit.define("string->number", (string) => {
    const n = parseNumber(kit.text(string));
    return n === undefined ? FALSE : objects.number(n);
  });
  kit.define("char?", (value) => boolean(isCharacter(value)));
  kit.define("char->integer", (c) =>
    objects.number(isCharacter(c) ? payloadOf(c) : kit.fail("a character", c)),
  );
  kit.define("integer->char", (n) => character(kit.below(2 ** 16, n)));
}

function weakness(kit: Kit, { objects, symbols, tables }: Services): void {
  const table = (value: Value): Value => kit.expect("table", value);
  kit.define("make-table", () => tables.create());
  kit.define("table-ref", (t, key, absent = FALSE) => tables.get(table(t), key) || absent, 3);
  kit.command("table-set!", (t, key, value) => tables.set(table(t), key, value));
  kit.command("table-delete!", (t, key) => tables.delete(table(t), key));
  kit.define("table-count", (t) => objects.number(tables.count(table(t))));
  kit.define("make-will", (thunk) => objects.wrap("will", kit.expect("closure", thunk)));
  kit.define("symbol-count", () => objects.number(symbols.size));
  kit.command("gc", () => {
    objects.heap.collect({ allowFinalizers: true });
    symbols.prune();
  });
}

function inputOutput(kit: Kit, { objects, ports, output }: Services): void {
  for (const style of ["display", "write"] as const) {
    const emit = (value: Value, port: Value = 0): void => {
      const text = print(objects, value, style);
      if (port === 0) output(text);
      else ports.write(kit.expect("port", port), text);
    };
    kit.command(style, emit, 2);
  }
  kit.define("open-input-file", (path) => ports.open(kit.text(path), "input"));
  kit.define("open-output-file", (path) => ports.open(kit.text(path), "output"));
  kit.command("close-port", (port) => ports.close(kit.expect("port", port)));
  kit.define("read-line", (port) => {
    const line = ports.readLine(kit.expect("port", port));
    return line === undefined ? EOF : objects.string(line);
  });
  kit.define("eof-object?", (value) => boolean(value === EOF));
  const raise = (message: Value, ...irritants: Value[]): never => {
    const words = irritants.map((irritant) => print(objects, irritant));
    throw new SchemeError([print(objects, message, "display"), ...words].join(" "));
  };
  kit.define("error", raise, Infinity);
}
