// The asc transform that assemblyscript/asconfig.json names.

import type { Parser, Program } from "assemblyscript";
import type binaryen from "binaryen";
import { WASM_PAGE_SIZE } from "../../abi/geometry.js";
import { MANIFEST_FORMAT } from "../../assemblyscript/manifest.js";
import { encodeManifest } from "../../compiled/module.js";
import { Editor } from "../editor.js";
import type { Binaryen } from "../editor.js";
import { adaptBindings } from "./bindings.js";
import { describeModule } from "./describe.js";
import { deferFrames } from "./frames.js";
import { inlineAllocation } from "./inline.js";
import { replaceRuntime } from "./runtime.js";

const MAX_PAGES = 2 ** 32 / WASM_PAGE_SIZE;

export default class SgenTransform {
  // asc puts these on the prototype, and does so again for each compilation in the process.
  declare readonly program: Program;
  declare readonly binaryen: Binaryen;
  declare readonly baseDir: string;

  /** Copies this compilation's own, before another can begin. */
  constructor() {
    const { program, baseDir } = this;
    Object.assign(this, { program, baseDir });
  }

  afterParse(parser: Parser): void {
    replaceRuntime(parser);
    // The heap supplies the memory and decides its size, so the module accepts any. A shared one must state a maximum.
    const { options } = this.program;
    options.initialMemory = 0;
    options.maximumMemory = options.sharedMemory ? MAX_PAGES : 0;
  }

  async afterCompile(module: binaryen.Module): Promise<void> {
    const { program, baseDir } = this;
    const manifest = describeModule(this.binaryen, module, program);
    module.addCustomSection(MANIFEST_FORMAT.section, encodeManifest(MANIFEST_FORMAT, manifest));
    const editor = new Editor(this.binaryen, module);
    inlineAllocation(editor);
    deferFrames(editor);
    if (program.options.bindingsHint) await adaptBindings(program, baseDir);
  }
}
