// Joins the collector's hundred modules into one file, and its worker's into another. Every thread has to load one
// of them, which this makes several times quicker and some megabytes smaller.
import { copyFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

// The other entry points use these too, and need the very same classes, objects and code.
const SHARED = /\/(platform\/errors|stack\/probe|protocol\/events)\.js$/;

for (const name of ["heap", "collector-worker"]) {
  await build({
    input: path(`dist/sgen/${name}.js`),
    cwd: path("dist"),
    external: (id, _importer, resolved) => resolved && SHARED.test(id.replaceAll("\\", "/")),
    // A literal takes less bytecode than a variable, and V8 limits by bytecode what it inlines into the program.
    optimization: { inlineConst: { mode: "all", pass: 3 } },
    plugins: [
      {
        name: "start-the-bundled-worker",
        renderChunk: (code) => code.replaceAll("./collector-worker.js", "./collector-worker.bundle.js"),
      },
    ],
    output: { file: path(`dist/sgen/${name}.bundle.js`), format: "esm", comments: { jsdoc: false } },
  });
}
copyFileSync(path("src/sgen/heap.bundle.d.ts"), path("dist/sgen/heap.bundle.d.ts"));
