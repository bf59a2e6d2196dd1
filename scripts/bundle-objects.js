// Joins the modules of shared objects into one file. Every worker loads it, and V8 compiles an offset that is a
// literal into much less code than one that is imported.
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

const path = (name) => fileURLToPath(new URL(`../dist/${name}`, import.meta.url));

await build({
  input: path("objects/index.js"),
  cwd: path(""),
  external: (id, _importer, resolved) => resolved && id === path("index.js"),
  optimization: { inlineConst: { mode: "all", pass: 3 } },
  output: { file: path("objects/bundle.js"), format: "esm", comments: { jsdoc: false } },
});
