// Writes the schema's constants for AssemblyScript and C, and compiles the collector's kernels with them.
import { chmodSync, existsSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { CELL_SIZES, CONSTANTS } from "../dist/abi/constants.js";

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

const KERNELS = {
  "src/memory/assembly/kernels.ts": "dist/memory/kernels.wasm.js",
  "src/sgen/trace/assembly/trace.ts": "dist/sgen/trace/trace.wasm.js",
};
const ASSEMBLYSCRIPT_CONSTANTS = path("assemblyscript/runtime/abi.ts");
const NOTICE = "// The layout of sgen-gc's memory. The build writes this file from src/abi.\n";

/** Leaves the file's time alone if it is up to date, so that nothing is compiled again for it. */
function update(file, text) {
  if (!existsSync(file) || readFileSync(file, "utf8") !== text) writeFileSync(file, text);
}

function writeConstants() {
  const numbers = Object.entries(CONSTANTS).filter(([, value]) => value < 2 ** 31);
  const lines = (format) => numbers.map(([name, value]) => `${format(name, value)}\n`).join("");
  const sizes = CELL_SIZES.join(", ");
  update(
    ASSEMBLYSCRIPT_CONSTANTS,
    NOTICE +
      lines((name, value) => `export const ${name}: ${value < 0 ? "i32" : "u32"} = ${value};`) +
      `export const SIZE_CLASSES: u32 = ${CELL_SIZES.length};\n` +
      `/** The address of the cell sizes, as 16-bit numbers. */\n` +
      `export function cellSizes(): usize {\n  return memory.data<u16>([${sizes}]);\n}\n`,
  );
  update(
    path("dist/abi/sgen-abi.h"),
    `${NOTICE}#pragma once\n` +
      lines((name, value) => `#define SGEN_${name} (${value})`) +
      `#define SGEN_SIZE_CLASSES (${CELL_SIZES.length})\n#define SGEN_CELL_SIZES ${sizes}\n`,
  );
}

function isStale(source, target) {
  const inputs = readdirSync(dirname(source)).map((name) => join(dirname(source), name));
  const newest = Math.max(...[...inputs, ASSEMBLYSCRIPT_CONSTANTS].map((file) => statSync(file).mtimeMs));
  return !existsSync(target) || statSync(target).mtimeMs < newest;
}

async function compile(source, target) {
  const { default: asc } = await import("assemblyscript/asc");
  let binary;
  const options = `-O3 --runtime stub --noAssert --enable simd,threads --importMemory --noExportMemory --debug
    --sharedMemory --initialMemory 1 --maximumMemory 65536 -o kernel.wasm`;
  const { error, stderr } = await asc.main([source, "--baseDir", path(""), ...options.split(/\s+/)], {
    writeFile: (_, contents) => void (binary = Buffer.from(contents)),
  });
  if (error) throw new Error(stderr.toString());
  // The import's name is followed by its kind, and then by the flags of its limits.
  const memoryImport = Buffer.from("\x06memory\x02\x03");
  const memoryFlagsAt = binary.indexOf(memoryImport) + memoryImport.length - 1;
  const bytes = `new Uint8Array([${binary.join(",")}])`;
  writeFileSync(target, `export default { bytes: ${bytes}, memoryFlagsAt: ${memoryFlagsAt} };\n`);
}

writeConstants();
for (const [source, target] of Object.entries(KERNELS)) {
  if (isStale(path(source), path(target))) await compile(source, path(target));
}
chmodSync(path("dist/cli/main.js"), 0o755);
