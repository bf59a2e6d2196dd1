// Assembles each src/**/NAME.wat into dist/**/NAME.wasm.js, which NAME.wasm.d.ts declares.
// A kernel writes {NAME} for a layout constant, so that each offset is defined once, in TypeScript, and
// {NAME.part.wat} for the text of that file.
import { chmodSync, existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import createWabt from "wabt";

const LAYOUTS = ["client/layout.js", "memory/geometry.js", "sgen/trace/layout.js"];

const root = new URL("../", import.meta.url);
const wabt = await createWabt();
const kernels = readdirSync(new URL("src", root), { recursive: true }).filter((name) =>
  /(?<!\.part)\.wat$/.test(name),
);
const constants = {};
for (const layout of LAYOUTS) Object.assign(constants, await import(new URL(`dist/${layout}`, root)));

function expand(file) {
  return readFileSync(file, "utf8").replace(/\{([A-Z_]+|\w+\.part\.wat)\}/g, (_, name) => {
    if (name.endsWith(".wat")) return expand(new URL(name, file));
    if (!(name in constants)) throw new Error(`${file}: no layout constant is called ${name}`);
    return constants[name];
  });
}

for (const kernel of kernels) {
  const source = expand(new URL(`src/${kernel}`, root));
  const features = { threads: true, simd: true, bulk_memory: true };
  const module = wabt.parseWat(kernel, source, features);
  module.resolveNames();
  module.validate(features);
  const { buffer } = module.toBinary({ write_debug_names: true });
  const target = new URL(`dist/${kernel.replace(/\.wat$/, ".wasm.js")}`, root);
  writeFileSync(target, `export default new Uint8Array([${buffer.join(",")}]);\n`);
}

const command = new URL("dist/cli/main.js", root);
if (existsSync(command)) chmodSync(command, 0o755);
