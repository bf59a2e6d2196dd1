// An asc transform. It puts ./runtime in the place of the stock runtime, and adds the manifest that `instantiate`
// reads (src/assemblyscript/manifest.ts). asc's own `runtime` option will not do: its path is relative to the
// working directory, and so cannot name a file of this package wherever that is installed.
import { readFileSync, readdirSync } from "node:fs";

const MANIFEST_SECTION = "sgen-gc";
const MANIFEST_VERSION = 1;

const RUNTIME_FOLDER = new URL("runtime/", import.meta.url);
const RUNTIME_PATH = "~lib/rt/sgen/";
const STOCK_RUNTIME = ["~lib/rt/index-incremental", "~lib/rt/itcms", "~lib/rt/tlsf"];

export default class SgenTransform {
  afterParse(parser) {
    const { sources } = parser;
    for (const path of STOCK_RUNTIME) {
      const index = sources.findIndex((source) => source.internalPath === path);
      if (index < 0) throw usageError("it supplies the runtime, so leave out --runtime");
      sources.splice(index, 1);
    }
    addRuntime(parser);
    holdElementsWhileSorting(parser);
  }

  afterCompile(module) {
    const { binaryen, program } = this;
    const constant = (name) =>
      binaryen.getExpressionInfo(binaryen.getGlobalInfo(module.getGlobal(name)).init).value;
    const classes = describeClasses(program);
    const manifest = {
      version: MANIFEST_VERSION,
      dataEnd: constant("~lib/memory/__data_end"),
      reserve:
        constant("~lib/memory/__heap_base") +
        constant(`${RUNTIME_PATH}layout/RESERVED_BYTES`) +
        constant(`${RUNTIME_PATH}layout/RESERVED_BYTES_PER_CLASS`) * classes.length,
      finalizes: program.lookup("__finalize") !== null,
      classes,
    };
    module.addCustomSection(MANIFEST_SECTION, new TextEncoder().encode(JSON.stringify(manifest)));
  }
}

/** asc prints an error's stack, which would only hide the message. */
function usageError(message) {
  const error = new Error(`sgen-gc: ${message}`);
  error.stack = error.message;
  return error;
}

function addRuntime(parser) {
  const read = (name) => readFileSync(new URL(name, RUNTIME_FOLDER), "utf8");
  for (const name of readdirSync(RUNTIME_FOLDER)) {
    // What a file at the top of the library exports is global.
    if (name === "globals.ts")
      parser.parseFile(read(name).replaceAll('"./', '"./rt/sgen/'), "~lib/__sgen.ts", false);
    else parser.parseFile(read(name), RUNTIME_PATH + name, false);
  }
  // What an entry exports, the module exports. The first entry is initialized first.
  parser.parseFile('import "./__sgen"; export * from "./rt/sgen/exports";', "~lib/__sgen-entry.ts", true);
  parser.sources.unshift(parser.sources.pop());
}

/** While the library's sort merges, some elements are only in an unmanaged buffer, and a comparator may allocate. */
function holdElementsWhileSorting(parser) {
  const library = parser.sources.find((source) => source.internalPath === "~lib/util/sort");
  const sort = library?.statements.find((statement) => statement.name?.text === "SORT");
  if (!sort) throw usageError("this version of AssemblyScript is not supported; use 0.28");
  const [elements, length] = sort.signature.parameters.map((parameter) => parameter.name.text);
  const scratch = new parser.constructor();
  const text = `function f(): void { let held = __copyReferences<T>(${elements}, ${length}); }`;
  scratch.parseFile(text, library.normalizedPath, false);
  sort.body.statements.unshift(...scratch.sources[0].statements[0].body.statements);
}

/** In order of class id. A name loses its file's path, unless another class would then share it. */
function describeClasses(program) {
  const classes = [...program.managedClasses.values()];
  const shortName = ({ internalName }) => internalName.replace(/[^<>(),]*\//g, "");
  const uses = new Map();
  for (const name of classes.map(shortName)) uses.set(name, (uses.get(name) ?? 0) + 1);
  const variesInSize = (instance) =>
    instance === program.stringInstance ||
    instance === program.arrayBufferInstance ||
    instance.prototype === program.staticArrayPrototype;
  return classes.map((instance) => ({
    name: uses.get(shortName(instance)) === 1 ? shortName(instance) : instance.internalName,
    variesInSize: variesInSize(instance),
    pointerFree: instance.isPointerfree,
  }));
}
