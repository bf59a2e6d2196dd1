// Plants one rooting mistake at a time in a copy of the built Scheme, and expects the manual's recipe to point at it.

import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it, onTestFinished } from "vitest";
import { read } from "../../build/examples/scheme/reader.js";
import { STRESS } from "./support.js";

const KEEP_KEYS = "(define keys (map list '(1 2 3 4 5)))";
const GROW_TABLE = `${KEEP_KEYS} (define t (make-table)) (for-each (lambda (key) (table-set! t key 0)) keys)`;

/** `use` is text of the line that uses the stale Ref, and `cause` of a line that led to the collection. */
const MISTAKES = [
  {
    name: "an argument that is used after an allocation",
    plant: ["objects.js", "Pair.set.car(pair, pop());", "Pair.set.car(pair, car); pop();"],
    program: '(cons "text" 1)',
    type: "String",
    use: "Pair.set.car(pair, car)",
    cause: "alloc(Pair)",
  },
  {
    name: "a root that is popped too soon",
    plant: [
      "primitives.js",
      "const slot = m.push(fill);",
      "const slot = m.push(0);",
      "m.getRoot(slot)",
      "fill",
    ],
    program: "(make-vector 2 0.5)",
    type: "Flonum",
    use: "Vector.set.item(vector, i, fill)",
    cause: "m.allocArray(Vector, length)",
  },
  {
    name: "a new address that is ignored",
    plant: ["tables.js", "table = this.rebuild(table);", "this.rebuild(table);"],
    program: GROW_TABLE,
    type: "Table",
    use: "Table.get.entries(table)",
    cause: "const fresh = m.allocArray",
  },
  {
    name: "a field that is read before an allocation",
    plant: [
      "tables.js",
      "const old = Table.get.entries(table);",
      "",
      "const fresh =",
      "const old = Table.get.entries(table), fresh =",
    ],
    program: GROW_TABLE,
    type: "Entries",
    use: "m.length(entries)",
    cause: "fresh = m.allocArray",
  },
  {
    name: "arguments that are evaluated from left to right",
    plant: [
      "symbols.js",
      "this.objects.wrap(types.Symbol, types.Symbol.set.name, this.objects.string(name));",
      "m.getRoot(m.push(m.alloc(types.Symbol))); types.Symbol.set.name(symbol, this.objects.string(name));",
    ],
    program: "'name",
    type: "Symbol",
    use: "types.Symbol.set.name(symbol",
    cause: "allocString",
  },
  {
    name: "a register that the roots callback forgets",
    plant: ["registers.js", "this.environment = visitor.trace(this.environment);", ""],
    program: "((lambda (x) (list x)) 1)",
    type: "Environment",
    use: "Environment.get",
    cause: "alloc(Pair)",
  },
  {
    name: "a callback that does not store what trace returns",
    plant: ["registers.js", "this.args[i] = visitor.trace(this.args[i]);", "visitor.trace(this.args[i]);"],
    program: '((lambda (x) x) "text")',
    type: "String",
    use: "Environment.set.variable(r.environment, index, arg)",
    cause: "allocArray(Environment",
  },
  {
    name: "a Ref in a JS object, without a handle",
    plant: [
      "compiler.js",
      'kind: "literal", handle: this.objects.m.createHandle(value)',
      'kind: "immediate", value',
    ],
    program: "(car '(1 2))",
    type: "Pair",
    use: "push(car)",
    cause: "alloc(Pair)",
  },
  {
    name: "Refs in a JS array",
    plant: [
      "compiler.js",
      "for (const item of items)",
      "for (const item of items.map((each) => this.build(each)))",
      "push(this.build(item))",
      "push(item)",
    ],
    program: '\'#("first" "second")',
    type: "String",
    use: "objects.m.push(item)",
    cause: "allocString",
  },
  {
    name: "a Ref that is kept while the thread blocks",
    plant: ["ports.js", "return file.lines.pop();", 'return this.fileOf(port, "input").lines.pop();'],
    program: '(read-line (open-input-file "package.json"))',
    type: "Port",
    use: "Port.get.id(port)",
    cause: "m.blocking(",
  },
  {
    name: "a Ref that leaves run",
    plant: [
      "scheme.js",
      "const value = this.machine.execute(this.compiler.compile(datum));",
      'const value = datum === "it" ? this.last : (this.last = this.machine.execute(this.compiler.compile(datum)));',
    ],
    program: "(list 1) it",
    type: "Pair",
    use: "m.is(value, Flonum)",
    cause: "mutator.run(",
  },
];

/** The copy lies as deep as the original, so that it finds the package and the prelude. */
async function schemeWith([file, ...edits]) {
  const folder = mkdtempSync(resolve("build/examples/planted-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync("build/examples/scheme", folder, { recursive: true });
  let source = readFileSync(join(folder, file), "utf8");
  for (let i = 0; i < edits.length; i += 2) {
    expect(source).toContain(edits[i]);
    source = source.replace(edits[i], edits[i + 1]);
  }
  writeFileSync(join(folder, file), source);
  return (await import(pathToFileURL(join(folder, "scheme.js")).href)).Scheme;
}

/** The source of the first line of the Scheme that a stack names. */
function firstLineIn(stack) {
  const [, url, line] = /(file:\S*planted-[^\s:]*):(\d+)/.exec(stack);
  return readFileSync(new URL(url), "utf8").split("\n")[line - 1];
}

it.each(MISTAKES)("catches $name", async ({ plant, program, type, use, cause }) => {
  const Scheme = await schemeWith(plant);
  const scheme = new Scheme(() => undefined, { maxHeapSize: "16m", ...STRESS });
  onTestFinished(() => scheme.close());
  let error;
  try {
    for (const form of read(program, "test")) scheme.evaluate(form);
  } catch (thrown) {
    error = thrown;
  }
  expect(error).toMatchObject({
    code: "BAD_REF",
    message: expect.stringContaining(`it was a "Scheme.${type}"`),
  });
  expect(firstLineIn(error.message)).toContain(cause);
  expect(firstLineIn(error.stack.replace(error.message, ""))).toContain(use);
});
