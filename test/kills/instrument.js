// Builds a copy of the library that reports each place where an engine can stop a thread: the entry of a function, and
// each turn of a loop, in JS and in Wasm. Built-in functions count, such as `Atomics.store` and a typed array's `length`,
// and so does the return from a Wasm function. It also reports each write that may be to shared memory.
//
//   node test/kills/instrument.js OUTPUT.json

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import { fileURLToPath } from "node:url";
import binaryen from "binaryen";
import { build } from "rolldown";
import memoryKernel from "../../dist/memory/kernels.wasm.js";
import traceKernel from "../../dist/sgen/trace/trace.wasm.js";

const DIST = fileURLToPath(new URL("../../dist/", import.meta.url));
const ENTRY = `
  export { attachHeap, createHeap } from "${DIST}sgen/heap/create.js";
  export * as objects from "${DIST}objects/index.js";
  export { serve } from "${DIST}sgen/heap/collector-work.js";`;

const WRITING_METHOD = /^(fill|set|copyWithin|sort|set(Uint|Int|Float)\d+|\w+Sync)$/;
const GETTER = /^(length|byteLength|byteOffset)$/;
const STEP = "$life.step()";
const LOOPS = ["ForStatement", "WhileStatement", "DoWhileStatement", "ForOfStatement", "ForInStatement"];

/** Where each write is in `dist`, by the number under which the copy reports it. */
const sites = [];

/** The source of a script that has `$life` and the host's globals as free variables, and defines `library`. */
async function instrumentLibrary() {
  const { output } = await build({
    input: "entry",
    write: false,
    transform: { define: { "import.meta.url": '""' } },
    output: { format: "iife", name: "library", codeSplitting: false },
    plugins: [
      {
        name: "instrument",
        resolveId: (id) =>
          id === "entry" ? id : id.endsWith("/heap.bundle.js") ? `${DIST}sgen/heap/create.js` : null,
        load: (id) => (id === "entry" ? ENTRY : null),
        transform(code, id) {
          // The bundle that ships has no calls of assertions or seams, so no thread can be stopped in one.
          if (!id.startsWith(DIST) || id.endsWith("/assert.js")) return null;
          return instrumentScript(code, this.parse(code), relative(DIST, id));
        },
      },
    ],
  });
  return output[0].code;
}

function instrumentScript(code, program, file) {
  const wraps = [];
  const wrap = ({ start, end }, before, after) => wraps.push({ start, end, before, after });
  const prepend = (body, statement) =>
    body.type === "BlockStatement"
      ? wrap({ start: body.start + 1, end: body.end - 1 }, statement, "")
      : wrap(body, `{${statement}`, "}");
  const siteOf = ({ start }) => sites.push(`${file}:${code.slice(0, start).split("\n").length}`) - 1;

  function visit(node, parent) {
    if (node.type === "CallExpression" && /^(assert|seam)$/.test(node.callee.name)) return;
    if (/Function(Declaration|Expression)$/.test(node.type)) {
      if (node.body.type === "BlockStatement") prepend(node.body, `${STEP};`);
      else wrap(node.body, `(${STEP}, `, ")");
    } else if (LOOPS.includes(node.type)) {
      if (node.test) wrap(node.test, `(${STEP}, `, ")");
      else prepend(node.body, `${STEP};`);
      // An engine can also stop a thread before it learns that an iterator is at its end.
      if (node.right && parent.type !== "LabeledStatement") wrap(node, "{", `${STEP};}`);
    } else if (node.type === "TryStatement") {
      for (const block of [node.handler?.body, node.finalizer])
        if (block) prepend(block, "$life.requireAlive();");
    } else if (isWrite(node)) wrap(node, `$life.wrote(${siteOf(node)}, `, ")");

    const last = lastBeforeBuiltIn(node, parent);
    if (last) wrap(last, "$life.stepAfter(", ")");
    for (const child of Object.values(node).flat()) if (child?.type) visit(child, node);
  }

  visit(program);
  // Of two that start together the outer opens first, and of two that end together it closes last.
  wraps.sort((a, b) => a.start - b.start || b.end - a.end);
  const insertions = wraps.flatMap(({ start, end, before, after }, order) => [
    [start, order, before],
    [end, start === end ? order : -1 - order, after],
  ]);
  insertions.sort(([a, first], [b, second]) => a - b || first - second);
  return (
    insertions.map(([at, , text], i) => code.slice(insertions[i - 1]?.[0] ?? 0, at) + text).join("") +
    code.slice(insertions.at(-1)?.[0] ?? 0)
  );
}

/** If `node` may enter a built-in function, the last expression that is evaluated before it does. */
function lastBeforeBuiltIn(node, parent) {
  if (node.type === "SpreadElement") return node.argument;
  if (node.type === "VariableDeclarator") return node.id.type === "ArrayPattern" && node.init;
  if (node.type === "MemberExpression") {
    const isWritten =
      parent.type === "UpdateExpression" || (parent.type === "AssignmentExpression" && parent.left === node);
    return !isWritten && parent.callee !== node && GETTER.test(node.property.name) && node;
  }
  if (!/^(Call|New)Expression$/.test(node.type)) return undefined;
  const last = node.arguments.at(-1);
  return last?.type !== "SpreadElement" && last;
}

function isWrite({ type, left, argument, callee }) {
  if (type === "AssignmentExpression" || type === "UpdateExpression")
    return (left ?? argument).computed === true;
  if (type !== "CallExpression" || callee.type !== "MemberExpression") return false;
  const method = callee.property.name ?? "";
  return callee.object.name === "Atomics" ? !/^(load|wait|notify)/.test(method) : WRITING_METHOD.test(method);
}

/** Has a kernel call the imports `life.step` and `life.wrote`, as a script calls those of `$life`. */
function instrumentKernel(bytes) {
  const original = binaryen.readBinary(bytes);
  let name;
  const open = [];
  let isAtEntry = false;
  // The text has one instruction to a line, and the last parenthesis of each is indented as its first.
  const lines = original
    .emitText()
    .split("\n")
    .map((line, number) => {
      const depth = line.search(/\S/);
      if (line.startsWith(" (func ")) {
        name = line.split(" ")[2].split("/").at(-1);
        isAtEntry = true;
        // The function's name goes to a wrapper, which takes a step once the body has returned.
        const [, label] = line.trim().split(" ");
        const args = [...line.matchAll(/\(param (\S+)/g)].map(([, param]) => `(local.get ${param})`);
        const wrapper = `${line} (call ${label}.body ${args.join(" ")}) (call $life.step))`;
        return `${wrapper}\n${line.replace(label, () => `${label}.body`)}`;
      }
      if (isAtEntry && !line.startsWith("  (local ")) {
        isAtEntry = false;
        line = `(call $life.step) ${line}`;
      }
      if (line.includes("(loop ")) return `${line} (call $life.step)`;
      if (/\((\w+\.store|\w+\.atomic\.(store|rmw)|memory\.(fill|copy))/.test(line)) open.push(depth);
      else if (line.trim() === ")" && open.at(-1) === depth) {
        open.pop();
        return `${line} (call $life.wrote (i32.const ${sites.push(`line ${number} of the Wasm, in ${name}`) - 1}))`;
      }
      return line;
    });
  const imports = [
    '(import "life" "step" (func $life.step))',
    '(import "life" "wrote" (func $life.wrote (param i32)))',
  ];
  const instrumented = binaryen.parseText([lines[0], ...imports, ...lines.slice(1)].join("\n"));
  instrumented.setFeatures(
    binaryen.Features.Atomics | binaryen.Features.SIMD128 | binaryen.Features.BulkMemory,
  );
  return instrumented.emitBinary();
}

const source = await instrumentLibrary();
const kernels = [memoryKernel, traceKernel].map(({ bytes }) => [bytes.length, [...instrumentKernel(bytes)]]);
mkdirSync(dirname(process.argv[2]), { recursive: true });
writeFileSync(process.argv[2], JSON.stringify({ source, kernels, sites }));
