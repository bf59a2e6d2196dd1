// Turns what the linker wrote into a module that sgen-gc/c can run.

import type binaryen from "binaryen";
import { WASM_PAGE_SIZE } from "../../abi/geometry.js";
import { MANIFEST_FORMAT } from "../../c/manifest.js";
import type { Manifest } from "../../c/manifest.js";
import { HOST_MODULE, encodeManifest } from "../../compiled/module.js";
import { Editor } from "../editor.js";
import type { Binaryen } from "../editor.js";
import { spillPointers } from "./spill.js";

/** The linker is asked to export this address. */
export const DATA_END = "__data_end";

export function finishModule(binaryen: Binaryen, linked: Uint8Array): Uint8Array {
  // Keeps the functions' names, for stack traces and profiles.
  binaryen.setDebugInfo(true);
  const module = binaryen.readBinary(linked);
  const editor = new Editor(binaryen, module);
  const imports = editor.functions().filter((each) => each.module === HOST_MODULE);
  const usesGcH = imports.some(({ base }) => base?.startsWith("gc."));
  const precise = imports.some(({ base }) => base?.startsWith("sgen."));
  const { initial, shared } = module.getMemoryInfo();
  const manifest: Manifest = {
    dataEnd: takeAddress(binaryen, module, DATA_END),
    reserve: initial * WASM_PAGE_SIZE,
    shared,
    conservative: usesGcH || !precise,
    precise,
  };

  const atomicLoad = imports.find(({ base }) => base === "sgen.atomicLoad");
  if (atomicLoad) defineAtomicLoad(binaryen, module, atomicLoad.name);
  importAsGlobals(
    editor,
    imports.filter(({ base }) => base?.startsWith("sgen.global.")),
  );
  // The linker makes the stack pointer the first global.
  const stackPointer = binaryen.getGlobalInfo(module.getGlobalByIndex(0)).name;
  if (manifest.conservative) spillPointers(editor, stackPointer);
  exportStackPointer(binaryen, module, stackPointer);
  module.addCustomSection(MANIFEST_FORMAT.section, encodeManifest(MANIFEST_FORMAT, manifest));
  return module.emitBinary();
}

function takeAddress(binaryen: Binaryen, module: binaryen.Module, name: string): number {
  const { init } = binaryen.getGlobalInfo(
    module.getGlobal(binaryen.getExportInfo(module.getExport(name)).value),
  );
  module.removeExport(name);
  return (binaryen.getExpressionInfo(init) as binaryen.ConstInfo).value as number;
}

/** C cannot import a global, so sgen.h declares each as a function. */
function importAsGlobals(editor: Editor, getters: readonly binaryen.FunctionInfo[]): void {
  if (getters.length === 0) return;
  const { module } = editor;
  const { i32, none } = editor.binaryen;
  for (const { name, base } of getters) {
    module.addGlobalImport(name, HOST_MODULE, base as string, i32);
    // The function serves any call that lies below an expression that the editor does not know.
    module.removeFunction(name);
    module.addFunction(name, none, i32, [], module.global.get(name, i32));
  }
  const names = new Set<unknown>(getters.map(({ name }) => name));
  for (const { name, body } of editor.functions()) {
    if (!body) continue;
    editor.rewrite(name, (kind, call) =>
      kind === "Call" && names.has(call.target) ? module.global.get(call.target as string, i32) : undefined,
    );
  }
}

/** These are not written in C, because the linker has each export of a command run its constructors and destructors. */
function exportStackPointer({ i32, none }: Binaryen, module: binaryen.Module, global: string): void {
  module.addFunction("__sgen_stackPointer", none, i32, [], module.global.get(global, i32));
  module.addFunction("__sgen_unwind", i32, none, [], module.global.set(global, module.local.get(0, i32)));
  for (const name of ["__sgen_stackPointer", "__sgen_unwind"]) module.addFunctionExport(name, name);
}

function defineAtomicLoad({ i32 }: Binaryen, module: binaryen.Module, name: string): void {
  module.removeFunction(name);
  module.addFunction(name, i32, i32, [], module.i32.atomic.load(0, module.local.get(0, i32)));
}
