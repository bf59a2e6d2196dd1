// The procedures written in TypeScript. The rest are in prelude.scm.
//
// A primitive reads all that it needs from its arguments before it allocates, or else roots them.

import type { HeapType, Ref } from "sgen-gc";
import type { Machine } from "./machine.js";
import type { Objects } from "./objects.js";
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
  expect<Name extends string>(type: HeapType<Name>, value: Value): Ref<Name> {
    return this.services.objects.m.is(value, type) ? value : this.fail(`a ${type.name.toLowerCase()}`, value);
  }

  number(value: Value): number {
    return this.services.objects.numberValue(value) ?? this.fail("a number", value);
  }

  below(limit: number, value: Value): number {
    const n = this.number(value);
    return Number.isInteger(n) && n >= 0 && n < limit ? n : this.fail(`a whole number below ${limit}`, value);
  }

  text(value: Value): string {
    const { m, types } = this.services.objects;
    return m.readString(this.expect(types.String, value));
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
  const { m, types } = objects;
  const { Pair } = types;
  kit.define("cons", (car, cdr) => objects.cons(car, cdr));
  for (const field of ["car", "cdr"] as const) {
    kit.define(field, (pair) => Pair.get[field](kit.expect(Pair, pair)));
    kit.command(`set-${field}!`, (pair, value) => Pair.set[field](kit.expect(Pair, pair), value));
  }
  kit.define("eq?", (a, b) => boolean(m.same(a, b)));
  kit.define("not", (value) => boolean(value === FALSE));
  kit.define("null?", (value) => boolean(value === NIL));
  for (const type of [Pair, types.Vector, types.String, types.Symbol, types.Table, types.Port]) {
    kit.define(`${type.name.toLowerCase()}?`, (value) => boolean(m.is(value, type)));
  }
  kit.define("procedure?", (value) =>
    boolean(isPrimitive(value) || m.is(value, types.Closure) || m.is(value, types.Continuation)),
  );
}

function vectors(kit: Kit, { objects }: Services): void {
  const { m } = objects;
  const { Vector } = objects.types;
  const lengthOf = (vector: Value): number => m.length(kit.expect(Vector, vector));
  const placeOf = (vector: Value, index: Value): [Ref<"Vector">, number] => [
    kit.expect(Vector, vector),
    kit.below(lengthOf(vector), index),
  ];

  function makeVector(size: Value, fill = FALSE): Value {
    const length = kit.below(2 ** 29, size);
    const slot = m.push(fill);
    const vector = m.allocArray(Vector, length);
    for (let i = 0; i < length; i++) Vector.set.item(vector, i, m.getRoot(slot));
    m.pop();
    return vector;
  }

  kit.define("make-vector", makeVector, 2);
  kit.define("vector-length", (vector) => objects.number(lengthOf(vector)));
  kit.define("vector-ref", (vector, index) => Vector.get.item(...placeOf(vector, index)));
  kit.command("vector-set!", (vector, index, value) => Vector.set.item(...placeOf(vector, index), value));
}

function strings(kit: Kit, { objects, symbols }: Services): void {
  const { m, types } = objects;
  const lengthOf = (string: Value): number => m.length(kit.expect(types.String, string));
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
  kit.define("symbol->string", (symbol) =>
    objects.string(objects.symbolName(kit.expect(types.Symbol, symbol))),
  );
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
  const { Closure, Table, Will } = objects.types;
  const table = (value: Value): Ref<"Table"> => kit.expect(Table, value);
  kit.define("make-table", () => tables.create());
  kit.define("table-ref", (t, key, absent = FALSE) => tables.get(table(t), key) || absent, 3);
  kit.command("table-set!", (t, key, value) => tables.set(table(t), key, value));
  kit.command("table-delete!", (t, key) => tables.delete(table(t), key));
  kit.define("table-count", (t) => objects.number(tables.count(table(t))));
  kit.define("make-will", (thunk) => objects.wrap(Will, Will.set.thunk, kit.expect(Closure, thunk)));
  kit.define("symbol-count", () => objects.number(symbols.size));
  kit.command("gc", () => {
    objects.heap.collect({ allowFinalizers: true });
    symbols.prune();
  });
}

function inputOutput(kit: Kit, { objects, ports, output }: Services): void {
  const { Port } = objects.types;
  for (const style of ["display", "write"] as const) {
    const emit = (value: Value, port: Value = 0): void => {
      const text = print(objects, value, style);
      if (port === 0) output(text);
      else ports.write(kit.expect(Port, port), text);
    };
    kit.command(style, emit, 2);
  }
  kit.define("open-input-file", (path) => ports.open(kit.text(path), "input"));
  kit.define("open-output-file", (path) => ports.open(kit.text(path), "output"));
  kit.command("close-port", (port) => ports.close(kit.expect(Port, port)));
  kit.define("read-line", (port) => {
    const line = ports.readLine(kit.expect(Port, port));
    return line === undefined ? EOF : objects.string(line);
  });
  kit.define("eof-object?", (value) => boolean(value === EOF));
  const raise = (message: Value, ...irritants: Value[]): never => {
    const words = irritants.map((irritant) => print(objects, irritant));
    throw new SchemeError([print(objects, message, "display"), ...words].join(" "));
  };
  kit.define("error", raise, Infinity);
}
