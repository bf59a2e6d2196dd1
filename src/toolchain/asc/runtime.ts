// Puts assemblyscript/runtime in the place of the stock runtime. asc's own `runtime` option will not do: its path is
// relative to the working directory, and so cannot name a file of this package wherever that is installed.

import { readFileSync, readdirSync } from "node:fs";
import type { BlockStatement, FunctionDeclaration, Parser } from "assemblyscript";
import { unsupportedCompiler, usageError } from "./errors.js";

export const RUNTIME_PATH = "~lib/rt/sgen/";

const RUNTIME_FOLDER = new URL("../../../assemblyscript/runtime/", import.meta.url);
const STOCK_RUNTIME = ["~lib/rt/index-incremental", "~lib/rt/itcms", "~lib/rt/tlsf"];

export function replaceRuntime(parser: Parser): void {
  const { sources } = parser;
  for (const path of STOCK_RUNTIME) {
    const index = sources.findIndex((source) => source.internalPath === path);
    if (index < 0) throw usageError("it supplies the runtime, so leave out --runtime");
    sources.splice(index, 1);
  }
  for (const name of readdirSync(RUNTIME_FOLDER)) {
    const text = readFileSync(new URL(name, RUNTIME_FOLDER), "utf8");
    // What a file at the top of the library exports is global.
    if (name === "globals.ts")
      parser.parseFile(text.replaceAll('"./', '"./rt/sgen/'), "~lib/__sgen.ts", false);
    else parser.parseFile(text, RUNTIME_PATH + name, false);
  }
  // What an entry exports, the module exports. The first entry is initialized first.
  parser.parseFile('import "./__sgen"; export * from "./rt/sgen/exports";', "~lib/__sgen-entry.ts", true);
  sources.unshift(...sources.splice(-1));
  holdElementsWhileSorting(parser);
}

/** While the library's sort merges, some elements are only in an unmanaged buffer, and a comparator may allocate. */
function holdElementsWhileSorting(parser: Parser): void {
  const library = parser.sources.find((source) => source.internalPath === "~lib/util/sort");
  const declarations = (library?.statements ?? []) as FunctionDeclaration[];
  const sort = declarations.find((statement) => statement.name?.text === "SORT");
  if (!library || !sort) throw unsupportedCompiler();
  const [elements, length] = sort.signature.parameters.map((parameter) => parameter.name.text);
  const scratch = new (parser.constructor as typeof Parser)();
  const text = `function f(): void { let held = __copyReferences<T>(${elements}, ${length}); }`;
  scratch.parseFile(text, library.normalizedPath, false);
  const added = (scratch.sources[0].statements[0] as FunctionDeclaration).body as BlockStatement;
  (sort.body as BlockStatement).statements.unshift(...added.statements);
}
