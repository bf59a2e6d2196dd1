// Joins the collector's hundred modules into one file, and its worker's into another. Every thread has to load one
// of them, which this makes several times quicker and some megabytes smaller.
//
// Each is built twice. What ships has no assertions and no seams; the tests ask for the other by an export condition.

import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

const path = (name) => fileURLToPath(new URL(`../dist/${name}`, import.meta.url));

// The other entry points use these too, and need the very same classes, objects and state.
const SHARED = /\/(platform\/(errors|exit|liveness)|protocol\/events)\.js$/;

const isShared = (id, importer, resolved) =>
  resolved && importer !== undefined && SHARED.test(id.replaceAll("\\", "/"));

/** Blanks each call of `assert` and `seam`, with its arguments. */
const dropAssertions = {
  name: "drop-assertions",
  transform(code) {
    if (!code.includes("/assert.js")) return null;
    const calls = [];
    const find = (node) => {
      if (node?.type === "CallExpression" && ["assert", "seam"].includes(node.callee.name))
        calls.unshift(node);
      else if (typeof node === "object" && node !== null) Object.values(node).forEach(find);
    };
    find(this.parse(code));
    return calls.reduce((text, { start, end }) => `${text.slice(0, start)}false${text.slice(end)}`, code);
  },
};

async function bundle(entry, asserts, { output, plugins = [], ...options }) {
  const result = await build({
    input: path(`sgen/heap/${entry}.js`),
    cwd: path(""),
    // A literal takes less bytecode than a variable, and V8 limits by bytecode what it inlines into the program.
    optimization: { inlineConst: { mode: "all", pass: 3 } },
    plugins: asserts ? plugins : [dropAssertions, ...plugins],
    output: { format: "esm", comments: { jsdoc: false }, ...output },
    ...options,
  });
  return result.output[0].code;
}

for (const asserts of [true, false]) {
  // A worker never gives memory back, which is all that it would need its own URL for.
  const source = await bundle("collector-worker", asserts, {
    write: false,
    transform: { define: { "import.meta.url": '""' } },
    output: { format: "iife", minify: true, keepNames: true },
  });
  if (!asserts) writeFileSync(path("sgen/heap/collector-worker.bundle.js"), source);
  writeFileSync(path("sgen/heap/worker-source.js"), `export default ${JSON.stringify(source)};\n`);
  await bundle("create", asserts, {
    external: isShared,
    output: { file: path(`sgen/heap/heap.${asserts ? "asserting." : ""}bundle.js`) },
  });
}

// A page with no bundler cannot resolve a package's name, so the one module that other clients share is joined too.
const nearest = path("platform/nearest.js");
await build({ input: nearest, cwd: path(""), output: { file: nearest, format: "esm" } });

// Every thread loads the code that answers a tool, so that is one file too.
const attach = path("attach/index.js");
await build({ input: attach, cwd: path(""), external: isShared, output: { file: attach, format: "esm" } });

const index = readFileSync(path("index.js"), "utf8");
writeFileSync(path("index.asserting.js"), index.replace("heap.bundle.js", "heap.asserting.bundle.js"));
writeFileSync(path("sgen/heap/heap.bundle.d.ts"), readFileSync(path("../src/sgen/heap/heap.bundle.d.ts")));
