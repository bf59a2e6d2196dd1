// What assemblyscript/transform.js records about a module, as JSON in a custom section.

import { SgenError } from "../index.js";

const SECTION = "sgen-gc";
const VERSION = 1;
const COMPILE_COMMAND = "asc app.ts --config node_modules/sgen-gc/assemblyscript/asconfig.json -o app.wasm";

export interface ClassInfo {
  /** Unique in the module. */
  readonly name: string;
  /** True of strings, buffers and static arrays. */
  readonly variesInSize: boolean;
  readonly pointerFree: boolean;
}

export interface Manifest {
  readonly version: number;
  /** Where static data ends and the shadow stack begins. */
  readonly dataEnd: number;
  /** Addresses below this are the module's. */
  readonly reserve: number;
  /** Whether the program defines `__finalize`. */
  readonly finalizes: boolean;
  /** By class id. */
  readonly classes: readonly ClassInfo[];
}

export function readManifest(module: WebAssembly.Module): Manifest {
  const [section] = WebAssembly.Module.customSections(module, SECTION);
  if (section === undefined)
    throw badBuild("was not compiled for sgen-gc, or its custom sections were stripped");
  const manifest = JSON.parse(new TextDecoder().decode(section)) as Manifest;
  if (manifest.version !== VERSION) throw badBuild("was compiled for another version of sgen-gc");
  return manifest;
}

function badBuild(problem: string): SgenError {
  return new SgenError("BAD_MODULE", `The module ${problem}. Compile it with: ${COMPILE_COMMAND}`);
}
